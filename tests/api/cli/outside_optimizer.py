"""An optimiser for `tenet fuzz --optimizer`. It takes a Relu of a Relu for one.

With the argument `wrong` it does the same to a Neg.
"""

import sys
from pathlib import Path

import onnx

sys.path.append(str(Path(__file__).resolve().parents[3] / "examples" / "adapters"))
from protocol import serve_optimizer


def optimize(path, optimized):
    model = onnx.load(path)
    givers = {node.output[0]: node.op_type for node in model.graph.node}
    for node in model.graph.node:
        if node.op_type in ("Relu", "Neg")[: len(sys.argv)] and givers.get(node.input[0]) == node.op_type:
            node.op_type = "Identity"
    onnx.save(model, optimized)


serve_optimizer(optimize)
