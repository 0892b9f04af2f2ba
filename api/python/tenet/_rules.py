"""Proving rules, mending them, and rewriting with them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._verdict import Verdict

#: The text of a .rules file, which is any string that holds `=>`, or else its path.
RuleSource = str | os.PathLike[str]


@dataclass(frozen=True, repr=False)
class Proof:
    """True if the rule is proved or bounded. It prints as the command's output does."""

    rule: str
    verdict: Verdict
    #: Of a refuted rule: the value of each variable, in the rule language.
    counterexample: dict[str, str]
    text: str
    #: The verdict in full, as in "proved at any rank over the reals".
    scope: str = field(default="", kw_only=True)
    #: That it may not terminate, or never fires.
    warnings: tuple[str, ...] = field(default=(), kw_only=True)

    def __bool__(self) -> bool:
        return self.verdict in (Verdict.PROVED, Verdict.BOUNDED)

    def __repr__(self) -> str:
        return self.text.rstrip()


@dataclass(frozen=True, repr=False)
class Inference(Proof):
    """Of a refuted rule: a guard under which it is proved, and licences that would do in its place."""

    guard: str | None
    licences: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Rewrite:
    rule: str
    before: str
    after: str

    def __repr__(self) -> str:
        return f"{self.rule}: {self.before}  =>  {self.after}"


@dataclass(frozen=True, repr=False)
class Simplified:
    result: str
    steps: tuple[Rewrite, ...]
    profile: tuple[_native.RuleProfile, ...] = ()

    def __repr__(self) -> str:
        return self.result


def _fields_of(proof: _native.Proof) -> dict[str, Any]:
    fields = {name: getattr(proof, name) for name in ("rule", "verdict", "counterexample", "text", "scope")}
    return {**fields, "warnings": tuple(lint.message for lint in proof.warnings)}


def _table(
    rules: RuleSource | None, preludes: Sequence[str | os.PathLike[str]], isle: str | os.PathLike[str] | None
) -> _native.Rules:
    names = [os.fspath(name) for name in preludes]
    if isle is not None and rules is None:
        return _native.Rules.load_isle(os.fspath(isle), names)
    if isle is not None:
        raise ValueError("give `rules` or `isle`, and not both")
    if not names:
        return _native.Rules.shipped() if rules is None else _native.Rules.read(rules)
    if rules is None or "=>" in os.fspath(rules):
        raise ValueError("`preludes` needs the path of a file of rules; in a text, write `use`")
    return _native.Rules.load_all([os.fspath(rules)], names)


def prove(
    rules: RuleSource | None = None,
    *,
    timeout: float = 60,
    cache: bool = True,
    only: Sequence[str] = (),
    shard: tuple[int, int] = (0, 1),
    jobs: int = 0,
    smt_lib: str | os.PathLike[str] = "",
    preludes: Sequence[str | os.PathLike[str]] = (),
    isle: str | os.PathLike[str] | None = None,
    recheck: bool = False,
) -> list[Proof]:
    """Judges each of the rules, or of the shipped ones. The timeout is for one rule at one type.

    `only` has globs, `shard` is (index from 0, count), and `smt_lib` is a folder for the obligations.
    `preludes` define the ops of a file of rules, which may be egg's or egglog's. `isle` is Cranelift's
    `codegen/src` folder, in place of `rules`. With `recheck`, cvc5 is given each obligation too.
    """
    table = _table(rules, preludes, isle)
    found = table.select(only, shard).prove(timeout, cache, jobs, os.fspath(smt_lib), recheck)
    return [Proof(**_fields_of(proof)) for proof in found]


def infer(
    rules: RuleSource, *, timeout: float = 60, cache: bool = True, only: Sequence[str] = (), jobs: int = 0
) -> list[Inference]:
    """Judges each rule, and looks for a guard that mends each false one."""
    return [
        Inference(
            **_fields_of(found.proof), guard=", ".join(found.guard) or None, licences=tuple(found.licences)
        )
        for found in _native.Rules.read(rules).select(only, (0, 1)).infer(timeout, cache, jobs)
    ]


def simplify(
    expression: str,
    variables: Sequence[str] = (),
    *,
    rules: RuleSource | None = None,
    math: str = "default",
    lower: bool = False,
    disabled_rules: Sequence[str] = (),
    profile: bool = False,
) -> Simplified:
    """Rewrites one expression. Each variable is NAME[:TYPE][=MIN..MAX], and `rules` are proved first."""
    own = None if rules is None else _native.Rules.read(rules)
    if own is not None:
        own.prove(60, True, 0, "", False)  # here, so that Ctrl-C can stop it
    found = _native.simplify(expression, variables, own, math, lower, disabled_rules, profile)
    steps = tuple(Rewrite(step.rule, step.before, step.after) for step in found.steps)
    return Simplified(found.result, steps, tuple(found.profile))
