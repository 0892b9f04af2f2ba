"""Draws what `compare.py` measured."""

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure
from measures import Measures


def plot(measured: dict[str, Measures], path: Path) -> None:
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    series = [
        ("floor", "|", "black", {name: m.floor_ms for name, m in measured.items()}),
        ("Tenet", "o", "tab:blue", {name: m.ms for name, m in measured.items()}),
        (
            "tinygrad",
            "s",
            "tab:orange",
            {name: m.tinygrad_ms for name, m in measured.items() if m.tinygrad_ms},
        ),
    ]
    axes.axvline(1, color="tab:green", label="ONNX Runtime")
    for label, marker, colour, times in series:
        ratios = [ms / measured[name].peer_ms for name, ms in times.items()]
        if ratios:
            axes.scatter(ratios, list(times), marker=marker, color=colour, label=label, s=60, zorder=3)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("time over ONNX Runtime's (less is faster)")
    axes.invert_yaxis()
    axes.grid(axis="y", color="0.9")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "tenet"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
