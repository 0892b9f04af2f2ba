#!/usr/bin/env python3
"""Embed two sentences with all-MiniLM-L6-v2 through `tenet run`, and compare with ONNX Runtime.

    ./run build && ./run python examples/minilm.py

The first run downloads the model, 90 MB, from huggingface.co.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

# "hello world" and "hello", between the start and end tokens. 0 is padding.
TOKENS = np.array([[101, 7592, 2088, 102], [101, 7592, 102, 0]], dtype=np.int64)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--tenet", type=Path, default=Path(__file__).parent.parent / "build/release/bin/tenet"
    )
    tenet = parser.parse_args().tenet
    if not tenet.is_file():
        parser.error(f"there is no {tenet}: build it with ./run build")

    model = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    mask = (TOKENS != 0).astype(np.int64)
    inputs = {"input_ids": TOKENS, "attention_mask": mask, "token_type_ids": np.zeros_like(TOKENS)}

    with tempfile.TemporaryDirectory() as folder:
        # The model's batch size and sequence length are taken from the inputs.
        command = [str(tenet.resolve()), "run", model, "--output-dir", folder]
        for name, array in inputs.items():
            np.save(f"{folder}/{name}.npy", array)
            command += ["--input", f"{name}={folder}/{name}.npy"]
        if status := subprocess.run(command, check=False).returncode:
            return status
        states = np.load(f"{folder}/last_hidden_state.npy")

    # A sentence's embedding is the direction of the sum of its tokens' states.
    embeddings = (states * mask[..., None]).sum(axis=1)
    embeddings /= np.linalg.norm(embeddings, axis=1, keepdims=True)
    print(f"cosine similarity of the two sentences: {embeddings[0] @ embeddings[1]:.4f}")

    (expected,) = onnxruntime.InferenceSession(model).run(None, inputs)
    error = np.abs(states - expected).max() / np.abs(expected).max()
    print(f"max|tenet - onnxruntime| / max|onnxruntime|: {error:.1e}")
    return 0 if error < 1e-4 else 1


if __name__ == "__main__":
    sys.exit(main())
