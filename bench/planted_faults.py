"""Plants each fault of planted_faults.toml in a scratch build, and checks that the fuzzer names it.

One patched file is compiled, and linked ahead of the build's libraries. The checkout is only read.
"""

import argparse
import fnmatch
import json
import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SECONDS = 60
MOST_OPS = 8


@dataclass(frozen=True)
class Fault:
    name: str
    file: str
    old: str
    new: str
    blame: str
    backend: str = "llvm"

    def patched(self) -> str:
        text = (ROOT / self.file).read_text()
        if text.count(self.old) != 1:
            sys.exit(
                f"error: {self.name}: {self.file} has {self.old!r} {text.count(self.old)} times, not once"
            )
        return text.replace(self.old, self.new)


class Build:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        entries = json.loads((folder / "compile_commands.json").read_text())
        self.commands = {Path(entry["file"]): shlex.split(entry["command"]) for entry in entries}
        last = subprocess.check_output(["ninja", "-t", "commands", "-s", "bin/tenet"], cwd=folder, text=True)
        self.link = [word for word in shlex.split(last.split("&&")[1]) if "--dependency-file" not in word]

    def with_fault(self, fault: Fault, scratch: Path) -> Path:
        original, text = ROOT / fault.file, fault.patched()
        if original.suffix == ".rules":
            embedding = self.folder / "rules" / "rule_table_files.cpp"
            original, text = embedding, embedding.read_text().replace(original.read_text(), text)
        source, patch, binary = scratch / "patched.cpp", scratch / "patched.o", scratch / "tenet"
        if original not in self.commands:
            # Its whole batch is compiled, or the linker would take the library's copy for the other files.
            include = f'#include "{fault.file}"'
            original = next(file for file in self.commands if include in file.read_text())
            text = original.read_text().replace(include, text)
        source.write_text(text)
        flags = self.commands[original][: self.commands[original].index("-o")]
        subprocess.run([*flags, "-O0", "-w", "-c", source, "-o", patch], cwd=self.folder, check=True)
        link = list(self.link)
        output = link.index("-o")
        link[output : output + 2] = [str(patch), "-o", str(binary)]
        subprocess.run(link, cwd=self.folder, check=True)
        return binary


def is_named(fault: Fault, build: Build, seed: int) -> bool:
    """Prints what an ordinary campaign makes of the fault."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "report.json"
        command = [str(build.with_fault(fault, Path(scratch))), "fuzz", "--backend", fault.backend]
        command += ["--simulate"] if fault.backend in ("cuda", "ptx") else []
        command += [
            "--seed",
            str(seed),
            "--seconds",
            str(SECONDS),
            "--max-failures",
            "1",
            "--json",
            str(path),
        ]
        environment = {**os.environ, "LD_LIBRARY_PATH": str(build.folder / "lib")}  # for the simulator
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False, env=environment)
        report = json.loads(path.read_text())
    line = f"{fault.name:<34} {report['seconds']:5.1f} s {report['cases']:5} cases"
    if not report["failures"]:
        print(f"{line}  NOT FOUND", flush=True)
        return False
    # Two workers may each find one before the campaign stops. All must be right.
    failures = report["failures"]
    ops = max(failure["ops"] for failure in failures)
    blames = sorted({str(failure["blame"]) for failure in failures})
    holds = report["seconds"] <= SECONDS and ops <= MOST_OPS and blames == [fault.blame]
    verdict = "" if holds else f"  FAILED: wanted {fault.blame}, in {SECONDS} s and {MOST_OPS} ops"
    print(f"{line} {ops:3} ops  {failures[0]['kind']} in {', '.join(blames)}{verdict}", flush=True)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", default=["*"], help="globs for the faults' names")
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--dry-run", action="store_true", help="only check that each patch still applies")
    options = parser.parse_args()
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    faults = [Fault(name, **fields) for name, fields in table.items()]
    faults = [fault for fault in faults if any(fnmatch.fnmatch(fault.name, glob) for glob in options.only)]
    if not faults:
        parser.error("no fault has such a name")
    for fault in faults:
        fault.patched()
    if options.dry_run:
        return 0
    build = Build(options.build)
    named = sum(is_named(fault, build, options.seed) for fault in faults)
    print(f"{named} of {len(faults)} faults were found, shrunk and blamed rightly")
    return 0 if named == len(faults) else 1


if __name__ == "__main__":
    sys.exit(main())
