#!/usr/bin/env python3
"""Runs clang-tidy on these files, in the batches in which the build compiles them.

A batch's files are pasted together, because Clang reports unused constants and functions only in a main file.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Batch:
    path: Path
    entry: dict[str, str]
    """For the compilation database."""
    places: list[str]
    """The file and line that each of its lines came from."""


def paste(files: list[Path], path: Path) -> list[str]:
    lines, places = [], []
    included: set[str] = set()
    for file in files:
        own = file.read_text().splitlines()
        # A header counts as included twice only within one file.
        lines += ["" if line in included else line for line in own]
        places += [f"{file}:{number + 1}" for number in range(len(own))]
        included |= {line for line in own if line.startswith("#include")}
    path.write_text("\n".join(lines) + "\n")
    return places


def batches_of(files: set[Path], build: Path, folder: Path) -> Iterator[Batch]:
    left = set(files)
    for number, entry in enumerate(json.loads((build / "compile_commands.json").read_text())):
        source = Path(entry["file"])
        members = [source]
        if source.parent.name == "Unity":
            members = [Path(name) for name in re.findall(r'#include "(.+)"', source.read_text())]
        if chosen := [member.resolve() for member in members if member.resolve() in left]:
            left -= set(chosen)
            path = folder / f"{number}_{source.stem}.cpp"
            command = f"{entry['command'].replace(str(source), str(path))} -iquote {chosen[0].parent}"
            yield Batch(path, {**entry, "file": str(path), "command": command}, paste(chosen, path))
    if left:
        sys.exit(f"error: the build does not compile {', '.join(map(str, sorted(left)))}")


def unused_usings(file: Path) -> Iterator[str]:
    """clang-tidy would take a use in another file of the batch for one in this."""
    text = file.read_text()
    for found in re.finditer(r"^ *using [\w:]*::(\w+);", text, re.MULTILINE):
        if len(re.findall(rf"\b{found[1]}\b", text)) == 1:
            yield f"{file}: error: the using-declaration of '{found[1]}' is unused\n"


def findings_in(batch: Batch, flags: list[str]) -> str:
    command = ["clang-tidy", "--quiet", f"-p={batch.path.parent}", *flags, str(batch.path)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode == 0:
        return ""
    said = done.stdout or f"{batch.path}: clang-tidy ended with status {done.returncode}\n"
    return re.sub(rf"{re.escape(str(batch.path))}:(\d+)", lambda at: batch.places[int(at[1]) - 1], said)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--extra-arg", action="append", default=[], help="for the compiler")
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    folder = args.build.resolve() / "tidy"
    folder.mkdir(exist_ok=True)
    batches = list(batches_of({file.resolve() for file in args.files}, args.build, folder))
    (folder / "compile_commands.json").write_text(json.dumps([batch.entry for batch in batches]))
    flags = [f"--extra-arg={flag}" for flag in args.extra_arg]
    findings = [finding for file in args.files for finding in unused_usings(file)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings += pool.map(lambda batch: findings_in(batch, flags), batches)
    print("".join(findings), end="")
    return 1 if any(findings) else 0


if __name__ == "__main__":
    sys.exit(main())
