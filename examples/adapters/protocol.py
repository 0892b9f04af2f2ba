"""The adapter's side of `tenet fuzz --exec`, which docs/fuzzing.md describes."""

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = Mapping[str, NDArray[Any]]


def serve(run: Callable[[Path, Arrays], Arrays]) -> None:
    """Answers until the input ends. `run` raises NotImplementedError to decline a model."""
    # Whatever the framework prints must not pass for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for line in sys.stdin:
        request = line.rstrip("\n")
        answer = "ready" if request == "hello" else attempt(run, Path(request))
        print(" ".join(answer.split()), file=answers, flush=True)


def attempt(run: Callable[[Path, Arrays], Arrays], folder: Path) -> str:
    inputs = {path.stem: np.load(path) for path in (folder / "inputs").glob("*.npy")}
    try:
        outputs = run(folder / "model.onnx", inputs)
    except NotImplementedError as error:
        return f"unsupported {error}"
    except Exception as error:
        return f"error {type(error).__name__}: {error}"
    for name, array in outputs.items():
        np.save(folder / "outputs" / f"{name}.npy", array)
    return "ok"
