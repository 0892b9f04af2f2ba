"""Proving rules, mending them, and rewriting with them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from . import _native

#: The text of a .rules file, which is any string that holds `=>`, or else its path.
RuleSource = str | os.PathLike[str]


class Verdict(StrEnum):
    """From best to worst."""

    PROVED = "proved"
    BOUNDED = "bounded"
    UNKNOWN = "unknown"
    VACUOUS = "vacuous"
    REFUTED = "refuted"


@dataclass(frozen=True, repr=False)
class Proof:
    """True if the rule is proved or bounded. It prints as the command's output does."""

    rule: str
    verdict: Verdict
    #: Of a refuted rule: the value of each variable, in the rule language.
    counterexample: dict[str, str]
    text: str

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

    def __repr__(self) -> str:
        return self.result


def _rules_in(source: RuleSource) -> _native.Rules:
    if isinstance(source, str) and "=>" in source:
        return _native.Rules.parse(source)
    return _native.Rules.load(os.fspath(source))


def _cache_folder(cache: bool) -> str:
    """The command's own, so that the two share proofs."""
    for base in (Path(os.environ.get("XDG_CACHE_HOME", "")), Path(os.environ.get("HOME", ""), ".cache")):
        if cache and base.is_absolute():
            return str(base / "tenet" / "proofs")
    return ""


def _fields_of(proof: _native.Proof) -> tuple[str, Verdict, dict[str, str], str]:
    return proof.rule, list(Verdict)[proof.verdict], proof.counterexample, proof.text


def prove(rules: RuleSource | None = None, *, timeout: float = 60, cache: bool = True) -> list[Proof]:
    """Judges each of the rules, or of the shipped ones. The timeout is for one rule at one type."""
    table = _native.Rules.shipped() if rules is None else _rules_in(rules)
    return [Proof(*_fields_of(proof)) for proof in table.prove(timeout, _cache_folder(cache))]


def infer(rules: RuleSource, *, timeout: float = 60, cache: bool = True) -> list[Inference]:
    """Judges each rule, and looks for a guard that mends each false one."""
    return [
        Inference(*_fields_of(found.proof), ", ".join(found.guard) or None, tuple(found.licences))
        for found in _rules_in(rules).infer(timeout, _cache_folder(cache))
    ]


def simplify(
    expression: str,
    variables: Sequence[str] = (),
    *,
    rules: RuleSource | None = None,
    math: str = "default",
    lower: bool = False,
) -> Simplified:
    """Rewrites one expression. Each variable is NAME[:TYPE][=MIN..MAX], and `rules` are proved first."""
    own = None if rules is None else _rules_in(rules)
    if own is not None:
        own.prove(60, _cache_folder(True))
    result, steps = _native.simplify(expression, variables, own, _native.Options(math=math), lower)
    return Simplified(result, tuple(Rewrite(step.rule, step.before, step.after) for step in steps))
