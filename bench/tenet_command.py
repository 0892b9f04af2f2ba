"""Runs and times a workload's folder with the tenet command."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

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

    def run(self, folder: Path, *flags: str, cache: str | None = None) -> Arrays:
        with tempfile.TemporaryDirectory() as out:
            report = self.call("run", folder, f"--output-dir={out}", *flags, cache=cache)
            return [np.load(Path(out, output["file"])) for output in report["outputs"]]

    def time(self, folder: Path, seconds: float, cache: str | None = None) -> Timing:
        report = self.call("bench", folder, f"--seconds={seconds}", cache=cache)
        return Timing(report["first_s"], report["ms"])
