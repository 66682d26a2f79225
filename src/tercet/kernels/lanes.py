"""The few operations that formulas are written in, as the CPU does them.

A formula walks a row with `for i in lanes(dim)`, works on the packs that `load` gives it, and sums
across them with `total`. Here a pack is a SIMD vector of LANES floats, so one compiled kernel is
fast at every dimension. On a GPU a pack is one thread's float and `total` is a warp shuffle.

Rows are float32 and padded with zeros to a multiple of LANES.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from tercet.kernels.jit import device

LANES = 16  # one cache line

Row: TypeAlias = Any  # the address of a run of floats
Pack: TypeAlias = Any

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT_VECTOR = ir.VectorType(_INT, LANES)


class _PackType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Pack")


_PACK = _PackType()
_ROW = types.CPointer(types.float32)
register_model(_PackType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def padded(size: int) -> int:
    """The smallest multiple of LANES that holds `size`."""
    return -(-size // LANES) * LANES


def aligned_zeros(rows: int, width: int) -> Any:
    """A table whose rows start on cache lines, so that two threads never write to one line."""
    memory = np.zeros(rows * width + LANES, np.float32)
    skip = -memory.ctypes.data // memory.itemsize % LANES
    return memory[skip : skip + rows * width].reshape(rows, width)


def _primitive(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make an operation with a fixed signature from a function that emits its LLVM code."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*_: Any) -> Any:
            return signature, lambda context, builder, _, values: emit(builder, *values)

        typers = {
            1: lambda context, a: typed(),
            2: lambda context, a, b: typed(),
            3: lambda context, a, b, c: typed(),
        }
        typer = typers[len(signature.args)]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return define


def _call(builder: Any, name: str, returns: Any, *values: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(returns, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, **flags)


def _pack_address(builder: Any, start: Any, offset: Any) -> Any:
    return builder.bitcast(builder.gep(start, [offset]), _VECTOR.as_pointer())


@device
def lanes(dim: int) -> range:
    """The offsets of a row's packs."""
    return range(0, dim, LANES)


@intrinsic
def row(typing_context: Any, table: Any, number: Any) -> Any:
    """Row `number` of a C-ordered float32 table."""
    if (table.dtype, table.ndim, table.layout) != (types.float32, 2, "C"):
        return None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        width = builder.extract_value(array.shape, 1)
        return builder.gep(array.data, [builder.mul(values[1], width)])

    return _ROW(table, types.intp), emit


@intrinsic
def start_of(typing_context: Any, array: Any) -> Any:
    """Where an array of four-byte values starts, as a row that serves only to `prefetch` from."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(array)(context, builder, values[0]).data
        return builder.bitcast(data, ir.FloatType().as_pointer())

    return _ROW(array), emit


@_primitive(_ROW(_ROW, types.intp))
def part(builder: Any, start: Any, offset: Any) -> Any:
    """The rest of a row from `offset` on."""
    return builder.gep(start, [offset])


@_primitive(_PACK(_ROW, types.intp))
def load(builder: Any, start: Any, offset: Any) -> Any:
    return builder.load(_pack_address(builder, start, offset), align=4)


@_primitive(types.void(_ROW, types.intp, _PACK))
def store(builder: Any, start: Any, offset: Any, pack: Any) -> Any:
    builder.store(pack, _pack_address(builder, start, offset), align=4)
    return ir.Constant(cgutils.voidptr_t, None)


@device
def add(start: Row, offset: int, pack: Pack) -> None:
    """Add to a row that other rows' work also adds to, which a GPU must do atomically."""
    store(start, offset, load(start, offset) + pack)


@device
def add_once(start: Row, offset: int, value: float) -> None:
    """Add to one float a value that every lane holds."""
    start[offset] += value


@_primitive(types.void(_ROW, types.intp))
def prefetch(builder: Any, start: Any, offset: Any) -> Any:
    address = builder.bitcast(builder.gep(start, [offset]), cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))
    return ir.Constant(cgutils.voidptr_t, None)


@_primitive(_PACK(types.float32))
def spread(builder: Any, value: Any) -> Any:
    """A pack with `value` in every lane."""
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INT(0))
    return builder.shuffle_vector(first, first, _INT_VECTOR(None))


@_primitive(types.float32(_PACK))
def total(builder: Any, pack: Any) -> Any:
    """The sum over all lanes."""
    name, zero = f"llvm.vector.reduce.fadd.v{LANES}f32", ir.FloatType()(-0.0)
    return _call(builder, name, zero.type, zero, pack, fastmath=("reassoc",))


@_primitive(types.float32(_PACK))
def highest(builder: Any, pack: Any) -> Any:
    """The maximum over all lanes."""
    return _call(builder, f"llvm.vector.reduce.fmax.v{LANES}f32", ir.FloatType(), pack)


@_primitive(_PACK(_PACK, _PACK))
def larger(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@_primitive(_PACK(_PACK))
def magnitude(builder: Any, pack: Any) -> Any:
    return _call(builder, f"llvm.fabs.v{LANES}f32", _VECTOR, pack)


@_primitive(_PACK(_PACK))
def root(builder: Any, pack: Any) -> Any:
    return _call(builder, f"llvm.sqrt.v{LANES}f32", _VECTOR, pack)


@_primitive(_PACK(_PACK))
def sign(builder: Any, pack: Any) -> Any:
    """1 or -1, and 0 for 0, which keeps padding at zero."""
    unit = _call(builder, f"llvm.copysign.v{LANES}f32", _VECTOR, _VECTOR([1.0] * LANES), pack)
    return builder.select(builder.fcmp_ordered("==", pack, _VECTOR(None)), _VECTOR(None), unit)


@_primitive(types.uint32(_PACK, _PACK))
def not_below(builder: Any, first: Any, second: Any) -> Any:
    """One bit a lane, set where `first` is at least `second`, or is NaN."""
    bits = builder.bitcast(builder.fcmp_unordered(">=", first, second), ir.IntType(LANES))
    return builder.zext(bits, _INT)


@_primitive(_PACK(_PACK))
def _floor(builder: Any, pack: Any) -> Any:
    return _call(builder, f"llvm.floor.v{LANES}f32", _VECTOR, pack)


@_primitive(_PACK(_PACK))
def _two_to_the(builder: Any, whole: Any) -> Any:
    exponent = builder.add(builder.fptosi(whole, _INT_VECTOR), _INT_VECTOR([127] * LANES))
    return builder.bitcast(builder.shl(exponent, _INT_VECTOR([23] * LANES)), _VECTOR)


@device
def exp(pack: Pack) -> Pack:
    """e to the power of values up to 0, within 1e-5. A floor of 2**-60 avoids slow denormals."""
    power = larger(pack * spread(1.442695041), spread(-60))
    whole = _floor(power + spread(0.5))
    x = (power - whole) * spread(0.693147181)
    series = spread(1 / 6) + x * (spread(1 / 24) + x * spread(1 / 120))
    return _two_to_the(whole) * (spread(1) + x * (spread(1) + x * (spread(1 / 2) + x * series)))


def _define_arithmetic(instruction: str, *operators: Any) -> None:
    def result_type(first: Any, second: Any) -> Any:
        return _PACK if first == second == _PACK else None

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*values, flags=("contract",))

    for python_operator in operators:
        type_callable(python_operator)(lambda context: result_type)
        lower_builtin(python_operator, _PACK, _PACK)(emit)


_define_arithmetic("fadd", operator.add, operator.iadd)
_define_arithmetic("fsub", operator.sub, operator.isub)
_define_arithmetic("fmul", operator.mul, operator.imul)
_define_arithmetic("fdiv", operator.truediv)
