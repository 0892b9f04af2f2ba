"""Runs a model in OpenVINO, on the CPU."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import openvino

CORE = openvino.Core()
# Otherwise it may work in 16 bits.
SETTINGS = {"EXECUTION_MODE_HINT": "ACCURACY", "INFERENCE_NUM_THREADS": 1}


def run(model: Path, inputs: Mapping[str, Any]) -> dict[str, Any]:
    try:
        compiled = CORE.compile_model(CORE.read_model(model), "CPU", SETTINGS)
    except Exception as error:
        if any(
            words in str(error).lower()
            for words in ("no conversion rule", "not supported", "unsupported", "doesn't support")
        ):
            raise NotImplementedError(error) from error
        raise
    used = {name for port in compiled.inputs for name in port.names}
    results = compiled({name: value for name, value in inputs.items() if name in used})
    # A port also has the names of the inner values that were merged into it.
    wanted = {output.name for output in onnx.load(model).graph.output}
    return {name: results[port] for port in compiled.outputs for name in port.names & wanted}


if __name__ == "__main__":
    from protocol import serve

    serve(run, shares_source=True)
