"""Elementary functions on vectors, good to a few ulp. Rare arguments go to the C library."""

import math

from symtask.expressions.lanes import (
    Lanes,
    absolute,
    any_lane,
    copy_sign,
    exponent_to_low_bits,
    libm_cos,
    libm_log,
    libm_log10,
    libm_sin,
    low_bits_to_exponent,
    multiply_add,
    negate,
    negate_if_odd,
    polynomial,
    where,
)
from symtask.jit import inlined

# Adding this rounds to an integer and leaves it in the low bits.
ROUNDER = 1.5 * 2.0**52
EXPONENT_BIAS = 1023.0
SMALLEST_NORMAL, LARGEST_LOG_ARGUMENT = 2.0**-1022, 2.0**1022
LARGEST_EXPONENT = 708.0
# From these arguments on, cosh is infinite and erf is 1.
COSH_OVERFLOW, ERF_SATURATION = 710.5, 6.0
# Short leading parts, whose multiples are exact even without fused multiply-add (Cody and Waite).
LN2_PARTS = (0.6931471805601177, -1.7239444525614835e-13)
LOG10_2_PARTS = (0.30102999566361177, 3.694239077158931e-13)
PI_PARTS = (3.141592651605606, 1.9841871617964912e-09, -2.4354103497132157e-18, -5.881577340774656e-27)
LARGEST_ANGLE = 2.0**25

# Chebyshev fits of what remains after the leading terms of each series, on the reduced range.
# fmt: off
EXP_TAIL = (0.5000000000000001, 0.16666666666666669, 0.041666666666623824, 0.008333333333330039,
            0.0013888888917367081, 0.00019841269863171557, 2.4801521057868204e-05, 2.7557268276905696e-06,
            2.7620201591031547e-07, 2.5100472505694996e-08)
SIN_TAIL = (-0.16666666666666666, 0.008333333333333316, -0.00019841269841254795, 2.7557319219115013e-06,
            -2.505210761086116e-08, 1.6058976915095007e-10, -7.643957622560617e-13, 2.7312868913092307e-15)
LOG_TAIL = (0.666666666666667, 0.39999999999899455, 0.2857142862599856, 0.2222221113102852,
            0.1818288939967772, 0.15331712479381296, 0.14616562422104692)
ATAN_TAIL = (-0.3333333333333333, 0.19999999999995519, -0.14285714284666276, 0.11111111015234812,
             -0.09090904577248296, 0.0769218317048485, -0.06664511160859166, 0.05858146423809354,
             -0.05085436713267711, 0.03923128202374322, -0.019176426315546776)
ERF_TAIL = (0.12837916709551256, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
            0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707, -1.492473690741966e-05,
            1.6447424703317362e-06, -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10)
# erfc(x)*exp(x**2) for x from 1 to 6, in powers of (x - 2.5)/(x + 2.5).
SCALED_ERFC = (0.2108063640611436, -0.37173673394897294, 0.2517131932174488, -0.12503305237891782,
               0.03992253907546523, -0.003993701160123029, -0.0026423659518134547, 0.0008759152875774328,
               0.0002283799633257643, -0.00012887483134837842, -3.4175718896856294e-05,
               1.8596747731144528e-05, 7.499735050763299e-06, -2.2328516517555215e-06, -1.587633893127344e-06)
# fmt: on


@inlined
def exp_parts(x: Lanes, shift: Lanes) -> tuple[Lanes, Lanes]:
    """A power of two and a small excess, such that exp(x) * 2**shift = power * (1 + excess)."""
    biased = multiply_add(x, 1 / math.log(2.0), ROUNDER + EXPONENT_BIAS)
    k = biased - (ROUNDER + EXPONENT_BIAS)
    r = multiply_add(k, -LN2_PARTS[1], multiply_add(k, -LN2_PARTS[0], x))
    return low_bits_to_exponent(biased + shift), multiply_add(r * r, polynomial(r, EXP_TAIL), r)


@inlined
def exp(x: Lanes) -> Lanes:
    if any_lane(absolute(x) > LARGEST_EXPONENT):
        # Near overflow and underflow the power of two needs two factors.
        clipped = where(x > 750.0, 750.0, where(x < -750.0, -750.0, x))
        power, excess = exp_parts(clipped, where(x > 0.0, -128.0, 128.0))
        return multiply_add(power, excess, power) * where(x > 0.0, 2.0**128, 2.0**-128)
    power, excess = exp_parts(x, -0.0)
    return multiply_add(power, excess, power)


@inlined
def tanh(x: Lanes) -> Lanes:
    magnitude = absolute(x)
    power, excess = exp_parts(where(magnitude > 20.0, 40.0, magnitude + magnitude), -0.0)
    exp_minus_one = multiply_add(power, excess, power - 1.0)
    return copy_sign(exp_minus_one / (exp_minus_one + 2.0), x)


