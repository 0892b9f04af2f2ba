"""Exports real architectures with PyTorch's two exporters, as their users would, to OUT/NAME/model.onnx.

Each folder also gets a .npy file for each input. The weights are random, since only the graph matters.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from torch import nn


@dataclass
class Architecture:
    module: nn.Module
    inputs: dict[str, torch.Tensor]
    dynamic_axes: dict[int, str]


class FirstOutput(nn.Module):  # type: ignore[misc]
    """Takes a transformers model's inputs by position, and gives one tensor."""

    def __init__(self, model: nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.model(**dict(zip(self.names, inputs, strict=True)))[0]


class Tagger(nn.Module):  # type: ignore[misc]
    def __init__(self, layer: type[nn.LSTM | nn.GRU]) -> None:
        super().__init__()
        self.embedding = nn.Embedding(5000, 128)
        self.recurrence = layer(128, 256, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(512, 20)

    def forward(self, ids: torch.Tensor) -> Any:
        return self.head(self.recurrence(self.embedding(ids))[0])


def randomized(model: nn.Module) -> nn.Module:
    """Fresh biases and norms are all zeros or ones, which an optimiser could remove."""
    with torch.no_grad():
        for name, values in [*model.named_parameters(), *model.named_buffers()]:
            if values.dim() == 1 and values.is_floating_point() and "freq" not in name:
                values.add_(0.05 * torch.rand_like(values))
    return model.eval()


def built(model: nn.Module, inputs: dict[str, torch.Tensor], dynamic_axes: dict[int, str]) -> Architecture:
    return Architecture(FirstOutput(randomized(model), list(inputs)).eval(), inputs, dynamic_axes)


def images(config: Any) -> Architecture:
    model = transformers.AutoModelForImageClassification.from_config(config)
    return built(model, {"pixel_values": torch.randn(2, 3, 224, 224)}, {0: "batch"})


def text(config: Any) -> Architecture:
    mask = torch.ones(2, 64, dtype=torch.int64)
    mask[1, 50:] = 0
    inputs = {"input_ids": torch.randint(1000, (2, 64)), "attention_mask": mask}
    config.use_cache = False
    return built(transformers.AutoModel.from_config(config), inputs, {0: "batch", 1: "length"})


def speech() -> Architecture:
    model = transformers.WhisperModel(transformers.WhisperConfig()).encoder
    return built(model, {"input_features": torch.randn(1, 80, 3000)}, {})


def tagger(layer: type[nn.LSTM | nn.GRU]) -> Architecture:
    return Architecture(Tagger(layer).eval(), {"ids": torch.randint(5000, (1, 50))}, {1: "length"})


def small_llama() -> Any:
    return transformers.LlamaConfig(
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=4,
        num_attention_heads=9,
        num_key_value_heads=3,
    )


# The ending of a name says which exporter writes it.
ARCHITECTURES: dict[str, Callable[[], Architecture]] = {
    "bert_script": lambda: text(transformers.BertConfig()),
    "distilbert_dynamo": lambda: text(transformers.DistilBertConfig()),
    "gpt2_script": lambda: text(transformers.GPT2Config(n_layer=4)),
    "llama_dynamo": lambda: text(small_llama()),
    "whisper_dynamo": speech,
    "vit_script": lambda: images(
        transformers.ViTConfig(hidden_size=192, num_attention_heads=3, intermediate_size=768)
    ),
    "resnet50_dynamo": lambda: images(transformers.ResNetConfig()),
    "mobilenetv2_script": lambda: images(transformers.MobileNetV2Config(initializer_range=0.2)),
    "convnext_dynamo": lambda: images(transformers.ConvNextConfig(layer_scale_init_value=0.3)),
    "lstm_script": lambda: tagger(nn.LSTM),
}


def build(name: str) -> Architecture:
    """With the same weights and inputs each time."""
    torch.manual_seed(0)
    return ARCHITECTURES[name]()


def export(name: str, folder: Path) -> None:
    made = build(name)
    folder.mkdir(parents=True, exist_ok=True)
    options: dict[str, Any] = {"input_names": list(made.inputs), "output_names": ["output"]}
    if name.endswith("_dynamo"):
        options |= {
            "dynamo": True,
            "verbose": False,
            "dynamic_shapes": ((made.dynamic_axes,) * len(made.inputs),),
        }
    else:
        axes = dict.fromkeys(made.inputs, made.dynamic_axes)
        options |= {"dynamo": False, "opset_version": 17, "dynamic_axes": axes}
    with torch.no_grad():
        torch.onnx.export(made.module, tuple(made.inputs.values()), folder / "model.onnx", **options)
    for key, values in made.inputs.items():
        np.save(folder / f"{key}.npy", values.numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    folder = parser.parse_args().out
    for name in ARCHITECTURES:
        if not any((folder / name).glob("*.npy")):
            export(name, folder / name)


if __name__ == "__main__":
    main()
