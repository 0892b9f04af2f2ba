#!/usr/bin/env python3
"""Make one archive that tests and times Tenet on a machine with an NVIDIA driver and CUDA 13."""

import argparse
import json
import lzma
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import onnx
from gpu_checks import SMALL
from make_workloads import GPU_WORKLOADS, write_workload
from onnx import helper, numpy_helper

MOST_BYTES = 45 << 20
# A prime, so that no two rows are alike, and short enough for the compressor to see the repeats.
PERIOD = 4099


def copy_program(build: Path, root: Path) -> None:
    """With every library that it takes from the build's environment."""
    for folder in ("bin", "lib"):
        (root / folder).mkdir()
    program = shutil.copy(build / "bin/tenet_portable", root / "bin/tenet")
    simulator = shutil.copy(build / "lib/libtenet_simulator.so", root / "lib")
    listed = subprocess.run(["ldd", program, simulator], stdout=subprocess.PIPE, text=True, check=True).stdout
    for name, path in set(re.findall(r"(\S+) => (/\S+)", listed)):
        if Path(path).resolve().is_relative_to(Path(sys.prefix).resolve()):
            shutil.copy(path, root / "lib" / name)
    subprocess.run(
        ["strip", "--strip-unneeded", program, simulator, *root.glob("lib/libstdc++*")], check=True
    )
    with tempfile.NamedTemporaryFile("w", suffix=".cmake") as script:
        for file in (program, simulator):
            script.write(f'file(RPATH_SET FILE [[{file}]] NEW_RPATH "$ORIGIN/../lib")\n')
        script.flush()
        subprocess.run(["cmake", "-P", script.name], check=True)


def describe_for_torch(folder: Path) -> None:
    """That machine need not have the onnx package."""
    graph = onnx.load(folder / "model.onnx").graph
    nodes = [
        {
            "op": node.op_type,
            "inputs": list(node.input),
            "output": node.output[0],
            "attributes": {one.name: helper.get_attribute_value(one) for one in node.attribute},
        }
        for node in graph.node
    ]
    (folder / "nodes.json").write_text(json.dumps(nodes))
    (folder / "weights").mkdir()
    for weight in graph.initializer:
        np.save(folder / "weights" / weight.name, numpy_helper.to_array(weight))


def pack(root: Path) -> Path:
    """With xz, which the script on that machine unpacks, so that it needs no `xz` program."""
    packed = root.with_suffix(".tar.xz")
    filters = [{"id": lzma.FILTER_X86}, {"id": lzma.FILTER_LZMA2, "preset": 4}]
    with lzma.open(packed, "wb", filters=filters) as file, tarfile.open(fileobj=file, mode="w") as archive:
        archive.add(root, root.name)
    return packed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder that has tenet_portable")
    parser.add_argument("archive", type=Path)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "contents")
        root.mkdir()
        copy_program(args.build, root)
        for name in GPU_WORKLOADS:
            for size, divisor in (("full", 1), ("small", SMALL)):
                describe_for_torch(write_workload(name, 0, root / size, divisor, PERIOD))
        args.archive.parent.mkdir(parents=True, exist_ok=True)
        contents = pack(root)
        with tarfile.open(args.archive, "w:gz", compresslevel=1) as archive:
            bench = Path(__file__).parent
            for file in (*bench.glob("gpu/*.py"), bench / "architectures.py", contents):
                archive.add(file, f"tenet-gpu-bundle/{file.name}")
    size = args.archive.stat().st_size
    print(f"{args.archive}: {size / 2**20:.1f} MiB")
    if size > MOST_BYTES:
        print(f"error: that is over {MOST_BYTES >> 20} MiB", file=sys.stderr)
    return 1 if size > MOST_BYTES else 0


if __name__ == "__main__":
    sys.exit(main())
