"""Loops and branches, which are compiled once. Their functions are called on stand-ins."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from . import _native
from ._native import InputError, Tensor
from ._transforms import tensors_in, traced
from ._trees import leaves_like, structure_of, with_leaves


def _carried(values: Any, structure: Hashable) -> list[Tensor]:
    return tensors_in(leaves_like(values, structure, "a step must give what it carries, nested as it was"))


def scan(step: Callable[[Any, Any], tuple[Any, Any]], initial: Any, sequences: Any) -> tuple[Any, Any]:
    """Calls `carried, row = step(carried, rows)` for each position on the first axis of the sequences.

    Gives the last carried values, and the rows stacked. Either of those may be None.
    """
    carried, scanned = structure_of(initial), structure_of(sequences)
    collected: list[Hashable] = []

    def on_leaves(values: Sequence[Tensor], rows: Sequence[Tensor]) -> list[Tensor]:
        results = traced(step, with_leaves(carried, values), with_leaves(scanned, rows))
        if not isinstance(results, tuple | list) or len(results) != 2:
            raise InputError("the step of a scan must give a pair: what it carries, and a row or None")
        collected.append(structure_of(results[1]))
        return _carried(results[0], carried) + tensors_in(results[1])

    first = tensors_in(initial)
    leaves = _native.scan(on_leaves, first, tensors_in(sequences))
    return with_leaves(carried, leaves), with_leaves(collected[0], leaves[len(first) :])


def while_loop(
    goes_on: Callable[[Any], Any], step: Callable[[Any], Any], initial: Any, most_steps: int | None = None
) -> Any:
    """Repeats `carried = step(carried)` while `goes_on(carried)`. A gradient needs `most_steps`."""
    carried = structure_of(initial)
    leaves = _native.while_loop(
        lambda values: _native.operand(traced(goes_on, with_leaves(carried, values))),
        lambda values: _carried(traced(step, with_leaves(carried, values)), carried),
        tensors_in(initial),
        most_steps,
    )
    return with_leaves(carried, leaves)


def cond(condition: Any, if_true: Callable[..., Any], if_false: Callable[..., Any], *operands: Any) -> Any:
    """Gives what one of the functions makes of the operands. Their results must have the same types."""
    given = structure_of(operands)
    returned: list[Hashable] = []

    def on_leaves(side: Callable[..., Any]) -> Callable[[Sequence[Tensor]], list[Tensor]]:
        def call(leaves: Sequence[Tensor]) -> list[Tensor]:
            results = traced(side, *with_leaves(given, leaves))
            returned.append(structure_of(results))
            return tensors_in(leaves_like(results, returned[0], "both sides must nest their results alike"))

        return call

    leaves = _native.cond(
        _native.operand(condition), on_leaves(if_true), on_leaves(if_false), tensors_in(operands)
    )
    return with_leaves(returned[0], leaves)
