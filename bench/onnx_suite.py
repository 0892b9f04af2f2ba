"""Runs the onnx package's own test cases through `tenet run`, and writes the table of supported operators."""

import argparse
import collections
import concurrent.futures
import dataclasses
import itertools
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

DATA = Path(onnx.__path__[0]) / "backend" / "test" / "data"
TABLE = Path(__file__).parent.parent / "docs" / "onnx-operators.md"
SUITES = ("node", "pytorch-converted", "pytorch-operator", "light")
NEWEST = "newest-node"
PLAIN_TYPES = {helper.np_dtype_to_tensor_dtype(np.dtype(code)) for code in "?bhiqBHIQefd"}
LEAST_PASSES = {"node": 1420, NEWEST: 1850}
REFUSAL = re.compile(r"does not support|is not supported")
RANDOM = "the output is random"
# Cases that run, and whose recorded outputs Tenet cannot give.
CANNOT_MATCH = {
    r"test_dft_inverse(_opset19)?": "where the exact result is 0, the recorded one is an FFT's rounding "
    "error of 1.9e-7, above the tolerance of 1e-7",
    r"node/test_maxunpool_export_with_output_shape": "in `onnx` 1.22 the recorded output counts the indices "
    "in a smaller shape than `output_shape`, so it does not undo a MaxPool",
    r"node/test_resize_downsample_scales_(linear|cubic)_align_corners": "in `onnx` 1.22 the recorded output "
    "does not align the last corner, as the specification's formula does",
    r"test_logsoftmax_small_log_probability_.*_expanded(_ver18)?": "the expanded model rounds a sum to 1 "
    "and takes its logarithm, which the recorded output does not",
    r"test_geglu_tanh_expanded": "in f32, the expanded model's 1 + tanh keeps too few digits of one element",
    r"test_attention_4d_causal_fp16(_expanded)?": "the recorded softmax rounds to f16 at each step, which "
    "moves two elements just past the tolerance",
    f"{NEWEST}/test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": "in "
    "`onnx` 1.24 the recorded average counts places past the padding, unlike 1.22 and ONNX Runtime",
    r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?": RANDOM,
}


@dataclasses.dataclass
class Case:
    suite: str
    name: str
    path: Path
    model: onnx.ModelProto

    @property
    def excuse(self) -> str:
        path = f"{self.suite}/{self.name}"
        return next((why for names, why in CANNOT_MATCH.items() if re.search(f"(^|/)({names})$", path)), "")


@dataclasses.dataclass
class Outcome:
    case: Case
    verdict: str  # passed, refused, unmatched or failed
    detail: str = ""


def cases_of(suite: str, folder: Path) -> Iterator[Case]:
    """Those that take and give only tensors of plain NumPy types."""
    paths = folder.glob("*.onnx" if suite == "light" else "*/model.onnx")
    for path in sorted(paths):
        model = onnx.load(path)
        if all(
            value.type.tensor_type.elem_type in PLAIN_TYPES
            for value in [*model.graph.input, *model.graph.output]
        ):
            yield Case(suite, path.stem if suite == "light" else path.parent.name, path, model)


def newest_cases(package: Path, folder: Path) -> Iterator[Case]:
    """The node cases of the onnx package that lies in `package`, which makes them when it is asked."""
    if not (package / "onnx").is_dir():
        sys.exit(f"{package} holds no onnx package")
    writer = Path(__file__).with_name("write_onnx_cases.py")
    subprocess.run(
        [sys.executable, writer, folder], env=os.environ | {"PYTHONPATH": str(package)}, check=True
    )
    return cases_of(NEWEST, folder)


def files_of(case: Case, scratch: Path) -> tuple[dict[str, Path], list[Path]]:
    """The inputs by name, and the expected outputs."""
    stored = {tensor.name for tensor in case.model.graph.initializer}
    inputs = [value for value in case.model.graph.input if value.name not in stored]
    outputs = range(len(case.model.graph.output))
    if case.suite != "light":
        folder = case.path.parent / "test_data_set_0"
        return {value.name: folder / f"input_{i}.pb" for i, value in enumerate(inputs)}, [
            folder / f"output_{i}.pb" for i in outputs
        ]
    # The package's runner makes these inputs itself, as a ramp from 0 to 1.
    files = {}
    for i, value in enumerate(inputs):
        shape = [axis.dim_value or 1 for axis in value.type.tensor_type.shape.dim]
        count = int(np.prod(shape))
        files[value.name] = scratch / f"ramp_{i}.npy"
        np.save(files[value.name], (np.arange(count).reshape(shape) / count).astype(np.float32))
    return files, [case.path.with_name(f"{case.name}_output_{i}.pb") for i in outputs]


def tolerances(case: Case) -> dict[str, float]:
    """The package's own, which a case may state for itself."""
    stated = (
        DATA / "real" / case.name.replace("light", "test") / "data.json"
        if case.suite == "light"
        else case.path.with_name("data.json")
    )
    given = json.loads(stated.read_text()) if stated.exists() else {}
    return {"rtol": given.get("rtol", 1e-3), "atol": given.get("atol", 1e-7)}


def difference(actual: np.ndarray, expected: np.ndarray, case: Case) -> str:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"{actual.dtype}{list(actual.shape)}, not {expected.dtype}{list(expected.shape)}"
    is_float = expected.dtype.kind == "f"
    close = (
        np.isclose(actual, expected, equal_nan=True, **tolerances(case)) if is_float else actual == expected
    )
    if close.all():
        return ""
    at = tuple(int(i) for i in np.argwhere(~close)[0])
    return f"{(~close).sum()} of {close.size} differ: at {at}, {actual[at]} and not {expected[at]}"


