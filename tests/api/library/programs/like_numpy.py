"""Runs like_numpy, and holds each tensor that it saves against the NumPy expression that names it."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def written(tensor, index, values):
    result = tensor.copy()
    result[index] = values
    return result


def scattered(tensor, positions, updates, axis, adds):
    result = tensor.copy()
    for index in np.ndindex(positions.shape):
        place = (*index[:axis], positions[index], *index[axis + 1 :])
        result[place] = updates[index] + (result[place] if adds else 0)
    return result


def windows(tensor, padding, size):
    padded = np.pad(tensor, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    return np.lib.stride_tricks.sliding_window_view(padded, size, (2, 3))


def tensors_in(data):
    start = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(data[8:start]).items():
        kind = entry["dtype"]
        dtype = "b1" if kind == "BOOL" else f"{kind[0].lower()}{int(kind[1:]) // 8}"
        first, end = entry["data_offsets"]
        yield name, np.frombuffer(data[start + first : start + end], dtype).reshape(entry["shape"])


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.safetensors")
        subprocess.run([sys.argv[1], path], check=True)
        cases = dict(tensors_in(path.read_bytes()))
    x = np.arange(120).reshape(2, 3, 4, 5)
    names = {**globals(), "x": x, "y": np.sin(x * 1.7), "p": x % 4}
    wrong = 0
    for expression, actual in cases.items():
        expected = np.asarray(eval(expression, names))
        tolerance = (
            200 * np.finfo(expected.dtype).eps
            if expected.dtype.char in "fd"
            else 1e-3 * (expected.dtype == "f2")
        )
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            print(f"{expression} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}")
        elif not np.allclose(actual, expected, rtol=tolerance, atol=tolerance):
            print(f"{expression} has other values")
        else:
            continue
        wrong += 1
    print(f"{wrong} of {len(cases)} differ from NumPy")
    return 0 if wrong == 0 and len(cases) > 1000 else 1


if __name__ == "__main__":
    sys.exit(main())
