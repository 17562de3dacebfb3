"""Sentence vectors, from an ONNX model or an embeddings endpoint. Callers do without them until they are ready."""

import hashlib
import logging
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import httpx
import numpy as np
from numpy.typing import NDArray

from tabletrace.llm.transport import direct_mounts
from tabletrace.settings import Settings

logger = logging.getLogger(__name__)

Vector = NDArray[np.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_MAX_TOKENS = 256
_RETRY_SECONDS = 60
_QUESTION_TEXTS = 2
_QUESTION_SECONDS = 2
_BATCH_SECONDS = 30


@dataclass(frozen=True)
class Embedding:
    """A vector of length 1. It can be compared only with others from the same model."""

    model: str
    vector: Vector


class _NotDownloaded(Exception):
    """The ordinary state of a service that has never needed the model."""


class _Encoder(Protocol):
    name: str

    def encode(self, texts: Sequence[str]) -> Vector: ...


class _OnnxEncoder:
    def __init__(self, model: str, download: bool) -> None:
        weights, vocabulary = (_model_file(model, name, download) for name in _FILES)
        import onnxruntime  # type: ignore[import-untyped]
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._tokenizer = Tokenizer.from_file(str(vocabulary))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        # By content, so that processes agree wherever their copy lies, and new weights count as another model.
        self.name = f"{Path(model).name}@{hashlib.sha256(weights.read_bytes()).hexdigest()[:8]}"

    def encode(self, texts: Sequence[str]) -> Vector:
        # One at a time: a quantized model scales a batch as a whole, so a vector would depend on its neighbours.
        return np.stack([self._encode(text) for text in texts])

    def _encode(self, text: str) -> Vector:
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: given[name] for name in self._inputs})[0][0]
        return np.asarray(tokens.mean(axis=0), dtype=np.float32)


def _model_file(model: str, name: str, download: bool) -> Path:
    if Path(model).is_dir():
        return Path(model) / name
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(model, name), str):
        return Path(cached)
    if not download:
        raise _NotDownloaded(f"{model} has not been downloaded")
    return Path(hf_hub_download(model, name))


class _EndpointEncoder:
    def __init__(self, url: str, model: str, api_key: str | None) -> None:
        self.name = model
        self._url = f"{url.rstrip('/')}/embeddings"
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._client = httpx.Client(headers=headers, mounts=direct_mounts(httpx.URL(url)))

    def encode(self, texts: Sequence[str]) -> Vector:
        seconds = _QUESTION_SECONDS if len(texts) <= _QUESTION_TEXTS else _BATCH_SECONDS
        reply = self._client.post(self._url, json={"model": self.name, "input": list(texts)}, timeout=seconds)
        if reply.is_error:
            raise ValueError(f"the endpoint answered {reply.status_code}")
        items = sorted(reply.json()["data"], key=lambda item: item["index"])
        return np.array([item["embedding"] for item in items], dtype=np.float32)


def _unit_vectors(encoder: _Encoder, texts: Sequence[str]) -> Vector:
    vectors = encoder.encode(texts)
    if vectors.ndim != 2 or len(vectors) != len(texts):
        raise ValueError("the model did not give one vector for each text")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if not (np.isfinite(lengths).all() and lengths.all()):
        raise ValueError("the model gave a vector that is zero or not finite")
    return np.asarray(vectors / lengths, dtype=np.float32)


class Embeddings:
    """One process's embedding model. Safe from any thread."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._encoder: _Encoder | None = None
        self._loader: threading.Thread | None = None
        self._lock = threading.Lock()
        self._next_try = {False: 0.0, True: 0.0}
        self._off = settings.embeddings_model == "none"
        self.absence: str | None = "Embeddings are turned off." if self._off else "The embedding model is not loaded."
        """Why there are no vectors; None when there are."""

    @property
    def model(self) -> str | None:
        encoder = self._encoder
        return encoder.name if encoder else None

    def prepare(self, *, download: bool = False) -> None:
        """Starts loading in the background, unless that is done, is under way or has just failed."""
        download = download and self._settings.embeddings_download
        with self._lock:
            loading = self._loader is not None and self._loader.is_alive()
            if self._off or self._encoder or loading or time.monotonic() < self._next_try[download]:
                return
            self._loader = threading.Thread(target=self._load, args=(download,), name="embeddings", daemon=True)
            self._loader.start()

    def wait(self, seconds: float | None = None) -> None:
        if self._loader is not None:
            self._loader.join(seconds)

    def embed(self, texts: Sequence[str]) -> list[Embedding] | None:
        """None, and at once, while there is no model."""
        encoder = self._encoder
        if encoder is None or not texts:
            return None
        try:
            return [Embedding(encoder.name, vector) for vector in _unit_vectors(encoder, texts)]
        except Exception as error:
            self._give_up(error)
            return None

    def embed_one(self, text: str) -> Embedding | None:
        found = self.embed([text])
        return found[0] if found else None

    def _load(self, download: bool) -> None:
        settings, encoder = self._settings, self._encoder
        try:
            if settings.embeddings_url is None:
                encoder = _OnnxEncoder(settings.embeddings_model or DEFAULT_MODEL, download)
            else:
                key = settings.embeddings_api_key.get_secret_value() if settings.embeddings_api_key else None
                encoder = _EndpointEncoder(settings.embeddings_url, settings.embeddings_model or "", key)
            _unit_vectors(encoder, ["How many rows", "are there?"])
        except Exception as error:
            self._give_up(error, download)
            return
        self._encoder, self.absence = encoder, None
        logger.info("embeddings.ready model=%s", encoder.name)

    def _give_up(self, error: Exception, downloading: bool = False) -> None:
        """The runtime, the hub and an endpoint each have errors of their own, and all of them mean the same here."""
        cause = (str(error).splitlines() or [""])[0][:200].rstrip(".") or type(error).__name__
        absence = f"The embedding model is not available: {cause}."
        if absence != self.absence:
            level = logging.DEBUG if isinstance(error, _NotDownloaded) else logging.INFO
            logger.log(level, "embeddings.unavailable cause=%r", cause)
        self._encoder, self.absence = None, absence
        self._next_try[downloading] = time.monotonic() + _RETRY_SECONDS * (60 if downloading else 1)
