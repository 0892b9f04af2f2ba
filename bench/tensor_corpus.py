#!/usr/bin/env python3
"""Measure how many of other tensor compilers' rules can be written, and how many `tenet prove` decides.

Each file of tensor_corpus/ restates one set. Rows whose names agree up to `__` are one rule of the source,
which gets the worst of their verdicts. Comments say what to expect:

  # mutant: OLD -> NEW    after a true row: it is false once its last OLD is replaced by NEW
  # false: WHY            after a row that is false as its source states it
  # unwritten NAME: WHY   a rule of the source that has no row

The status is 1 if a verdict is wrong.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

SIZES = {"taso": 120, "tensorright": 118, "onnxscript": 53}
VERDICTS = ["proved", "bounded", "unknown", "vacuous", "refuted"]
COLUMNS = ["Set", "Rules", "Written", "Decided", "False", "True", "Proved", "Bounded", "Mutants refuted"]


@dataclass
class Row:
    table: str  # the line
    name: str
    text: str  # from the types on
    is_true: bool
    is_mutant: bool = False
    verdict: str = "unknown"

    def source(self) -> str:
        return f"{self.table}\n{self.name}{'__mutant' if self.is_mutant else ''}{self.text}\n"

    def is_wrong(self) -> bool:
        return self.verdict in (("refuted", "vacuous") if self.is_true else ("proved", "bounded", "vacuous"))


def read_rows(text: str) -> Iterator[Row]:
    table = ""
    for name, rest in re.findall(r"^(\w+)(.*(?:\n .*)*)", text, re.MULTILINE):
        if name == "table":
            table = name + rest
            continue
        body = re.sub(r"\s+", " ", re.sub("#.*", "", rest))
        yield Row(table, name, body, is_true="# false: " not in rest)
        if "# false: " in rest:
            continue
        edit = re.search(r"# mutant: (.*) -> (.*)", rest)
        if edit is None or edit[1] not in body:
            sys.exit(f"{name} needs a mutant that replaces some of its text")
        yield Row(table, name, edit[2].join(body.rsplit(edit[1], 1)), is_true=False, is_mutant=True)


def judge(rows: list[Row], args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder:
        source, report = args.keep or Path(folder, "corpus.rules"), Path(folder, "report.json")
        source.write_text("".join(row.source() for row in rows))
        command = [args.tenet, "prove", source, "--no-cache", "--no-lint", "--json", report]
        command += ["--timeout", args.timeout, "--jobs", args.jobs]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        if not report.exists():
            sys.exit(finished.stderr)
        for row, entry in zip(rows, json.loads(report.read_text())["rules"], strict=True):
            row.verdict = entry["verdict"]


def by_rule(rows: list[Row]) -> list[list[Row]]:
    rules: dict[str, list[Row]] = {}
    for row in rows:
        rules.setdefault(row.name.partition("__")[0], []).append(row)
    return list(rules.values())


def summary(name: str, rows: list[Row], unwritten: int) -> list[object]:
    """The set's line of the table."""
    rules = by_rule([row for row in rows if not row.is_mutant])
    if len(rules) + unwritten != SIZES[name]:
        sys.exit(f"{name} has {SIZES[name]} rules, but its file accounts for {len(rules) + unwritten}")
    worst = [max((row.verdict for row in rule), key=VERDICTS.index) for rule in rules]
    proved, bounded, refuted = (worst.count(verdict) for verdict in ("proved", "bounded", "refuted"))
    true = sum(all(row.is_true for row in rule) for rule in rules)
    mutants = by_rule([row for row in rows if row.is_mutant])
    killed = sum(all(row.verdict == "refuted" for row in rule) for rule in mutants)
    decided = proved + bounded + refuted
    return [
        name,
        SIZES[name],
        len(rules),
        f"{decided} ({decided / SIZES[name]:.0%})",
        len(rules) - true,
        true,
        f"{proved} ({proved / true:.0%})",
        bounded,
        f"{killed} of {len(mutants)}",
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tenet", type=Path, required=True, help="the tenet binary")
    parser.add_argument("--set", choices=SIZES, action="append", help="only this set")
    parser.add_argument("--timeout", default="12", help="seconds for one rule")
    parser.add_argument("--jobs", default="0", help="threads")
    parser.add_argument("--keep", type=Path, help="write the rules and their mutants to this file too")
    args = parser.parse_args()

    texts = {
        name: (Path(__file__).with_suffix("") / f"{name}.rules").read_text() for name in args.set or SIZES
    }
    sets = {name: list(read_rows(text)) for name, text in texts.items()}
    rows = [row for one in sets.values() for row in one]
    start = time.monotonic()
    judge(rows, args)

    lines: list[list[object]] = [[*COLUMNS], ["---"] * len(COLUMNS)]
    for name, text in texts.items():
        unwritten = re.findall(r"^# unwritten (.*)", text, re.MULTILINE)
        for reason in unwritten:
            print(f"unwritten: {name}.{reason}")
        for row in sets[name]:
            if row.verdict != ("proved" if row.is_true else "refuted"):
                verdict = f"wrongly {row.verdict}" if row.is_wrong() else row.verdict
                print(f"{verdict}: {'the mutant of ' if row.is_mutant else ''}{name}.{row.name}")
        lines.append(summary(name, sets[name], len(unwritten)))
    for line in lines:
        print(f"| {' | '.join(map(str, line))} |")
    print(f"{len(rows)} rows and mutants in {time.monotonic() - start:.0f} s")
    return 1 if any(row.is_wrong() for row in rows) else 0


if __name__ == "__main__":
    sys.exit(main())
