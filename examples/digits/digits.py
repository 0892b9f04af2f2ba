"""Runs the digits examples on scikit-learn's data, and holds their results against PyTorch's."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch.nn import functional

Tensors = dict[str, torch.Tensor]

BATCH = 64
LEAST_ACCURACY = 0.95
TOLERANCE = 1e-4
WEIGHTS = [f"{layer}.{part}" for layer in ("conv1", "conv2", "fc") for part in ("weight", "bias")]


def digits() -> Tensors:
    """The test set of UCI's Optical Recognition of Handwritten Digits, with a fifth held out."""
    source = load_digits()
    images = torch.tensor(source.images / 16, dtype=torch.float32).unsqueeze(1)
    parts = train_test_split(images, torch.tensor(source.target), test_size=0.2, random_state=0)
    return dict(zip(("train.images", "test.images", "train.labels", "test.labels"), parts, strict=True))


def results_of(command: Sequence[str | Path], data: Tensors) -> Tensors:
    with tempfile.TemporaryDirectory() as folder:
        given, saved = Path(folder, "data.safetensors"), Path(folder, "results.safetensors")
        save_file(data, given)
        if subprocess.run([*command, given, saved], check=False).returncode != 0:
            sys.exit(1)
        return {name: tensor.clone() for name, tensor in load_file(saved).items()}


def loss_of(weights: list[torch.Tensor], images: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    x = functional.relu(functional.conv2d(images, weights[0], weights[1], padding=1))
    x = functional.relu(functional.conv2d(x, weights[2], weights[3], padding=1))
    features = functional.max_pool2d(x, 2).flatten(1)
    return functional.cross_entropy(functional.linear(features, weights[4], weights[5]), labels)


def weights_in(results: Tensors, prefix: str) -> list[torch.Tensor]:
    return [results[f"{prefix}.{name}"].requires_grad_() for name in WEIGHTS]


def agree(what: str, actual: Sequence[torch.Tensor], expected: Sequence[torch.Tensor]) -> bool:
    """Each tensor's error is taken relative to its own largest element."""
    errors = [((a - b).abs().max() / b.abs().max()).detach() for a, b in zip(actual, expected, strict=True)]
    error = float(torch.stack(errors).max())
    print(f"{what}: {error:.1e} (at most {TOLERANCE:.0e})")
    return error <= TOLERANCE


def is_accurate(results: Tensors) -> bool:
    accuracy = float(results["accuracy"])
    print(f"held-out accuracy: {accuracy:.1%} (at least {LEAST_ACCURACY:.0%})")
    return accuracy >= LEAST_ACCURACY


def train(programs: Path, data: Tensors) -> bool:
    results = results_of([programs / "train"], data)
    passes = is_accurate(results)
    for when in ("initial", "final"):
        weights = weights_in(results, when)
        expected = torch.autograd.grad(
            loss_of(weights, data["test.images"][:BATCH], data["test.labels"][:BATCH]), weights
        )
        passes &= agree(
            f"gradients at the {when} weights, against PyTorch's",
            weights_in(results, f"{when}.gradient"),
            expected,
        )
    return passes


def data_parallel(programs: Path, data: Tensors, mpiexec: str) -> bool:
    together = results_of([mpiexec, "-n", "2", programs / "data_parallel"], data)
    alone = results_of([programs / "train"], data)
    print(f"ranks: {int(together['ranks'])}")
    matches = agree(
        "trained weights, against one process's", weights_in(together, "final"), weights_in(alone, "final")
    )
    return is_accurate(together) and matches and int(together["ranks"]) == 2


def pytorch_seconds(results: Tensors, data: Tensors) -> list[float]:
    weights = weights_in(results, "initial")
    optimizer = torch.optim.SGD(weights, lr=0.02, momentum=0.9)
    images, labels = data["train.images"][:BATCH], data["train.labels"][:BATCH]
    seconds = []
    for _ in results["seconds"]:
        start = time.perf_counter()
        optimizer.zero_grad()
        loss = loss_of(weights, images, labels)
        loss.backward()
        optimizer.step()
        loss.item()
        seconds.append(time.perf_counter() - start)
    return seconds


def bench(programs: Path, data: Tensors) -> bool:
    """Takes turns, so that a busy spell slows both."""
    ratios = []
    for _ in range(5):
        results = results_of([programs / "train_step"], data)
        ours, theirs = float(results["seconds"].median()), statistics.median(pytorch_seconds(results, data))
        ratios.append(ours / theirs)
        first = float(results["seconds"][0])
        print(f"a step: Tenet {ours * 1e3:.3f} ms, PyTorch {theirs * 1e3:.3f} ms; first step {first:.2f} s")
    peer = f"PyTorch {torch.__version__} on {torch.get_num_threads()} threads"
    print(f"median ratio {statistics.median(ratios):.2f}, with {peer}")
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["train", "data_parallel", "bench"])
    parser.add_argument("--programs", type=Path, required=True, help="the folder of the built examples")
    parser.add_argument("--mpiexec", default="mpiexec")
    arguments = parser.parse_args()
    if arguments.task == "data_parallel":
        return 0 if data_parallel(arguments.programs, digits(), arguments.mpiexec) else 1
    return 0 if (train if arguments.task == "train" else bench)(arguments.programs, digits()) else 1


if __name__ == "__main__":
    sys.exit(main())
