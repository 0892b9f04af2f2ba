"""An outside compiler for `tenet fuzz --exec`: the onnx package's evaluator, after its checker.

With the argument `wrong` it takes each Min for a Max. With `interrupt` it does too, and interrupts the
campaign once a finding has been written to found/.
"""

import os
import signal
import sys
from pathlib import Path

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

sys.path.append(str(Path(__file__).resolve().parents[3] / "examples" / "adapters"))
from protocol import serve


class GatherElements(OpRun):
    """The package's own fails on an axis of 64 or more."""

    def _run(self, data, indices, axis):
        return (np.take_along_axis(data, indices, axis),)


def ancestor_running_the_campaign():
    process = os.getpid()
    while Path(f"/proc/{process}/cwd").resolve() == Path.cwd():
        campaign = process
        process = int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])
    return campaign


def run(path, inputs):
    model = onnx.load(path)
    onnx.checker.check_model(model, full_check=True)
    for node in model.graph.node:
        if node.op_type == "Min" and len(sys.argv) > 1:
            node.op_type = "Max"
    if "interrupt" in sys.argv and any(Path("found").glob("*.tenet")):
        os.kill(ancestor_running_the_campaign(), signal.SIGINT)
    names = [output.name for output in model.graph.output]
    evaluator = ReferenceEvaluator(model, new_ops=[GatherElements])
    with np.errstate(all="ignore"):
        return dict(zip(names, evaluator.run(names, inputs), strict=True))


serve(run)
