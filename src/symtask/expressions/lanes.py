"""A SIMD value type for Numba: WIDTH doubles that LLVM spreads over whatever registers the CPU has."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from symtask.arrays import Floats

WIDTH = 16
VECTOR_BYTES = 8 * WIDTH
type Lanes = Any

_REALS = ir.VectorType(ir.DoubleType(), WIDTH)
_WORDS = ir.VectorType(ir.IntType(64), WIDTH)
_TRUTHS = ir.VectorType(ir.IntType(1), WIDTH)


class _VectorType(types.Type):
    def __init__(self, name: str, layout: ir.Type) -> None:
        self.layout = layout
        super().__init__(name)


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        super().__init__(manager, vector, vector.layout)


_lanes, _mask = _VectorType("Lanes", _REALS), _VectorType("LaneMask", _TRUTHS)


def _widen(builder: Any, value: Any) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    first = builder.insert_element(_REALS(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, args: emit(builder, *(_widen(builder, arg) for arg in args))


def _llvm(name: str, returns: ir.Type = _REALS, flags: tuple[str, ...] = ()) -> Callable[..., Any]:
    def emit(builder: Any, *args: Any) -> Any:
        signature = ir.FunctionType(returns, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(function, args, fastmath=flags)

    return emit


def _infix(symbol: Any, result: _VectorType, emit: Callable[..., Any], operand: _VectorType = _lanes) -> None:
    pairs = [(operand, operand), (operand, types.float64), (types.float64, operand)]
    type_callable(symbol)(lambda context: lambda a, b: result if (a, b) in pairs else None)
    for pair in pairs:
        lower_builtin(symbol, *pair)(_lowering(emit))


def _unary(emit: Callable[..., Any], result: types.Type = _lanes) -> Callable[[Any], Any]:
    return intrinsic(lambda context, a: (result(types.unliteral(a)), _lowering(emit)))


def _binary(emit: Callable[..., Any]) -> Callable[[Any, Any], Any]:
    return intrinsic(lambda context, a, b: (_lanes(a, b), _lowering(emit)))


def _bitwise(emit: Callable[..., Any]) -> Callable[..., Any]:
    return lambda builder, *args: builder.bitcast(
        emit(builder, *(builder.bitcast(arg, _WORDS) for arg in args)), _REALS
    )


def _words(value: int) -> ir.Constant:
    return _WORDS([value] * WIDTH)


# No "contract" flag: a product and a sum round separately, as in NumPy, unless `multiply_add` joins them.
_infix(operator.add, _lanes, lambda builder, a, b: builder.fadd(a, b))
_infix(operator.sub, _lanes, lambda builder, a, b: builder.fsub(a, b))
_infix(operator.mul, _lanes, lambda builder, a, b: builder.fmul(a, b))
_infix(operator.truediv, _lanes, lambda builder, a, b: builder.fdiv(a, b))
_infix(operator.lt, _mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_infix(operator.gt, _mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_infix(operator.ge, _mask, lambda builder, a, b: builder.fcmp_ordered(">=", a, b))
_infix(operator.or_, _mask, lambda builder, a, b: builder.or_(a, b), _mask)
_infix(operator.and_, _mask, lambda builder, a, b: builder.and_(a, b), _mask)

splat = _unary(lambda builder, a: a)
negate = _unary(lambda builder, a: builder.fneg(a))
absolute = _unary(_llvm("fabs"))
sqrt = _unary(_llvm("sqrt"))
copy_sign = _binary(_llvm("copysign"))
is_nan = _unary(lambda builder, a: builder.fcmp_unordered("uno", a, a), _mask)
is_zero = _unary(lambda builder, a: builder.fcmp_ordered("==", a, _REALS(None)), _mask)
first_lane = _unary(lambda builder, a: builder.extract_element(a, ir.IntType(32)(0)), types.float64)
any_lane = _unary(
    lambda builder, a: builder.icmp_unsigned(
        "!=", builder.bitcast(a, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0)
    ),
    types.boolean,
)
total = _unary(
    lambda builder, a: _llvm("vector.reduce.fadd", ir.DoubleType(), ("reassoc",))(
        builder, ir.DoubleType()(-0.0), a
    ),
    types.float64,
)


def _patch_with_libm(name: str) -> Callable[[Any, Any, Any], Any]:
    """(mask, x, values) gives the values, with the C library's function of x in the masked lanes."""

    def emit(builder: Any, mask: Any, x: Any, values: Any) -> Any:
        double = ir.DoubleType()
        function = builder.module.declare_intrinsic(f"llvm.{name}", [double])
        arguments, results = cgutils.alloca_once_value(builder, x), cgutils.alloca_once_value(builder, values)
        bits = builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), cgutils.intp_t)
        with cgutils.for_range(builder, cgutils.intp_t(WIDTH)) as loop:
            argument, result = (
                builder.gep(builder.bitcast(vector, double.as_pointer()), [loop.index])
                for vector in (arguments, results)
            )
            with builder.if_then(builder.trunc(builder.lshr(bits, loop.index), ir.IntType(1))):
                builder.store(builder.call(function, [builder.load(argument)]), result)
        return builder.load(results)

    return intrinsic(lambda context, mask, x, values: (_lanes(mask, x, values), _lowering(emit)))


