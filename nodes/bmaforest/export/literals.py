"""Numbers for languages whose parser may round a decimal to a neighbouring float."""

from decimal import Decimal
from fractions import Fraction
from functools import lru_cache

# Whole numbers of 15 digits, and powers of ten up to 1e22, are floats exactly.
_EXACT_DIGITS = 15
_EXACT_POWER = 22
_WHOLE_BITS = 49


@lru_cache(maxsize=100_000)
def exact_arithmetic(value: float) -> str:
    """An expression that equals `value` wherever arithmetic is IEEE's, such as 331 / 10.0.

    Dividing two exact numbers rounds correctly. What 15 digits leave over is added, and is too
    small for its own rounding to matter.
    """
    rounded = Decimal(f"{value:.{_EXACT_DIGITS}g}").normalize()
    power = int(rounded.as_tuple().exponent)
    if Decimal(value) == rounded and power >= -4 and abs(value) < 10**_EXACT_DIGITS:
        return f"{rounded:f}"
    if abs(power) > _EXACT_POWER:
        return _in_binary(value)
    scale = f"{10 ** abs(power)}.0" if abs(power) <= 4 else f"1e{abs(power)}"
    leading = f"{int(rounded.scaleb(-power))} {'/' if power < 0 else '*'} {scale}"
    if rest := value - float(rounded):
        return f"({leading} {'+' if rest > 0 else '-'} {abs(rest):.2e})"
    return f"({leading})"


def _in_binary(value: float) -> str:
    """A whole number scaled by powers of two, which never rounds; a line to each factor."""
    fraction = Fraction(value)
    power = (fraction.numerator & -fraction.numerator).bit_length() - 1
    high, low = divmod(fraction.numerator >> power, 10**8)
    power -= fraction.denominator.bit_length() - 1
    full, part = divmod(abs(power), _WHOLE_BITS)
    factors = [f"{2**bits}.0" for bits in (*[_WHOLE_BITS] * full, part)]
    sign = "\n      / " if power < 0 else "\n      * "
    return f"(({high} * 1e8 + {low}){sign}{sign.join(factors)})"