def run_case(case: Case, command: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        inputs, expected = files_of(case, scratch)
        flags = [f"--input={name}={path}" for name, path in inputs.items()]
        flags += [f"--output-dir={scratch}", f"--json={scratch / 'report.json'}"]
        environment = os.environ | {"XDG_CACHE_HOME": str(scratch / "cache")}
        done = subprocess.run(
            [*command, str(case.path), *flags], capture_output=True, text=True, env=environment, check=False
        )
        if done.returncode != 0:
            is_refusal = done.returncode == 2 and REFUSAL.search(done.stderr)
            return Outcome(
                case,
                "refused" if is_refusal else "failed",
                f"status {done.returncode}: {done.stderr.strip()}",
            )
        outputs = json.loads((scratch / "report.json").read_text())["outputs"]
        for output, path in zip(outputs, expected, strict=True):
            wanted = numpy_helper.to_array(onnx.load_tensor(str(path)))
            if problem := difference(np.load(scratch / output["file"]), wanted, case):
                return Outcome(
                    case,
                    "unmatched" if case.excuse else "failed",
                    f"{output['name']}: {problem}",
                )
    # A few random values match the recorded ones on some runs, by chance.
    return Outcome(case, "unmatched" if case.excuse == RANDOM else "passed")


def operators_in(graph: onnx.GraphProto) -> set[str]:
    names = {f"{node.domain}.{node.op_type}".lstrip(".") for node in graph.node}
    subgraphs = (
        attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g")
    )
    return names.union(*map(operators_in, subgraphs))


def table(outcomes: list[Outcome]) -> str:
    lines = [
        "# ONNX operators",
        "",
        "Written by `./run onnx-suite --write-table`, from the test cases of two `onnx` packages that",
        "take and give only tensors of plain NumPy types. [onnx.md](onnx.md) has the method.",
        "",
        "| Suite | Cases | Passed | Refused | Cannot match |",
        "|---|---|---|---|---|",
    ]
    for suite in (NEWEST, *SUITES):
        verdicts = collections.Counter(outcome.verdict for outcome in outcomes if outcome.case.suite == suite)
        counts = [verdicts.total(), verdicts["passed"], verdicts["refused"], verdicts["unmatched"]]
        lines.append(f"| {suite} | {' | '.join(map(str, counts))} |")
    passes = collections.Counter(
        name
        for outcome in outcomes
        if outcome.verdict == "passed"
        for name in operators_in(outcome.case.model.graph)
    )
    lines += ["", "## Supported", "", "Each operator, with the number of passing cases that use it.", ""]
    for _, names in itertools.groupby(sorted(passes), key=lambda name: name[0]):
        lines.append("- " + ", ".join(f"{name} {passes[name]}" for name in names))
    reasons = collections.defaultdict(set)
    for outcome in outcomes:
        if outcome.verdict == "unmatched":
            reasons[f"Cannot match: {outcome.case.excuse}"].add(outcome.case.name)
        elif outcome.verdict == "refused":
            listed = re.findall(r"^  (.*?), in ", outcome.detail, re.MULTILINE) or [
                outcome.detail.rsplit(": ", 1)[-1]
            ]
            reasons["Refused: " + "; ".join(listed)].add(outcome.case.name)
    lines += ["", "## The rest", "", "| Why | Cases |", "|---|---|"]
    lines += [
        f"| {reason} | {', '.join(name.removeprefix('test_') for name in sorted(names))} |"
        for reason, names in sorted(reasons.items())
    ]
    return "\n".join(lines) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenet", required=True)
    parser.add_argument("--backend", default="llvm")
    parser.add_argument("--only", default="", help="run only the cases whose suite/name matches this pattern")
    parser.add_argument("--newest", type=Path, help="a folder with a later onnx package, whose cases run too")
    parser.add_argument("--write-table", action="store_true", help="otherwise a whole run checks it")
    options = parser.parse_args()
    is_whole = options.newest and options.backend != "eval" and not options.only
    if options.write_table and not is_whole:
        parser.error("--write-table needs a whole run: with --newest, without --only, and not on eval")

    # The light models are whole networks, which take the evaluator minutes.
    suites = SUITES[:-1] if options.backend == "eval" else SUITES
    command = [options.tenet, "run", f"--backend={options.backend}"]
    with (
        tempfile.TemporaryDirectory() as scratch,
        concurrent.futures.ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        cases = [case for suite in suites for case in cases_of(suite, DATA / suite)]
        if options.newest:
            cases += newest_cases(options.newest, Path(scratch))
        cases = [case for case in cases if re.search(options.only, f"{case.suite}/{case.name}")]
        outcomes = list(pool.map(lambda case: run_case(case, command), cases))

    problems = [
        f"{each.case.name}: {each.detail}"
        for each in outcomes
        if each.verdict == "failed" or (each.verdict == "refused" and each.case.suite not in LEAST_PASSES)
    ]
    problems += [
        f"{each.case.name} passes, and is listed as one that cannot"
        for each in outcomes
        if each.verdict == "passed" and each.case.excuse
    ]
    counts = collections.Counter((each.case.suite, each.verdict) for each in outcomes)
    needed = {each.suite: LEAST_PASSES.get(each.suite, 0) for each in cases if not options.only}
    if not cases or any(counts[suite, "passed"] < least for suite, least in needed.items()):
        problems.append("too few cases passed")
    if options.write_table:
        TABLE.write_text(table(outcomes))
    elif is_whole and TABLE.read_text() != table(outcomes):
        problems.append(f"{TABLE} is out of date")
    print(
        *(f"{suite}: {count} {verdict}" for (suite, verdict), count in sorted(counts.items())),
        *problems,
        sep="\n",
    )
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
