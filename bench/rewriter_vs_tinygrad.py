#!/usr/bin/env python3
"""Simplify the same index expressions with Tenet and with tinygrad, and compare CPU time and result size.

The two take turns, and each time is the least over the rounds. The status is 1 if a result has a wrong value.
"""

import argparse
import gc
import json
import operator
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from tinygrad.uop import Ops
from tinygrad.uop.divandmod import fold_divmod_general
from tinygrad.uop.ops import UOp, UOpMetaClass

# Nodes with sources first and the root last: ["const", value], ["var", name, least, most], or an op and the
# positions of its sources.
Expression = list[list[Any]]

SAMPLES = 50
LEAVES = ("const", "var")
DIVISIONS = ("floordiv", "floormod")
# These work on Python's integers and on tinygrad's nodes alike.
OPERATORS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "mul": operator.mul,
    "floordiv": operator.floordiv,
    "floormod": operator.mod,
    "lt": operator.lt,
    "bitand": operator.and_,
}
MEANINGS: dict[str, Callable[..., Any]] = OPERATORS | {
    "le": operator.le,
    "eq": operator.eq,
    "ne": operator.ne,
    "bitor": operator.or_,
    "bitnot": operator.not_,
    "max": max,
    "min": min,
    "where": lambda condition, a, b: a if condition else b,
}
RENAMED = {"cmplt": "lt", "cmpne": "ne", "cmpeq": "eq", "and": "bitand", "or": "bitor"}


@dataclass
class Case:
    source: Expression
    ours: Expression


def to_tinygrad(expression: Expression) -> Any:
    nodes: list[Any] = []
    for op, *fields in expression:
        if op == "const":
            nodes.append(UOp.const(fields[0]))
        elif op == "var":
            nodes.append(UOp.variable(*fields, param=True))
        else:
            nodes.append((UOp.where if op == "where" else OPERATORS[op])(*(nodes[i] for i in fields)))
    return nodes[-1]


def from_tinygrad(root: Any) -> Expression:
    expression: Expression = []
    positions: dict[Any, int] = {}

    def position_of(node: Any) -> int:
        if node not in positions:
            name = node.op.name.lower()
            if node.op is Ops.CONST:
                expression.append(["const", int(node.val)])
            elif node.op is Ops.PARAM:
                expression.append(["var", node.arg.name, *node.arg.vmin_vmax])
            else:
                expression.append([RENAMED.get(name, name), *map(position_of, node.src)])
            positions[node] = len(expression) - 1
        return positions[node]

    position_of(root)
    return expression


def value_of(expression: Expression, point: dict[str, int]) -> int:
    values: list[int] = []
    for op, *fields in expression:
        if op in LEAVES:
            values.append(point[fields[0]] if op == "var" else fields[0])
        else:
            values.append(MEANINGS[op](*(values[i] for i in fields)))
    return values[-1]


def agree(source: Expression, result: Expression) -> bool:
    dice = random.Random(0)
    variables = [node[1:] for node in source if node[0] == "var"]
    for _ in range(SAMPLES):
        point = {
            name: dice.choice([lo, hi, *dice.choices(range(lo, hi + 1), k=4)]) for name, lo, hi in variables
        }
        if value_of(source, point) != value_of(result, point):
            return False
    return True


def size_of(expression: Expression) -> int:
    """The number of distinct operations."""
    return sum(node[0] not in LEAVES for node in expression)


def divisions_in(expressions: list[Expression]) -> int:
    return sum(node[0] in DIVISIONS for expression in expressions for node in expression)


def forget() -> int:
    """Drop tinygrad's memoised results, but not its compiled patterns. Gives the number of nodes left."""
    fold_divmod_general.cache_clear()
    gc.collect()
    return len(UOpMetaClass.ucache)


