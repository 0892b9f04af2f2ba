"""The adapter's side of `tenet fuzz --exec` and `--optimizer`, which docs/fuzzing-others.md describes.

With `shares_source`, the adapter's file goes into each bug report. Its function must then be called `run` or
`optimize`, and it must import this module only under `if __name__ == "__main__"`.
"""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

Arrays = Mapping[str, Any]


def serve(run: Callable[[Path, Arrays], Arrays], shares_source: bool = False) -> None:
    """Answers until the input ends. `run` raises NotImplementedError to decline a model."""

    def write_outputs(folder: Path) -> None:
        inputs = {path.stem: np.load(path) for path in (folder / "inputs").glob("*.npy")}
        for name, array in run(folder / "model.onnx", inputs).items():
            np.save(folder / "outputs" / f"{name}.npy", array)

    answer_requests(write_outputs, run.__code__.co_filename if shares_source else None)


def serve_optimizer(optimize: Callable[[Path, Path], None], shares_source: bool = False) -> None:
    """The same for a function that reads a model from one path, and writes its result to the other."""
    answer_requests(
        lambda folder: optimize(folder / "model.onnx", folder / "optimized.onnx"),
        optimize.__code__.co_filename if shares_source else None,
    )


def answer_requests(work: Callable[[Path], None], source: str | None) -> None:
    # Whatever the framework prints must not pass for an answer.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    for line in sys.stdin:
        request = line.rstrip("\n")
        if request != "hello" and source:
            shutil.copy(source, Path(request, "adapter.py"))
        answer = "ready" if request == "hello" else attempt(work, Path(request))
        print(" ".join(answer.split()), file=answers, flush=True)


def attempt(work: Callable[[Path], None], folder: Path) -> str:
    try:
        work(folder)
    except NotImplementedError as error:
        return f"unsupported {error}"
    except Exception as error:
        return f"error {type(error).__name__}: {error}"
    return "ok"
