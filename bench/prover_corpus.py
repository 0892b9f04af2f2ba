#!/usr/bin/env python3
"""Measure how many integer rules `tenet prove` decides with no hints.

The rules are those of prover_corpus.txt, each under several meanings of division, and mutants of them.
All are on `index`; those under the two plain meanings are also on `i32`, where overflow makes most false.
Python checks every verdict apart from Tenet: it replays each counterexample, and tests each proved rule.
The status is 1 if a verdict is wrong, or fewer than 99% are decided.
"""

import argparse
import ast
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType

GOAL = 0.99
TESTS_PER_RULE = 2000
TEST_VALUES = [*range(-4, 9), *range(1, 5), -(2**31), 2**31 - 1]

# How each meaning spells a quotient and a remainder of a by b.
MEANINGS = {
    "floor": ("{a} // {b}", "{a} % {b}"),
    "trunc": ("truncdiv({a}, {b})", "truncmod({a}, {b})"),
    "euclid_abs": (
        "where({b} < 0, -({a} // abs({b})), {a} // abs({b}))",
        "where({b} == 0, 0, {a} % abs({b}))",
    ),
    "euclid_fixup": (
        "{a} // {b} + where({b} < 0 and {a} % {b} != 0, 1, 0)",
        "{a} % {b} + where({a} % {b} < 0 and {b} < 0, -{b}, 0)",
    ),
}


def floor_quotient(a: int, b: int) -> int:
    return a // b if b else 0


def truncated_quotient(a: int, b: int) -> int:
    return floor_quotient(abs(a), abs(b)) * (-1 if (a < 0) != (b < 0) else 1)


FUNCTIONS: dict[str, Callable[..., int]] = {
    "floordiv": floor_quotient,
    "floormod": lambda a, b: a - b * floor_quotient(a, b),
    "truncdiv": truncated_quotient,
    "truncmod": lambda a, b: a - b * truncated_quotient(a, b),
    "where": lambda p, a, b: a if p else b,
    "wrap": lambda a: (a + 2**31) % 2**32 - 2**31,
}


def parse(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


class Respell(ast.NodeTransformer):
    """Replaces some binary operators by templates over their operands."""

    def __init__(self, templates: dict[type[ast.operator], str]) -> None:
        self.templates = templates

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if type(node.op) not in self.templates:
            return node
        a, b = (f"({ast.unparse(side)})" for side in (node.left, node.right))
        return parse(self.templates[type(node.op)].format(a=a, b=b))


class Wrap(ast.NodeTransformer):
    """Makes every step wrap to 32 bits."""

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Call):
            return ast.Call(ast.Name("wrap"), [node], [])
        return node


@dataclass
class Rule:
    name: str
    parts: list[ast.expr]  # the pattern, the result, then the clauses
    dtype: str = "index"

    def respelt(self, templates: dict[type[ast.operator], str], suffix: str = "") -> "Rule":
        return Rule(self.name + suffix, [Respell(templates).visit(deepcopy(part)) for part in self.parts])

    def body(self) -> str:
        pattern, result, *guard = (ast.unparse(part) for part in self.parts)
        text = f"{pattern}  =>  {result}" + (f"  if {', '.join(guard)}" if guard else "")
        return text.replace("True", "true").replace("False", "false")

    def variables(self) -> list[str]:
        names = {node.id for part in self.parts for node in ast.walk(part) if isinstance(node, ast.Name)}
        return sorted(names - {*FUNCTIONS, "min", "max", "abs"})

    @cached_property
    def failure(self) -> CodeType:
        total = self.respelt({ast.FloorDiv: "floordiv({a}, {b})", ast.Mod: "floormod({a}, {b})"})
        parts = total.parts if self.dtype == "index" else map(Wrap().visit, total.parts)
        pattern, result, *guard = (f"({ast.unparse(part)})" for part in parts)
        return compile(" and ".join([*guard, f"{pattern} != {result}"]), self.name, "eval")

    def fails_at(self, values: dict[str, int]) -> bool:
        return bool(eval(self.failure, FUNCTIONS, values))