def run_tinygrad(cases: list[Case]) -> tuple[float, list[Expression]]:
    """CPU seconds in `simplify` alone, and the results."""
    roots = [to_tinygrad(case.source) for case in cases]
    gc.disable()  # so that it does not pay for scanning this script's data
    start = time.process_time()
    results = [root.simplify() for root in roots]
    seconds = time.process_time() - start
    gc.enable()
    return seconds, [from_tinygrad(result) for result in results]


def run_tenet(command: list[str], workload: str) -> float:
    options = [
        f"--benchmark_filter=^simplify/{workload}$",
        "--benchmark_min_time=0.1s",
        "--benchmark_format=json",
    ]
    output = subprocess.run(command + options, check=True, stdout=subprocess.PIPE).stdout
    return float(json.loads(output)["benchmarks"][0]["cpu_time"]) * 1e-6


def read_workloads(command: list[str]) -> dict[str, list[Case]]:
    workloads: dict[str, list[Case]] = defaultdict(list)
    with tempfile.NamedTemporaryFile("r") as file:
        subprocess.run([*command, f"--export={file.name}"], check=True)
        for name, source, result in map(json.loads, file):
            workloads[name].append(Case(source, result))
    return workloads


def print_row(
    name: str, cases: list[Case], theirs: list[Expression], our_time: float, their_time: float
) -> None:
    ours = [case.ours for case in cases]
    excess = [size_of(a) - size_of(b) for a, b in zip(ours, theirs, strict=True)]
    cells = [
        name,
        sum(size_of(case.source) for case in cases),
        f"{our_time * 1e3:.2f}",
        f"{their_time * 1e3:.0f}",
        f"{their_time / our_time:.0f}",
        f"{sum(map(size_of, ours))} / {sum(map(size_of, theirs))}",
        f"{divisions_in(ours)} / {divisions_in(theirs)}",
        f"{sum(e < 0 for e in excess)} / {excess.count(0)} / {sum(e > 0 for e in excess)}",
    ]
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bench", type=Path, required=True, help="the rewriter_bench binary")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=50, help="expressions in each workload")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    if min(args.count, args.rounds) < 1 or args.seed < 0:
        parser.error("--count and --rounds must be at least 1, and --seed at least 0")
    return args


def main() -> int:
    args = parse_arguments()
    command = [str(args.bench), f"--seed={args.seed}", f"--count={args.count}"]
    workloads = read_workloads(command)
    print(f"Tenet / tinygrad {version('tinygrad')}, seed {args.seed}, {args.count} expressions in each row\n")
    print(
        "| Workload | Input ops | Tenet, ms | tinygrad, ms | Ratio | Result ops | Of which `//`, `%` ", end=""
    )
    print("| Smaller / equal / larger |\n" + "|---" * 8 + "|")

    all_cases: list[Case] = []
    all_theirs: list[Expression] = []
    our_total = their_total = 0.0
    wrong = 0
    for name, cases in workloads.items():
        _, theirs = run_tinygrad(cases)  # untimed: it compiles each pattern on first use
        nodes_at_rest = forget()
        our_time = their_time = float("inf")
        for _ in range(args.rounds):
            our_time = min(our_time, run_tenet(command, name))
            their_time = min(their_time, run_tinygrad(cases)[0])
            if forget() > nodes_at_rest:
                sys.exit("error: tinygrad kept nodes from one round to the next")
        print_row(name, cases, theirs, our_time, their_time)
        for number, (case, their_result) in enumerate(zip(cases, theirs, strict=True)):
            for who, result in (("Tenet", case.ours), ("tinygrad", their_result)):
                if not agree(case.source, result):
                    print(f"error: {who} changed the value of expression {number} of {name}", file=sys.stderr)
                    wrong += 1
        all_cases += cases
        all_theirs += theirs
        our_total += our_time
        their_total += their_time
    print_row("all", all_cases, all_theirs, our_total, their_total)
    results = 2 * len(all_cases)
    print(f"\n{results - wrong} of {results} results agree with their input at {SAMPLES} points.")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
