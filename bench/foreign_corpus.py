#!/usr/bin/env python3
"""Measure how many of Cranelift's and Alive's rules `tenet prove` decides, from checkouts of theirs.

cranelift PATH    bytecodealliance/wasmtime: the mid-end rules, as they stand
alive PATH        nunoplopes/alive: the InstCombine tests that use no memory
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from alive_rules import MEMORY, RuleReader, UnstatedError, blocks_of

HEADER = 'use "llvm"\ntable alive with poison\n'


def prove(tenet: Path, scratch: Path, arguments: list[str]) -> tuple[list[Any], float]:
    report = scratch / "report.json"
    command = [str(tenet), "prove", *arguments, f"--json={report}"]
    environment = {**os.environ, "XDG_CACHE_HOME": str(scratch)}
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False, env=environment)
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr)
    (scratch / "output.txt").write_text(done.stdout)
    return json.loads(report.read_text())["rules"], time.monotonic() - start


def summarize(rules: list[Any], unstated: dict[str, str], seconds: float) -> None:
    for name, reason in unstated.items():
        print(f"not stated  {name}: {reason}")
    for rule in rules:
        if rule["verdict"] != "proved":
            detail = (rule["reason"] or "").split("\n")[0]
            print(f"{rule['verdict']:10}  {rule['name']}", rule["types"] or "", detail)
    counts = Counter(rule["verdict"] if rule["read"] else "not read" for rule in rules)
    total, decided = len(rules) + len(unstated), counts["proved"] + counts["refuted"]
    print(f"{decided} of {total} decided ({decided / total:.1%}) in {seconds:.0f} s:", dict(counts))


def cranelift(tenet: Path, checkout: Path, scratch: Path, flags: list[str]) -> None:
    arguments = ["--isle", str(checkout / "cranelift/codegen/src"), *flags]
    rules, seconds = prove(tenet, scratch, arguments)
    summarize(rules, {}, seconds)
    print(f"again, with the cache: {prove(tenet, scratch, arguments)[1]:.1f} s")


def alive(tenet: Path, checkout: Path, scratch: Path, flags: list[str]) -> None:
    stated: dict[str, str] = {}
    unstated: dict[str, str] = {}
    for path in sorted(checkout.glob("tests/instcombine/*.opt")):
        for title, lines in blocks_of(path.read_text()):
            name = path.stem + "_" + re.sub(r"\W+", "_", title)
            while name in stated or name in unstated:
                name += "_"
            try:
                if not any(MEMORY.search(line) for line in lines):
                    stated[name] = f"{name} {RuleReader().rule(lines)}\n"
            except UnstatedError as error:
                unstated[name] = str(error)
    if not stated:
        sys.exit(f"{checkout} has no tests/instcombine")
    source = scratch / "alive.rules"
    source.write_text(HEADER + "".join(stated.values()))
    # A glob that matches nothing is noticed only once the file has been read.
    errors = subprocess.run(
        [tenet, "prove", source, "--only=-"], capture_output=True, text=True, check=False
    ).stderr
    names = list(stated)
    for line, message in re.findall(r"alive\.rules:(\d+):\d+: (.*)", errors):
        name = names[int(line) - 1 - HEADER.count("\n")]
        stated.pop(name, None)
        unstated[name] = message
    source.write_text(HEADER + "".join(stated.values()))
    rules, seconds = prove(tenet, scratch, [str(source), *flags])
    summarize(rules, unstated, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("set", choices=["cranelift", "alive"])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--tenet", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="leave the report and the output in this folder")
    options, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        (cranelift if options.set == "cranelift" else alive)(options.tenet, options.checkout, folder, flags)


if __name__ == "__main__":
    main()
