"""Holding a back end against the evaluator on random programs."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from . import _native
from ._native import Options, Tensor

#: Runs the bytes of an ONNX model, and gives its outputs in order or by name.
Backend = Callable[[bytes, dict[str, NDArray[Any]]], Sequence[Any] | Mapping[str, Any]]


@dataclass(frozen=True, repr=False)
class Failure:
    case: int
    message: str
    #: Shrunk, as a .tenet file that holds its inputs.
    reproducer: str
    #: "mismatch", "error", "crash" or "hang".
    kind: str = "mismatch"
    #: The rule, pass or loop action at fault, if that was worked out.
    blame: str = ""
    #: The same for failures that look like one fault. `known_failures` takes it.
    group: str = ""
    #: For a command, the files that show the failure with no need of Tenet.
    bug_report: Mapping[str, bytes] = field(default_factory=dict, hash=False)

    def __repr__(self) -> str:
        return f"case {self.case}: {self.message}"


@dataclass(frozen=True, repr=False)
class FuzzReport:
    """True if some program was judged, and none failed."""

    cases: int
    unsupported: int
    seconds: float
    failures: tuple[Failure, ...]
    #: Cases that had a result of which no element could be judged. They have neither failed nor passed.
    unjudged: int = 0
    unjudged_elements: int = 0
    #: Cases that failed as `known_failures` foresaw.
    known: int = 0

    def __bool__(self) -> bool:
        return not self.failures and self.unsupported + self.unjudged + self.known < self.cases

    def __repr__(self) -> str:
        totals = f"{len(self.failures)} of {self.cases} programs failed, in {self.seconds:.1f} s"
        unsupported = f"; {self.unsupported} were unsupported" if self.unsupported else ""
        unjudged = f"; {self.unjudged} were unjudged" if self.unjudged else ""
        return "\n  ".join([totals + unsupported + unjudged, *map(repr, self.failures)])


def _attempt(backend: Backend, program: _native.Program, inputs: Mapping[str, Tensor]) -> list[Tensor] | str:
    try:
        outputs = backend(program.to_onnx(), {name: x.numpy().copy() for name, x in inputs.items()})
        ordered = [outputs[name] for name in program.outputs] if isinstance(outputs, Mapping) else outputs
        return [_native.tensor(output) for output in ordered] or "it gave no outputs"
    except NotImplementedError:
        return []
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _report_of(found: _native.FuzzReport) -> FuzzReport:
    failures = tuple(
        Failure(one.number, one.message, one.reproducer, one.kind, one.blame, one.group, one.bug_report)
        for one in found.failures
    )
    return FuzzReport(
        found.cases,
        found.declined,
        found.seconds,
        failures,
        found.unjudged,
        found.unjudged_elements,
        found.known,
    )


def fuzz(
    backend: Backend | Options | None = None,
    *,
    seed: int = 0,
    cases: int | None = None,
    seconds: float | None = None,
    most_failures: int = 10,
    devices: int = 1,
    gradients: bool = False,
    shard: tuple[int, int] = (0, 1),
    jobs: int = 0,
    timeout: float = 60,
    command: str = "",
    optimizes: bool = False,
    programs: Literal["control", "models", "primitives"] | None = None,
    operators: Sequence[str] = (),
    skip_operators: Sequence[str] = (),
    types: Sequence[str] = (),
    tolerance: float | None = None,
    known_failures: Sequence[str] = (),
) -> FuzzReport:
    """Fuzzes a function, which raises NotImplementedError to decline a model, or one of Tenet's back ends.

    It stops at whichever limit comes first. With neither `cases` nor `seconds`, it runs 1,000 cases.
    The arguments from `devices` on are not for a function. `command` is tested as by `tenet fuzz --exec`,
    or with `optimizes` as by `--optimizer`. The rest are that command's flags.
    """
    if programs not in (None, "control", "models", "primitives"):
        raise ValueError(f'programs must be "control", "models" or "primitives", not {programs!r}')
    if backend is None:
        backend = Options(math="exact")
    if not isinstance(backend, Options) and not callable(backend):
        raise TypeError(f"fuzz takes a function or Options, not {backend!r}")
    if cases is None:
        cases = 1000 if seconds is None else 2**62
    subject = backend if isinstance(backend, Options) else functools.partial(_attempt, backend)
    return _report_of(
        _native.fuzz(
            subject,
            seed,
            cases,
            seconds,
            most_failures,
            devices,
            gradients,
            shard,
            jobs,
            timeout,
            command,
            None if programs is None else _native.Programs[programs],
            optimizes,
            list(operators),
            list(skip_operators),
            list(types),
            tolerance,
            list(known_failures),
        )
    )


def replay(path: str | os.PathLike[str], options: Options | None = None) -> FuzzReport:
    """Runs a reproducer as one case. The settings that it records replace those in `options`."""
    return _report_of(_native.replay(path, options or Options(math="exact")))
