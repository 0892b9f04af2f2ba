"""Runs and times a workload's folder on ONNX Runtime and tinygrad."""

import json
import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tenet_command import Arrays, Timing, input_files

TOLERANCE = 1e-4


@dataclass(frozen=True)
class OnnxRuntime:
    """Each call ends its session, and with it the threads that would spin while Tenet is timed."""

    threads: int = 0

    def session(self, folder: Path) -> Any:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        return onnxruntime.InferenceSession(
            folder / "model.onnx", options, providers=["CPUExecutionProvider"]
        )

    def run(self, folder: Path) -> Arrays:
        return list(self.session(folder).run(None, load_inputs(folder)))

    def time(self, folder: Path, seconds: float) -> Timing:
        """Measure as `tenet bench` does."""
        inputs = load_inputs(folder)
        start = time.perf_counter()
        session = self.session(folder)
        session.run(None, inputs)
        first_s = time.perf_counter() - start
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while (start := time.perf_counter()) < deadline or len(times) < 3:
            session.run(None, inputs)
            times.append(time.perf_counter() - start)
        return Timing(first_s, 1e3 * statistics.median(times))


def time_tinygrad(folder: Path, seconds: float, threads: int) -> Timing:
    """In a process of its own, so that its first result finds nothing compiled."""
    script = Path(__file__).with_name("tinygrad_timer.py")
    environment = {**os.environ, "DEV": "CPU", "CACHELEVEL": "0", "NUM_CPU_THREADS": str(threads)}
    done = subprocess.run(
        [sys.executable, script, folder, str(seconds)], stdout=subprocess.PIPE, check=True, env=environment
    )
    return Timing(**json.loads(done.stdout))


def load_inputs(folder: Path) -> dict[str, NDArray[Any]]:
    return {name: np.load(path) for name, path in input_files(folder).items()}


def disagreement(results: Arrays, references: Arrays) -> float:
    """The worst max|a - b| / max|b|: NaN or infinite unless both are finite, with one type and shape."""
    errors = [
        np.abs(a - b).max() / np.abs(b).max() if (a.shape, a.dtype) == (b.shape, b.dtype) else np.inf
        for a, b in zip(results, references, strict=True)
    ]
    return float(np.max(errors))
