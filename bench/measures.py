"""What `compare.py` measures of one workload."""

import statistics
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runtimes import OnnxRuntime, disagreement
from tenet_command import Tenet


@dataclass(frozen=True)
class Measures:
    """Each is the median over the rounds."""

    error: float
    ms: float
    peer_ms: float
    floor_ms: float
    cold_s: float
    warm_s: float
    peer_first_s: float
    tinygrad_ms: float | None = None

    @property
    def ratio(self) -> float:
        return self.ms / self.peer_ms


def operations_of(profile: Any) -> float:
    return float(sum(kernel["calls"] * kernel["operations"] for kernel in profile["kernels"]))


def floor_ms(profile: Any, size: int) -> float:
    """The longer of its operations at the peak, and of moving `size` bytes at the rate for that many."""
    rungs = profile["bandwidths"]
    rate = [rung for rung in rungs if rung["bytes"] <= max(size, rungs[0]["bytes"])][-1]["gbytes_per_s"]
    return 1e-6 * max(operations_of(profile) / float(profile["peak_gflops"]), size / float(rate))


def measure(folder: Path, tenet: Tenet, peer: OnnxRuntime, rounds: int, seconds: float) -> Measures:
    results = tenet.run(folder)
    error = disagreement(results, peer.run(folder))
    profile = tenet.call("bench", folder, "--runs=3", "--profile")["profile"]
    # Weights, inputs and results, or what the kernels reach if that is less, as in a gather.
    size = min(
        sum(file.stat().st_size for file in folder.iterdir()) + sum(result.nbytes for result in results),
        sum(kernel["calls"] * kernel["bytes"] for kernel in profile["kernels"]),
    )
    samples = []
    for _ in range(rounds):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = tenet.time(folder, seconds, cache), tenet.time(folder, 0, cache)
        theirs = peer.time(folder, seconds)
        samples.append((cold.ms, theirs.ms, cold.first_s, warm.first_s, theirs.first_s))
    ms, peer_ms, cold_s, warm_s, peer_first_s = map(statistics.median, zip(*samples, strict=True))
    return Measures(error, ms, peer_ms, floor_ms(profile, size), cold_s, warm_s, peer_first_s)


@dataclass(frozen=True)
class Scaling:
    """The peak is its probe's fastest run, so on a busy machine a median run falls further short of it."""

    share_of_peak: float
    best_share_of_peak: float
    speed_up: float


def measure_scaling(folder: Path, tenet: Tenet, rounds: int, seconds: float) -> Scaling:
    """Against the peak that is measured beside each round, and against one thread."""
    samples = []
    for _ in range(rounds):
        alone = replace(tenet, threads=1).time(folder, seconds)
        report = tenet.call("bench", folder, f"--seconds={seconds}", "--profile")
        peak_ms = 1e-6 * operations_of(report["profile"]) / report["profile"]["peak_gflops"]
        samples.append((peak_ms / report["ms"], peak_ms / report["least_ms"], alone.ms / report["ms"]))
    return Scaling(*map(statistics.median, zip(*samples, strict=True)))
