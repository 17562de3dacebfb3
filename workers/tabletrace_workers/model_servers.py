"""The model servers that Tabletrace can start on its own host, and the choice between them."""

import shutil
import subprocess
import sysconfig
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

DEFAULT_MODEL = "Qwen/Qwen3.5-9B"
DEFAULT_PORT = 8100

_VLLM_FOR_ANY_MODEL = (
    '--structured-outputs-config={"backend":"xgrammar","disable_any_whitespace":true}',
    "--enable-prefix-caching",
    "--enable-prompt-tokens-details",
)
_VLLM_FOR_DEFAULT_MODEL = ("--max-model-len=32768", "--language-model-only", "--reasoning-parser=qwen3")
_VLLM_FOR_OTHER_MODELS = ("--max-model-len=auto",)
"""Otherwise it refuses to start if the GPU cannot hold the model's longest context."""
_INSTALL_VLLM = 'In a clone, on Linux, run: pip install ".[gpu]"'
_INSTALL_LLAMA = "Install llama.cpp, as with `brew install llama.cpp` or `conda install -c conda-forge llama.cpp`"


class StartFailed(Exception):
    """The model server never came up."""


@dataclass(frozen=True)
class LocalServer(ABC):
    title: ClassVar[str]
    advice: ClassVar[str] = ""
    """For when it does not start."""

    model: str = DEFAULT_MODEL
    port: int = DEFAULT_PORT
    arguments: tuple[str, ...] = ()
    """They come last, and so override ours."""
    slots: int = 32
    """How many replies vLLM writes at once."""
    start_seconds: float = 3600
    """The first start downloads the weights."""
    silent_seconds: float = 60
    """A server that fails its health check for this long is started again."""
    look_seconds: float = 1

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    @abstractmethod
    def command(self) -> list[str]:
        """Raises StartFailed if it cannot be run."""


class Vllm(LocalServer):
    title = "vLLM"

    def command(self) -> list[str]:
        if (program := _vllm_program()) is None:
            raise StartFailed(f"vLLM is not installed. {_INSTALL_VLLM}")
        for_model = _VLLM_FOR_DEFAULT_MODEL if self.model == DEFAULT_MODEL else _VLLM_FOR_OTHER_MODELS
        # A hybrid model needs a block of its cache for each sequence, and vLLM's default of up to 1,024 exceeds that.
        ours = (*_VLLM_FOR_ANY_MODEL, f"--max-num-seqs={self.slots}", *for_model)
        return [program, "serve", self.model, *ours, *self.arguments, "--host=127.0.0.1", f"--port={self.port}"]


class LlamaServer(LocalServer):
    title = "llama-server"
    advice = " It needs a model in the GGUF format: a file, or a Hugging Face repository of them."

    def command(self) -> list[str]:
        if (program := shutil.which("llama-server")) is None:
            raise StartFailed(f"there is no llama-server on the PATH. {_INSTALL_LLAMA}.")
        path = Path(self.model)
        if path.is_file():
            source = ("--model", self.model, "--alias", path.name)
        elif path.suffix == ".gguf" or path.exists():
            raise StartFailed(f"{self.model} is not a file.{self.advice}")
        else:
            source = ("--hf-repo", self.model, "--alias", self.model)
        # Its slots share the context. Their route would show each one's state to any program on this host.
        ours = ("--ctx-size", "32768", "--jinja", "--no-slots")
        return [program, *source, *ours, *self.arguments, "--host", "127.0.0.1", "--port", str(self.port)]


def server_for(model: str) -> type[LocalServer]:
    """vLLM where there is a GPU, unless the model is in llama.cpp's format, and otherwise llama-server."""
    if "gguf" in model.lower():
        return LlamaServer
    has_gpu = _has_gpu()
    if has_gpu and _vllm_program():
        return Vllm
    if shutil.which("llama-server"):
        return LlamaServer
    if has_gpu:
        raise StartFailed(f"this host has a GPU, but neither vLLM nor llama-server. {_INSTALL_VLLM}")
    raise StartFailed(f"this host has no GPU for vLLM, and no llama-server on the PATH. {_INSTALL_LLAMA}.")


def _vllm_program() -> str | None:
    # The `gpu` extra puts it beside this Python, which need not be on the PATH.
    return shutil.which("vllm", path=sysconfig.get_path("scripts")) or shutil.which("vllm")


def _has_gpu() -> bool:
    """An NVIDIA one, which is what the `gpu` extra is built for."""
    try:
        return b"GPU " in subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        return False
