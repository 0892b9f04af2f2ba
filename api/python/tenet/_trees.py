"""Tensors nested in lists, tuples and dicts, as arguments and results of functions."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any


def leaves_of(tree: Any) -> list[Any]:
    if isinstance(tree, dict):
        tree = list(tree.values())
    if isinstance(tree, list | tuple):
        return [leaf for branch in tree for leaf in leaves_of(branch)]
    return [] if tree is None else [tree]


def structure_of(tree: Any) -> Hashable:
    if isinstance(tree, dict):
        return dict, tuple(tree), tuple(map(structure_of, tree.values()))
    if isinstance(tree, list | tuple):
        return type(tree), (), tuple(map(structure_of, tree))
    return None if tree is None else "leaf"


def with_leaves(structure: Hashable, leaves: Sequence[Any]) -> Any:
    return _built(structure, iter(leaves))


def _built(structure: Any, leaves: Iterator[Any]) -> Any:
    if not isinstance(structure, tuple):
        return None if structure is None else next(leaves)
    kind, keys, parts = structure
    branches = [_built(part, leaves) for part in parts]
    if kind is dict:
        return dict(zip(keys, branches, strict=True))
    return kind._make(branches) if hasattr(kind, "_make") else kind(branches)