libm_log, libm_log10, libm_sin, libm_cos = map(_patch_with_libm, ("log", "log10", "sin", "cos"))
libm_pow = _binary(_llvm("pow"))

# Moves between a double's exponent or sign and the low bits of a double near 2**52, which hold an integer.
low_bits_to_exponent = _unary(_bitwise(lambda builder, a: builder.shl(a, _words(52))))
exponent_to_low_bits = _unary(
    _bitwise(lambda builder, a: builder.or_(builder.lshr(a, _words(52)), _words(0x433 << 52)))
)
negate_if_odd = _binary(_bitwise(lambda builder, a, b: builder.xor(a, builder.shl(b, _words(63)))))


@intrinsic
def lane_numbers(context: Any) -> Any:
    return _lanes(), _lowering(lambda builder: _REALS([float(lane) for lane in range(WIDTH)]))


@intrinsic
def multiply_add(context: Any, a: Any, b: Any, c: Any) -> Any:
    """a*b + c, in one instruction where the CPU has one."""
    return _lanes(a, b, c), _lowering(_llvm("fmuladd"))


@intrinsic
def where(context: Any, mask: Any, a: Any, b: Any) -> Any:
    return _lanes(mask, a, b), _lowering(lambda builder, mask, a, b: builder.select(mask, a, b))


@intrinsic
def polynomial(context: Any, x: Any, coefficients: Any) -> Any:
    """The coefficients start at the constant. Even and odd ones form two chains, to halve the latency."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = [_widen(builder, value) for value in cgutils.unpack_tuple(builder, args[1])]
        square = builder.fmul(args[0], args[0])
        chains = []
        for part in (values[1::2], values[::2]):
            chain = part[-1]
            for value in part[-2::-1]:
                chain = _llvm("fmuladd")(builder, chain, square, value)
            chains.append(chain)
        return _llvm("fmuladd")(builder, chains[0], args[0], chains[1])

    return _lanes(x, coefficients), emit


@intrinsic
def address(context: Any, array: Any) -> Any:
    """Where a C-ordered array starts in memory."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        return builder.ptrtoint(data, cgutils.intp_t)

    return types.intp(array), emit


@intrinsic
def load(context: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], _REALS.as_pointer()), align=8)

    return _lanes(types.intp), emit


@intrinsic
def store(context: Any, place: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[1], builder.inttoptr(args[0], _REALS.as_pointer()), align=8)
        return context.get_dummy_value()

    return types.void(types.intp, _lanes), emit


def padded(rows: int) -> int:
    """The next multiple of WIDTH."""
    return -(-rows // WIDTH) * WIDTH


def aligned(shape: int | tuple[int, ...], dtype: Any = np.float64) -> Any:
    """Zeros that start on a cache line: a vector that straddles two costs two loads."""
    length = (math.prod(shape) if isinstance(shape, tuple) else shape) * np.dtype(dtype).itemsize
    raw = np.zeros(length + 64, np.uint8)
    skip = -raw.__array_interface__["data"][0] % 64
    return raw[skip : skip + length].view(dtype).reshape(shape)


def lay_out(columns: Floats) -> Floats:
    """Copy (columns, rows) into whole vectors. Repeating the last row keeps the padding finite."""
    count, rows = columns.shape
    block: Floats = aligned((count, padded(rows)))
    block[:, :rows] = columns
    block[:, rows:] = columns[:, -1:]
    return block
