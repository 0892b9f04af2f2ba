"""Functions of functions. Arguments and results are tensors, nested in lists, tuples and dicts."""

import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from typing import Any

from . import _native
from ._native import InputError, Options, Size, Tensor
from ._trees import leaves_like, leaves_of, structure_of, with_leaves

_UNLIKE = "the cotangents must be nested as the results are, and have the same keys"
_is_tracing = ContextVar("is_tracing", default=False)


def traced(f: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    before = _is_tracing.set(True)
    try:
        return f(*arguments, **keywords)
    finally:
        _is_tracing.reset(before)


def argument_from(value: Any) -> Tensor:
    """Reads an array where it lies, except within a transform: that runs later, when it may have changed."""
    return _native.operand(value) if _is_tracing.get() else _native.from_dlpack(value)


def tensors_in(tree: Any) -> list[Tensor]:
    return [_native.operand(leaf) for leaf in leaves_of(tree)]


def eval(*trees: Any, options: Options | None = None) -> None:
    """Computes the tensors as one program."""
    _native.eval(tensors_in(trees), options or Options())


def to_gpu(x: Any, options: Options | None = None) -> Tensor:
    """A copy on the GPU that the options choose. A GPU's back end leaves what it computes from it there."""
    return _native.to_gpu(argument_from(x), options or Options())


def value_and_grad(
    f: Callable[..., Tensor], argnums: int | Sequence[int] = 0
) -> Callable[..., tuple[Tensor, Any]]:
    """Gives the loss, and a gradient shaped like each argument that `argnums` names."""
    positions = [argnums] if isinstance(argnums, int) else list(argnums)

    @functools.wraps(f)
    def differentiated(*arguments: Any, **keywords: Any) -> tuple[Tensor, Any]:
        if len(set(positions) & set(range(len(arguments)))) != len(positions):
            raise InputError(f"argnums {argnums} does not suit a call with {len(arguments)} argument(s)")
        chosen = tuple(arguments[position] for position in positions)
        structure = structure_of(chosen)

        def loss(leaves: Sequence[Tensor]) -> Tensor:
            replaced = dict(zip(positions, with_leaves(structure, leaves), strict=True))
            given = (replaced.get(i, one) for i, one in enumerate(arguments))
            return _native.operand(traced(f, *given, **keywords))

        value, *leaves = _native.value_and_grad(loss, tensors_in(chosen))
        gradients = with_leaves(structure, leaves)
        return value, gradients[0] if isinstance(argnums, int) else gradients

    return differentiated


def grad(f: Callable[..., Tensor], argnums: int | Sequence[int] = 0) -> Callable[..., Any]:
    """As `value_and_grad`, without the loss."""
    both = value_and_grad(f, argnums)
    return functools.wraps(f)(lambda *arguments, **keywords: both(*arguments, **keywords)[1])


class _Flattened:
    """A function on the leaves of its arguments, which notes how its results are nested."""

    def __init__(self, f: Callable[..., Any], arguments: Hashable) -> None:
        self._f = f
        self._arguments = arguments
        self.results: list[Hashable] = []

    def __call__(self, leaves: Sequence[Tensor]) -> list[Tensor]:
        results = traced(self._f, *with_leaves(self._arguments, leaves))
        if self.results not in ([], [structure_of(results)]):
            raise InputError("the function must nest its results in the same way on every call")
        self.results = [structure_of(results)]
        return tensors_in(results)


def vjp(f: Callable[..., Any], arguments: Sequence[Any], cotangents: Any) -> tuple[Any, Any]:
    """Gives what `f(*arguments)` does, and a gradient for each argument.

    The cotangents are nested as the results are, and those in dicts are matched by key.
    """
    inputs, given = structure_of(arguments), structure_of(cotangents)
    returned: list[Hashable] = []

    def in_order_of_cotangents(leaves: Sequence[Tensor]) -> list[Tensor]:
        results = traced(f, *with_leaves(inputs, leaves))
        returned.append(structure_of(results))
        return tensors_in(leaves_like(results, given, _UNLIKE))

    outputs, gradients = _native.vjp(in_order_of_cotangents, tensors_in(arguments), tensors_in(cotangents))
    outputs = leaves_like(with_leaves(given, outputs), returned[0], _UNLIKE)
    return with_leaves(returned[0], outputs), with_leaves(inputs, gradients)


class Compiled:
    """What `compile` gives. Arrays that are passed to it are read where they lie."""

    def __init__(
        self, f: Callable[..., Any], options: Options, shapes: Sequence[Sequence[int | Size]]
    ) -> None:
        functools.update_wrapper(self, f, updated=())
        self._f = lambda arguments, keywords: f(*arguments, **keywords)
        self._options = options
        self._shapes = shapes
        self._by_structure: dict[Hashable, tuple[_Flattened, _native.Compiled]] = {}

    def __call__(self, *arguments: Any, sizes: Mapping[str, int] | None = None, **keywords: Any) -> Any:
        given = arguments, keywords
        structure = structure_of(given)
        if structure not in self._by_structure:
            made = _Flattened(self._f, structure)
            self._by_structure.setdefault(
                structure, (made, _native.Compiled(made, self._options, self._shapes))
            )
        flattened, compiled = self._by_structure[structure]
        results = compiled([argument_from(leaf) for leaf in leaves_of(given)], {} if sizes is None else sizes)
        return with_leaves(flattened.results[0], results)

    @property
    def compilations(self) -> int:
        return sum(compiled.compilations for _, compiled in self._by_structure.values())


def compile(
    f: Callable[..., Any], options: Options | None = None, shapes: Sequence[Sequence[int | Size]] = ()
) -> Compiled:
    """Traces `f` once for each set of argument types and shapes, and replays it.

    Every argument is a tensor, or holds tensors, so compile a bound method rather than decorate one.
    `shapes` are those of the first tensors among its arguments, and may be symbolic.
    """
    return Compiled(f, options or Options(), shapes)