def read_identities() -> Iterator[Rule]:
    for line in Path(__file__).with_suffix(".txt").read_text().splitlines():
        if line and not line.startswith("#"):
            name, text = line.split(":")
            sides, _, guard = text.partition("  if ")
            clauses = guard.split(", ") if guard else []
            rule = Rule(name, [parse(part.strip()) for part in [*sides.split("=>"), *clauses]])
            yield rule.respelt({ast.BitOr: "{b} % {a} == 0"})


def mutant_of(rule: Rule, draw: random.Random) -> Rule:
    """Drops a clause, or moves one operand of the result or the guard by one."""
    parts = deepcopy(rule.parts)
    sites = [
        node for part in parts[1:] for node in ast.walk(part) if isinstance(node, ast.BinOp | ast.Compare)
    ]
    if len(parts) > 2 and (not sites or draw.random() < 0.5):
        del parts[draw.randrange(2, len(parts))]
    elif sites:
        site = draw.choice(sites)
        site.left = ast.BinOp(site.left, draw.choice([ast.Add(), ast.Sub()]), ast.Constant(1))
    return Rule(rule.name + "_mutant", parts)


def make_corpus(seed: int) -> list[Rule]:
    draw = random.Random(seed)
    rules: dict[str, Rule] = {}
    for identity in read_identities():
        mutated = draw.choice(list(MEANINGS))
        for meaning, (quotient, remainder) in MEANINGS.items():
            for rule in [identity, mutant_of(identity, draw)] if meaning == mutated else [identity]:
                spelt = rule.respelt({ast.Div: quotient, ast.Mod: remainder}, f"_{meaning}")
                rules.setdefault(spelt.body(), spelt)
    plain = [rule for rule in rules.values() if rule.name.endswith(("_floor", "_trunc"))]
    return [*rules.values(), *(Rule(f"{rule.name}_i32", rule.parts, "i32") for rule in plain)]


def is_contradicted(rule: Rule, verdict: str, example: dict[str, str], draw: random.Random) -> bool:
    if verdict == "refuted":
        return not rule.fails_at({name: json.loads(value) for name, value in example.items()})
    names = rule.variables()
    trials = ({name: draw.choice(TEST_VALUES) for name in names} for _ in range(TESTS_PER_RULE))
    return verdict != "unknown" and any(map(rule.fails_at, trials))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenet", type=Path, required=True, help="the tenet binary")
    parser.add_argument("--seed", type=int, default=0, help="which mutants to make")
    parser.add_argument("--keep", type=Path, help="write the rules to this file too")
    args = parser.parse_args()

    rules = make_corpus(args.seed)
    text = "table corpus\n" + "".join(f"{rule.name} for {rule.dtype}: {rule.body()}\n" for rule in rules)
    with tempfile.TemporaryDirectory() as folder:
        source, report = args.keep or Path(folder, "corpus.rules"), Path(folder, "report.json")
        source.write_text(text)
        start = time.monotonic()
        command = [args.tenet, "prove", source, "--no-cache", "--no-lint", "--json", report]
        finished = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.monotonic() - start
        if not report.exists():
            sys.exit(finished.stderr)
        entries = json.loads(report.read_text())["rules"]

    draw = random.Random(args.seed)
    wrong = 0
    for rule, entry in zip(rules, entries, strict=True):
        if is_contradicted(rule, entry["verdict"], (entry["counterexample"] or {}).get("values", {}), draw):
            wrong += 1
            print(f"wrongly {entry['verdict']}: {rule.name}: {rule.body()}")
        elif entry["verdict"] == "unknown":
            print(f"unknown: {rule.name}: {rule.body()}")
    counts = Counter(entry["verdict"] for entry in entries)
    decided = 1 - counts["unknown"] / len(rules)
    summary = ", ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
    print(f"{len(rules)} rules in {seconds:.0f} s: {summary}; {decided:.1%} decided, {wrong} wrongly")
    return 0 if wrong == 0 and decided >= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
