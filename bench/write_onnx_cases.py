"""Writes the onnx package's node cases into a folder, laid out as the versions that shipped them had them."""

import argparse
import json
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    root = parser.parse_args().folder
    with warnings.catch_warnings(action="ignore"):  # some cases divide by zero on purpose
        cases = load_model_tests(kind="node")
    for case in cases:
        assert case.model is not None and case.data_sets is not None  # node cases are made in memory
        ((inputs, outputs),) = case.data_sets
        if any(value is None or isinstance(value, list) for value in [*inputs, *outputs]):
            continue
        data = root / case.name / "test_data_set_0"
        data.mkdir(parents=True)
        onnx.save(case.model, data.with_name("model.onnx"))
        data.with_name("data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
        for kind, values in (("input", inputs), ("output", outputs)):
            for i, value in enumerate(values):
                if not isinstance(value, onnx.TensorProto):
                    value = numpy_helper.from_array(np.asarray(value))
                onnx.save_tensor(value, str(data / f"{kind}_{i}.pb"))


if __name__ == "__main__":
    main()
