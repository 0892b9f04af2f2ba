"""Runs a model in ONNX Runtime, with all its graph optimisations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnxruntime


def run(model: Path, inputs: Mapping[str, Any]) -> dict[str, Any]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    # These two round activations and weights to 8 bits by design.
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    options.add_session_config_entry("optimization.disable_specified_optimizers", "WeightBiasQuantization")
    try:
        session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        names = [output.name for output in session.get_outputs()]
        return dict(zip(names, session.run(names, dict(inputs)), strict=True))
    except Exception as error:
        if any(words in str(error) for words in ("NOT_IMPLEMENTED", "not support", "only supports")):
            raise NotImplementedError(error) from error
        raise


if __name__ == "__main__":
    from protocol import serve

    serve(run, shares_source=True)
