"""The compile options of all kernels, and a decorator that defines primitives."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, cast

from numba import njit, types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

# No `fastmath`: it would let the bits of a result depend on the CPU. Kernels neither allocate nor
# raise, so their machine code runs without Numba's runtime.
OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Apply `@njit` with `OPTIONS`."""
    return _compile_lazily(function, forceinline=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `kernel`, but always inlined into its caller."""
    return _compile_lazily(function, forceinline=True)


def _compile_lazily[Function: Callable[..., Any]](
    function: Function, forceinline: bool
) -> Function:
    dispatcher = njit(function, forceinline=forceinline, **OPTIONS)
    # Numba would otherwise specialize a kernel for each literal argument.
    get_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: get_template(map(types.unliteral, args), kws)
    return cast(Function, dispatcher)


class Operand(NamedTuple):
    """An argument of a primitive: its Numba type and its LLVM value."""

    type: Any
    value: Any


class Emitter(NamedTuple):
    """The LLVM builder of a primitive, and the Numba type of its result."""

    context: Any
    builder: Any
    result: Any

    def cast(self, operand: Operand, target_type: Any) -> Any:
        return self.context.cast(self.builder, operand.value, operand.type, target_type)

    def get_array(self, operand: Operand) -> Any:
        return self.context.make_array(operand.type)(self.context, self.builder, operand.value)

    def pack(self, values: Iterable[Any]) -> Any:
        return cgutils.pack_array(self.builder, list(values))

    def unpack(self, aggregate: Any) -> list[Any]:
        return list(cgutils.unpack_tuple(self.builder, aggregate, aggregate.type.count))


def primitive(
    infer_type: Callable[..., Any],
    overloads: Sequence[Callable[..., Any]] = (),
    operand_types: Sequence[tuple[Any, ...]] = ((types.VarArg(types.Any),),),
) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Like Numba's `@intrinsic`, but it can also implement an operator without a wrapper function.

    Kernels call the decorated function without its first argument, an `Emitter`. `infer_type`
    maps the arguments' types to the result's, or to None where the primitive does not apply.
    """

    def register(emit: Callable[..., Any]) -> Callable[..., Any]:
        def infer_signature(_: Any, args: Any, kws: Any) -> Any:
            result = infer_type(*args)
            return None if result is None else result(*args)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            emitter = Emitter(context, builder, signature.return_type)
            result = emit(emitter, *map(Operand, signature.args, values, strict=True))
            return context.get_dummy_value() if result is None else result

        for key in overloads or [emit]:
            members = {"key": key, "generic": infer_signature, "prefer_literal": True}
            infer_global(key, types.Function(type(emit.__name__, (AbstractTemplate,), members)))
            for operands in operand_types:
                lower_builtin(key, *operands)(lower)
        return emit

    return register
