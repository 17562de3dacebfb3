"""Builds the planner's word vectors from all-MiniLM-L6-v2 (Apache-2.0). Only this needs the model itself.

uv run python -m training.word_vectors
"""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from tabletrace.lexicon.lists import thesaurus
from tabletrace.lexicon.vectors import SHIPPED
from training.arrays import save_arrays

MODEL = "Xenova/all-MiniLM-L6-v2"
_DIMENSIONS = 128
_BATCH = 256


def build_vectors() -> tuple[list[str], NDArray[np.int8]]:
    """Embeds each word of the model's vocabulary and of the thesaurus alone, and keeps the main directions."""
    import onnxruntime  # type: ignore[import-untyped,import-not-found,unused-ignore]
    from huggingface_hub import hf_hub_download  # type: ignore[import-not-found,unused-ignore]
    from tokenizers import Tokenizer  # type: ignore[import-untyped,import-not-found,unused-ignore]

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.no_padding()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
    known = {*tokenizer.get_vocab(), *(word for names in thesaurus().names for name in names for word in name.split())}
    words = sorted(
        (w for w in known if len(w) > 1 and w.isascii() and w.isalpha()),
        key=lambda w: (len(tokenizer.encode(w).ids), w),
    )
    embedded = []
    for _, same_length in groupby((tokenizer.encode(word).ids for word in words), len):
        ids = np.array(list(same_length), np.int64)
        for batch in np.array_split(ids, len(ids) // _BATCH + 1):
            inputs = {"input_ids": batch, "attention_mask": np.ones_like(batch), "token_type_ids": np.zeros_like(batch)}
            embedded.append(session.run(None, inputs)[0].mean(axis=1))
    matrix = np.concatenate(embedded).astype(np.float64)
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    matrix -= matrix.mean(axis=0)
    directions = np.linalg.eigh(matrix.T @ matrix)[1][:, ::-1][:, :_DIMENSIONS]
    directions *= np.sign(directions.sum(axis=0))
    reduced = matrix @ directions
    return words, np.round(127 * reduced / np.linalg.norm(reduced, axis=1, keepdims=True)).astype(np.int8)


if __name__ == "__main__":
    vocabulary, rows = build_vectors()
    save_arrays(SHIPPED, {"words": np.frombuffer(" ".join(vocabulary).encode(), np.uint8), "matrix": rows})
