"""ONNX models from text, held against ONNX's reference evaluator."""

import numpy as np
import onnx
import onnx.parser
import onnx.reference
import tenet

RANDOM = np.random.default_rng(0)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def model_of(graph, **stored):
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 19]>' + graph)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(np.asarray(v), k) for k, v in stored.items())
    return model


def served(model, calls):
    """Holds each call against ONNX's reference evaluator, and gives the loaded model."""
    ours, theirs = tenet.load(model), onnx.reference.ReferenceEvaluator(model)
    for inputs in calls:
        for got, wanted in zip(ours.run(inputs).values(), theirs.run(None, inputs), strict=True):
            np.testing.assert_allclose(np.asarray(got), wanted, rtol=1e-3, atol=1e-4, strict=True)
    return ours
