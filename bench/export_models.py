"""Exports the models that serving.py times, as their users would, each to OUT/NAME/model.onnx.

Weights come from Hugging Face or else are random. Axes are dynamic wherever people usually leave them so.
"""

import argparse
import itertools
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import torchvision
import transformers
from architectures import FirstOutput, Tagger
from huggingface_hub import hf_hub_download
from torch import nn

Axes = dict[str, dict[int, str]]


class Call(nn.Module):  # type: ignore[misc]
    """A module that takes tensors by position."""

    def __init__(self, inner: nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.inner, self.call = inner, call

    def forward(self, *arguments: torch.Tensor) -> Any:
        return self.call(self.inner, *arguments)


class UNet(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()

        def block(inputs: int, outputs: int) -> nn.Module:
            layers = [
                [nn.Conv2d(width, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]
                for width in (inputs, outputs)
            ]
            return nn.Sequential(*layers[0], *layers[1])

        def doubled(width: int) -> nn.Module:
            return nn.Sequential(nn.Upsample(scale_factor=2, mode="bilinear"), nn.Conv2d(2 * width, width, 1))

        self.down = nn.ModuleList(itertools.starmap(block, itertools.pairwise([3, 16, 32, 64, 128])))
        self.up = nn.ModuleList([nn.ConvTranspose2d(128, 64, 2, 2), doubled(32), doubled(16)])
        self.merge = nn.ModuleList(block(2 * width, width) for width in (64, 32, 16))
        self.head = nn.Conv2d(16, 2, 1)

    def forward(self, x: torch.Tensor) -> Any:
        skips: list[torch.Tensor] = []
        for block in self.down:
            x = block(nn.functional.max_pool2d(x, 2) if skips else x)
            skips.append(x)
        for up, merge, skip in zip(self.up, self.merge, skips[-2::-1], strict=True):
            x = merge(torch.cat([up(x), skip], 1))
        return self.head(x)


def export(
    path: Path, module: nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str], axes: Axes
) -> None:
    options = {"input_names": list(inputs), "output_names": outputs, "dynamic_axes": axes}
    with torch.no_grad():
        torch.onnx.export(
            module.eval(), tuple(inputs.values()), path, dynamo=False, opset_version=17, **options
        )


def calibrated(module: nn.Module, *shape: int) -> nn.Module:
    """Gives random weights batch statistics under which activations neither vanish nor explode."""
    for layer in module.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.momentum = None
            layer.reset_running_stats()
            nn.init.uniform_(layer.weight, 0.7, 1.3)
            nn.init.normal_(layer.bias, 0, 0.1)
    with torch.no_grad():
        module.train()(torch.randn(*shape))
    return module.eval()


def bert(path: Path) -> None:
    mask = torch.ones(2, 128, dtype=torch.int64)
    mask[:, 100:] = 0
    inputs = {"input_ids": torch.randint(1000, (2, 128)), "attention_mask": mask}
    module = FirstOutput(
        transformers.AutoModel.from_pretrained("google-bert/bert-base-uncased"), list(inputs)
    )
    export(path, module, inputs, ["hidden"], {name: {0: "batch", 1: "seq"} for name in inputs})


def unet(path: Path) -> None:
    axes = {"x": {0: "batch", 2: "height", 3: "width"}}
    export(path, calibrated(UNet(), 2, 3, 128, 128), {"x": torch.randn(1, 3, 256, 256)}, ["y"], axes)


def lstm(path: Path) -> None:
    export(path, Tagger(nn.LSTM), {"ids": torch.randint(5000, (1, 200))}, ["tags"], {"ids": {1: "seq"}})


def ssdlite(path: Path) -> None:
    """A detector with its own box decoding and NonMaxSuppression."""
    detector = torchvision.models.detection.ssdlite320_mobilenet_v3_large(
        weights=None, weights_backbone=None, num_classes=4, score_thresh=0.5
    )
    for layer in detector.head.modules():
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="linear")
    calibrated(Call(detector, lambda m, x: m.head(list(m.backbone(x * 0.58).values()))), 4, 3, 320, 320)
    module = Call(detector, lambda m, x: tuple(m([x])[0].values()))
    export(path, module, {"image": torch.rand(3, 320, 320)}, ["boxes", "scores", "labels"], {})


def piper(path: Path) -> None:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    shutil.copy(hf_hub_download("rhasspy/piper-voices", voice), path)


def smollm2(path: Path) -> None:
    """One step of a decoder, with its KV cache as inputs and outputs."""
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()

    def flattened(cache: Any) -> list[torch.Tensor]:
        return [part.contiguous() for layer in cache.layers for part in (layer.keys, layer.values)]

    def step(m: nn.Module, ids: Any, mask: Any, positions: Any, *past: torch.Tensor) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        out = m(
            input_ids=ids, attention_mask=mask, position_ids=positions, past_key_values=cache, use_cache=True
        )
        return out.logits, *flattened(out.past_key_values)

    with torch.no_grad():
        past = flattened(model(torch.randint(1000, (1, 16)), use_cache=True).past_key_values)
    cache = {f"past_{'kv'[i % 2]}{i // 2}": part for i, part in enumerate(past)}
    inputs = {
        "input_ids": torch.randint(1000, (1, 2)),
        "attention_mask": torch.ones(1, 18, dtype=torch.int64),
        "position_ids": torch.arange(16, 18)[None],
    }
    axes = {"input_ids": {1: "seq"}, "attention_mask": {1: "total"}, "position_ids": {1: "seq"}}
    outputs = ["logits", *(key.replace("past", "present") for key in cache)]
    export(path, Call(model, step), inputs | cache, outputs, axes | {key: {2: "past"} for key in cache})


MODELS = {write.__name__: write for write in (bert, unet, lstm, ssdlite, piper, smollm2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    for name, write in MODELS.items():
        if (out / name / "model.onnx").exists():
            continue
        (out / name).mkdir(parents=True, exist_ok=True)
        torch.manual_seed(0)
        write(out / name / "unfinished.onnx")
        (out / name / "unfinished.onnx").rename(out / name / "model.onnx")


if __name__ == "__main__":
    main()
