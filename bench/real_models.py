"""Published models, laid out as make_workloads.py lays out its own: model.onnx beside one .npy per input."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

MINILM_VOCABULARY = 30522


def write_minilm(folder: Path, lengths: Sequence[int], seed: int, variant: str = "model") -> Path:
    """A batch of random sentences of these lengths, padded to the longest.

    The publisher's int8 form is the variant `model_quantized`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    model = folder / "model.onnx"
    model.unlink(missing_ok=True)
    model.symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{variant}.onnx"))
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    tokens = np.random.default_rng(seed).integers(1, MINILM_VOCABULARY, mask.shape)
    np.save(folder / "input_ids.npy", tokens * mask)
    np.save(folder / "attention_mask.npy", mask)
    np.save(folder / "token_type_ids.npy", np.zeros_like(mask))
    return folder


def random_weight(rng: np.random.Generator, user: str, position: int, shape: list[int]) -> NDArray[Any]:
    """Values for an operator's input that keep activations near unit size through fifty layers."""
    if user == "BatchNormalization" and position == 1:
        return rng.uniform(0.5, 1.0, shape)
    if user == "BatchNormalization" and position == 4:
        return rng.uniform(0.5, 1.5, shape)
    if len(shape) == 1:
        return rng.normal(0, 0.1, shape)
    return rng.normal(0, math.sqrt(2 / math.prod(shape[1:])), shape)


def write_resnet50(folder: Path, seed: int) -> Path:
    """The onnx package's light_resnet50, with random weights, ending at the logits.

    That file makes every weight with ConstantOfShape, so its own output hardly depends on anything.
    """
    rng = np.random.default_rng(seed)
    model = onnx.load(Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx")
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    shapes = {n.output[0]: stored[n.input[0]].tolist() for n in graph.node if n.op_type == "ConstantOfShape"}
    *nodes, softmax = (node for node in graph.node if node.op_type != "ConstantOfShape")
    assert softmax.op_type == "Softmax"
    (image,) = (value for value in graph.input if value.name not in stored)

    weights = {}
    for node in nodes:
        for position, name in enumerate(node.input):
            if name in shapes or (name in stored and stored[name].dtype == np.float32):
                shape = shapes[name] if name in shapes else list(stored[name].shape)
                weights[name] = random_weight(rng, node.op_type, position, shape).astype(np.float32)
            elif name in stored:
                weights[name] = stored[name]
            elif name == image.name:
                node.input[position] = "x"

    shape = [dim.dim_value for dim in image.type.tensor_type.shape.dim]
    graph = helper.make_graph(
        nodes,
        "resnet50",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info(softmax.input[0], TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in weights.items()],
    )
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=model.opset_import, ir_version=4), folder / "model.onnx")
    np.save(folder / "x.npy", rng.standard_normal(shape, dtype=np.float32))
    return folder
