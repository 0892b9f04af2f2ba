#!/usr/bin/env python3
"""Time tinygrad on a workload's folder as `tenet bench` does, and print the result as JSON."""

import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

from runtimes import load_inputs
from tinygrad import Tensor, TinyJit
from tinygrad.nn.onnx import OnnxRunner


def main() -> None:
    folder, seconds = Path(sys.argv[1]), float(sys.argv[2])
    inputs = {name: Tensor(array).realize() for name, array in load_inputs(folder).items()}
    start = time.perf_counter()
    runner = OnnxRunner(folder / "model.onnx")

    def outputs(**given: Any) -> list[Any]:
        return [output.realize() for output in runner(given).values()]

    replay = TinyJit(outputs)

    def seconds_of_run() -> float:
        before = time.perf_counter()
        for output in replay(**inputs):
            output.data()
        return time.perf_counter() - before

    seconds_of_run()
    first_s = time.perf_counter() - start
    seconds_of_run()  # The second run records, and later ones replay.
    times: list[float] = []
    while sum(times) < seconds or len(times) < 3:
        times.append(seconds_of_run())
    print(json.dumps({"first_s": first_s, "ms": 1e3 * statistics.median(times)}))


if __name__ == "__main__":
    main()
