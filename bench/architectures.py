"""Exports real architectures with PyTorch's two exporters, as their users would, to OUT/NAME/model.onnx.

Each folder also gets a .npy file for each input. The weights are random, since only the graph matters.
With --small, the architectures are cut down to a few narrow layers.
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


def images(config: Any, side: int = 224) -> Architecture:
    model = transformers.AutoModelForImageClassification.from_config(config)
    return built(model, {"pixel_values": torch.randn(2, 3, side, side)}, {0: "batch"})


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


NARROW: dict[str, Any] = {
    "hidden_size": 64,
    "intermediate_size": 128,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "initializer_range": 0.1,
}
WORDS: dict[str, Any] = NARROW | {"vocab_size": 1000, "max_position_embeddings": 128}


def small_speech() -> Architecture:
    config = transformers.WhisperConfig(
        d_model=64, encoder_layers=2, encoder_attention_heads=4, encoder_ffn_dim=128, max_source_positions=50
    )
    config.decoder_layers, config.decoder_attention_heads = 1, 4
    return built(transformers.WhisperModel(config).encoder, {"input_features": torch.randn(1, 80, 100)}, {})


def small_tagger(layer: type[nn.LSTM | nn.GRU]) -> Architecture:
    return Architecture(Tagger(layer).eval(), {"ids": torch.randint(5000, (1, 8))}, {})


SMALL: dict[str, Callable[[], Architecture]] = {
    "small_bert_script": lambda: text(transformers.BertConfig(**WORDS)),
    "small_roberta_dynamo": lambda: text(transformers.RobertaConfig(**WORDS)),
    "small_gpt2_script": lambda: text(
        transformers.GPT2Config(n_embd=64, n_layer=2, n_head=4, vocab_size=1000, initializer_range=0.1)
    ),
    "small_llama_dynamo": lambda: text(transformers.LlamaConfig(num_key_value_heads=2, **WORDS)),
    "small_whisper_dynamo": small_speech,
    "small_vit_script": lambda: images(transformers.ViTConfig(image_size=32, patch_size=8, **NARROW), 32),
    "small_resnet_script": lambda: images(
        transformers.ResNetConfig(embedding_size=16, hidden_sizes=[32, 64, 128], depths=[1, 2, 1]), 32
    ),
    "small_mobilenetv2_script": lambda: images(
        transformers.MobileNetV2Config(depth_multiplier=0.35, initializer_range=0.2), 32
    ),
    "small_regnet_script": lambda: images(
        transformers.RegNetConfig(embedding_size=16, hidden_sizes=[32, 64], depths=[1, 2], groups_width=8), 32
    ),
    "small_convnext_dynamo": lambda: images(
        transformers.ConvNextConfig(
            num_stages=2,
            hidden_sizes=[24, 48],
            depths=[1, 2],
            layer_scale_init_value=0.3,
            initializer_range=0.1,
        ),
        32,
    ),
    "small_lstm_script": lambda: small_tagger(nn.LSTM),
    "small_gru_script": lambda: small_tagger(nn.GRU),
}


def build(name: str) -> Architecture:
    """With the same weights and inputs each time."""
    torch.manual_seed(0)
    return (ARCHITECTURES | SMALL)[name]()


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
        # Otherwise the exporter itself would fold the batch normalisations.
        options["do_constant_folding"] = name not in SMALL
    with torch.no_grad():
        torch.onnx.export(made.module, tuple(made.inputs.values()), folder / "model.onnx", **options)
    for key, values in made.inputs.items():
        np.save(folder / f"{key}.npy", values.numpy())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--small", action="store_true")
    arguments = parser.parse_args()
    folder = arguments.out
    for name in SMALL if arguments.small else ARCHITECTURES:
        if not any((folder / name).glob("*.npy")):
            export(name, folder / name)


if __name__ == "__main__":
    main()