@inlined
def sinh_and_cosh(x: Lanes) -> tuple[Lanes, Lanes]:
    """From a quarter of exp(|x|), which overflows only after they do."""
    magnitude = absolute(x)
    power, excess = exp_parts(where(magnitude > COSH_OVERFLOW, COSH_OVERFLOW, magnitude), -2.0)
    quarter, rise = multiply_add(power, excess, power), multiply_add(power, excess, power - 0.25)
    return copy_sign(2.0 * rise + 0.5 * (rise / quarter), x), 2.0 * quarter + 0.125 / quarter


@inlined
def erf(x: Lanes) -> Lanes:
    magnitude = where(absolute(x) > ERF_SATURATION, ERF_SATURATION, absolute(x))
    square = magnitude * magnitude
    power, excess = exp_parts(negate(square), -0.0)
    rest = multiply_add(power, excess, power) * polynomial((magnitude - 2.5) / (magnitude + 2.5), SCALED_ERFC)
    return where(magnitude < 1.0, multiply_add(x, polynomial(square, ERF_TAIL), x), copy_sign(1.0 - rest, x))


@inlined
def log_parts(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """A whole k, a small s and a tail, such that log(x) = k*log(2) + s*(2 + s*s*tail)."""
    biased = exponent_to_low_bits(x * math.sqrt(2.0))
    k = biased - (2.0**52 + EXPONENT_BIAS)
    power = low_bits_to_exponent(biased)
    s = (x - power) / (x + power)
    return k, s, polynomial(s * s, LOG_TAIL)


@inlined
def is_extreme(x: Lanes) -> Lanes:
    return (absolute(x) < SMALLEST_NORMAL) | (x > LARGEST_LOG_ARGUMENT)


@inlined
def log(x: Lanes) -> Lanes:
    k, s, tail = log_parts(x)
    rest = multiply_add(s * (s * s), tail, multiply_add(k, LN2_PARTS[1], s + s))
    value = where(x > 0.0, multiply_add(k, LN2_PARTS[0], rest), math.nan)
    return libm_log(is_extreme(x), x, value) if any_lane(is_extreme(x)) else value


@inlined
def log10(x: Lanes) -> Lanes:
    """Whole at the powers of ten, which log(x)/log(10) is not."""
    k, s, tail = log_parts(x)
    rest = multiply_add(multiply_add(s * (s * s), tail, s + s), 1 / math.log(10.0), k * LOG10_2_PARTS[1])
    value = where(x > 0.0, multiply_add(k, LOG10_2_PARTS[0], rest), math.nan)
    return libm_log10(is_extreme(x), x, value) if any_lane(is_extreme(x)) else value


@inlined
def sin_after(x: Lanes, half_turns: Lanes) -> Lanes:
    """sin(x - half_turns*pi), where that angle is within a quarter turn of zero."""
    r = multiply_add(half_turns, -PI_PARTS[1], multiply_add(half_turns, -PI_PARTS[0], x))
    r = multiply_add(half_turns, -PI_PARTS[3], multiply_add(half_turns, -PI_PARTS[2], r))
    square = r * r
    return multiply_add(r * square, polynomial(square, SIN_TAIL), r)


@inlined
def is_huge(x: Lanes) -> Lanes:
    return (absolute(x) > LARGEST_ANGLE) & (absolute(x) < math.inf)


@inlined
def sin(x: Lanes) -> Lanes:
    rounded = multiply_add(x, 1 / math.pi, ROUNDER)
    value = negate_if_odd(sin_after(x, rounded - ROUNDER), rounded)
    if any_lane(absolute(x) > LARGEST_ANGLE):
        return libm_sin(is_huge(x), x, value)
    return value


@inlined
def cos(x: Lanes) -> Lanes:
    rounded = multiply_add(x, 1 / math.pi, 0.5) + ROUNDER
    value = negate_if_odd(sin_after(x, (rounded - ROUNDER) - 0.5), rounded)
    if any_lane(absolute(x) > LARGEST_ANGLE):
        return libm_cos(is_huge(x), x, value)
    return value


@inlined
def angle(rise: Lanes, run: Lanes) -> Lanes:
    """The angle of a slope with no negative side, reduced to within pi/8 of 0, pi/4 or pi/2."""
    steep, raised = rise > run * (math.sqrt(2.0) + 1), rise > run * (math.sqrt(2.0) - 1)
    above = where(steep, negate(run), where(raised, rise - run, rise))
    r = above / where(steep, rise, where(raised, rise + run, run))
    square = r * r
    offset = where(steep, math.pi / 2, where(raised, math.pi / 4, 0.0))
    return offset + multiply_add(r * square, polynomial(square, ATAN_TAIL), r)
