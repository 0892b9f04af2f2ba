"""Writes the files that the manual's commands use, in the current folder.

model.onnx is a small classifier, and x.npy an input for it. optimised.onnx computes the same in another way,
and batched.onnx takes any number of rows.
"""

import numpy as np
import onnx

MODEL = """
<ir_version: 10, opset_import: ["": 18]>
classifier (float[{rows}, 3] x) => (float[{rows}, 2] y) <float[3, 2] w = {{1, 0.5, 0, 0.5, -1, 0}}> {{
  product = MatMul(x, w)
  hidden = Relu(product)
  {last} = Softmax(hidden)
  {rest}
}}
"""


def main() -> None:
    for name, rows, last, rest in [
        ("model", 4, "scores", "y = Identity(scores)"),
        ("optimised", 4, "y", ""),
        ("batched", "batch", "y", ""),
    ]:
        onnx.save(onnx.parser.parse_model(MODEL.format(rows=rows, last=last, rest=rest)), f"{name}.onnx")
    np.save("x.npy", np.arange(12, dtype=np.float32).reshape(4, 3) / 4)


if __name__ == "__main__":
    main()
