"""Tensors nested in lists, tuples and dicts, as arguments and results of functions."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

from ._native import InputError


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


def leaves_like(tree: Any, structure: Any, complaint: str) -> list[Any]:
    """The leaves in the order of another nesting: by name where both have names, or else by position."""
    if isinstance(structure, tuple) and isinstance(tree, dict | list | tuple):
        kind, keys, parts = structure
        names = keys if kind is dict else getattr(kind, "_fields", None)
        named = tree._asdict() if hasattr(tree, "_asdict") else tree
        branches = None
        if names is not None and isinstance(named, dict):
            branches = [named[name] for name in names] if set(names) == set(named) else None
        elif kind is not dict and not isinstance(tree, dict) and len(tree) == len(parts):
            branches = list(tree)
        if branches is not None:
            return [
                leaf
                for pair in zip(branches, parts, strict=True)
                for leaf in leaves_like(pair[0], pair[1], complaint)
            ]
    elif len(leaves := leaves_of(tree)) == _leaf_count(structure):
        return leaves
    raise InputError(complaint)


def _leaf_count(structure: Any) -> int:
    return sum(map(_leaf_count, structure[2])) if isinstance(structure, tuple) else int(structure is not None)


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
