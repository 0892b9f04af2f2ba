"""Times Tenet and ONNX Runtime from Python, with no options and a new input on every call.

Each runs in a process of its own, on the same inputs. Three calls warm it up, and the rest are timed
together, with any compilations among them. The status is 1 if the last outputs disagree.
"""

import argparse
import contextlib
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

WARM_UP = 3
#: Too few for a shape to earn a compilation of its own.
REPEATS = 25
TOLERANCE = 1e-3

Inputs = dict[str, Any]
#: Yields the inputs of each call, and is sent its outputs.
Requests = Generator[Inputs, list[Any], None]


def bert(rng: np.random.Generator) -> Requests:
    for _ in range(WARM_UP + 30):
        shape = rng.integers(1, 5), rng.integers(16, 257)
        yield {"input_ids": rng.integers(1000, 30000, shape), "attention_mask": np.ones(shape, np.int64)}


def unet(rng: np.random.Generator) -> Requests:
    for _ in range(WARM_UP + 60):
        yield {"x": rng.standard_normal((1, 3, *8 * rng.integers(8, 65, 2)), np.float32)}


def lstm(rng: np.random.Generator) -> Requests:
    for _ in range(WARM_UP + 60):
        yield {"ids": rng.integers(5000, size=(1, rng.integers(20, 301)))}


def ssdlite(rng: np.random.Generator) -> Requests:
    for _ in range(WARM_UP + 60):
        yield {"image": rng.random((3, 320, 320), np.float32)}


def piper(rng: np.random.Generator) -> Requests:
    """With no noise, so that the outputs can be compared."""
    for _ in range(WARM_UP + 30):
        ids = rng.integers(14, 60, (1, rng.integers(30, 100)))
        yield {"input": ids, "input_lengths": np.array([ids.size]), "scales": np.array([0, 1, 0], np.float32)}


def smollm2(rng: np.random.Generator) -> Requests:
    """A prompt, and then 200 tokens. They are drawn at random, so that both runtimes get the same."""
    names = [f"past_{kind}{layer}" for layer in range(30) for kind in "kv"]
    cache: list[Any] = [np.zeros((1, 3, 0, 64), np.float32)] * len(names)
    past = 0
    for count in [20] + [1] * (WARM_UP - 1 + 200):
        _, *cache = yield {
            "input_ids": rng.integers(1000, 30000, (1, count)),
            "attention_mask": np.ones((1, past + count), np.int64),
            "position_ids": np.arange(past, past + count)[None],
            **dict(zip(names, cache, strict=True)),
        }
        past += count


MODELS = {requests.__name__: requests for requests in (bert, unet, lstm, ssdlite, piper, smollm2)}


@dataclass
class Served:
    seconds: float
    peak_mib: float
    compilations: int
    last_output: NDArray[Any]


def serve(runtime: str, path: Path, name: str, seed: int) -> Served:
    """Imports only its own runtime, since the other's memory would count."""
    run: Callable[[Inputs], list[Any]]
    if runtime == "tenet":
        import tenet  # type: ignore[import-not-found]

        model = tenet.load(path)
        run = lambda inputs: list(model.run(inputs).values())  # noqa: E731
    else:
        import onnxruntime

        model = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        run = lambda inputs: list(model.run(None, inputs))  # noqa: E731
    requests = MODELS[name](np.random.default_rng(seed))
    inputs, times = next(requests), []
    while True:
        start = time.perf_counter()
        outputs = run(inputs)
        times.append(time.perf_counter() - start)
        try:
            inputs = requests.send(outputs)
        except StopIteration:
            break
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    compilations = getattr(model, "compilations", 0)
    return Served(sum(times[WARM_UP:]), int(peak.split()[1]) / 1024, compilations, np.asarray(outputs[0]))


def symbolic_over_static(path: Path, name: str, seed: int) -> float:
    """On the last input, a model that has seen the others against one that has seen only that."""
    import tenet

    symbolic, static = tenet.load(path), tenet.load(path)
    requests = MODELS[name](np.random.default_rng(seed))
    inputs = next(requests)
    with contextlib.suppress(StopIteration):
        while True:
            inputs = requests.send([np.asarray(output) for output in symbolic.run(inputs).values()])
    times: list[list[float]] = [[], []]
    for _ in range(REPEATS):
        for model, own in zip((symbolic, static), times, strict=True):
            start = time.perf_counter()
            model.run(inputs)
            own.append(time.perf_counter() - start)
    return statistics.median(times[0]) / statistics.median(times[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as export_models.py writes it")
    parser.add_argument("--only", nargs="+", choices=MODELS, default=list(MODELS), metavar="NAME")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--static", action="store_true", help="time symbolic code against static code instead"
    )
    args = parser.parse_args()
    if args.static:
        ratios = []
        for name in args.only:
            ratios.append(symbolic_over_static(args.folder / name / "model.onnx", name, args.seed))
            print(f"{name:8}{ratios[-1]:6.2f}", flush=True)
        print(f"geometric mean {statistics.geometric_mean(ratios):.2f}")
        return 0
    print("model     tenet s   ort s  ratio  tenet MiB  ort MiB  compilations    error")
    agree = True
    for name in args.only:
        results = []
        for runtime in ("tenet", "onnxruntime"):
            with multiprocessing.get_context("spawn").Pool(1) as process:
                results.append(
                    process.apply(serve, (runtime, args.folder / name / "model.onnx", name, args.seed))
                )
        ours, theirs = results
        a, b = ours.last_output, theirs.last_output
        error = np.abs(a - b).max() / np.abs(b).max() if a.shape == b.shape else np.inf
        agree &= bool(error <= TOLERANCE)
        print(
            f"{name:8}{ours.seconds:9.2f}{theirs.seconds:8.2f}{ours.seconds / theirs.seconds:7.2f}"
            f"{ours.peak_mib:11.0f}{theirs.peak_mib:9.0f}{ours.compilations:14}{error:9.1e}",
            flush=True,
        )
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
