"""Runs and times a workload's folder on Tenet, ONNX Runtime and tinygrad."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

TOLERANCE = 1e-4
BUILD = Path(__file__).resolve().parent.parent / "build"

Arrays = list[NDArray[Any]]


@dataclass(frozen=True)
class Timing:
    first_s: float
    ms: float


class TenetError(Exception):
    pass


def input_files(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("*.npy"))}


@dataclass(frozen=True)
class Tenet:
    binary: Path
    threads: int = 0
    flags: tuple[str, ...] = ()

    def arguments(self, command: str, folder: Path) -> list[str]:
        inputs = [f"--input={name}={path}" for name, path in input_files(folder).items()]
        return [
            str(self.binary),
            command,
            str(folder / "model.onnx"),
            *inputs,
            f"--threads={self.threads}",
            *self.flags,
        ]

    def call(self, command: str, folder: Path, *flags: str, cache: str | None = None) -> Any:
        """Return the report of a command on the folder's model and inputs. The default cache is empty."""
        with tempfile.TemporaryDirectory() as scratch:
            report = Path(scratch, "report.json")
            arguments = [*self.arguments(command, folder), *flags, f"--json={report}"]
            environment = {**os.environ, "XDG_CACHE_HOME": cache or scratch}
            done = subprocess.run(arguments, capture_output=True, text=True, check=False, env=environment)
            if done.returncode != 0:
                raise TenetError(f"tenet {command} gave status {done.returncode}\n{done.stdout}{done.stderr}")
            return json.loads(report.read_text())

    def run(self, folder: Path, *flags: str) -> Arrays:
        with tempfile.TemporaryDirectory() as out:
            report = self.call("run", folder, f"--output-dir={out}", *flags)
            return [np.load(Path(out, output["file"])) for output in report["outputs"]]

    def time(self, folder: Path, seconds: float, cache: str | None = None) -> Timing:
        report = self.call("bench", folder, f"--seconds={seconds}", cache=cache)
        return Timing(report["first_s"], report["ms"])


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
