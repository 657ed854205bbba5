"""Format numbers for display, omitting digits that are below their precision."""

import math
from decimal import Decimal

from engine.selection.cross_validation import Estimate

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def count_decimals(value: float, error: float = 0.0, digits: int = 4) -> int:
    """Return the decimal places for `digits` significant digits, or fewer if `error` is large."""
    decimals = digits - 1 - (_compute_exponent(float(f"{value:.{digits - 1}e}")) if value else 0)
    # Two standard errors must stay within half a unit of the last decimal place.
    if not 0 < error < math.inf:
        return decimals
    # Drop the last digit too if the error could change how it rounds.
    decimals -= bool(round(value - 2 * error, decimals) != round(value + 2 * error, decimals))
    return min(decimals, math.floor(-math.log10(4 * error)))


def format_fixed(value: float, decimals: int) -> str:
    """Format `value` to `decimals` places, in scientific notation outside [1e-4, 1e6)."""
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    rounded = float(round(value, decimals)) + 0.0
    if rounded and not 1e-4 <= abs(rounded) < 1e6:
        exponent = _compute_exponent(rounded)
        # Decimal, because 10.0**exponent underflows for the smallest floats.
        mantissa = f"{Decimal(repr(rounded)).scaleb(-exponent):.{max(decimals + exponent, 0)}f}"
        return f"{mantissa}×10{format_superscript(exponent)}".replace("-", "−")
    separator = "," if abs(rounded) >= 1e4 else ""
    return f"{rounded:{separator}.{min(max(decimals, 0), 12)}f}".replace("-", "−")


def format_number(value: float | Estimate, digits: int = 4) -> str:
    value, error = value if isinstance(value, Estimate) else (float(value), 0.0)
    if not math.isfinite(value) or value == 0:
        return "0" if value == 0 else format_fixed(value, 0)
    return format_fixed(
        value, max(count_decimals(value, error, digits), count_decimals(value, digits=1))
    )


def format_with_error(value: float, error: float | None) -> str:
    """Return "`value` ± `error`", or only `value` if `error` rounds to zero."""
    if not error or not math.isfinite(value + error):
        return format_number(value, 3)
    decimals = min(count_decimals(error, digits=1), count_decimals(value, digits=5))
    if not round(error, decimals):
        return format_fixed(value, decimals)
    return f"{format_fixed(value, decimals)} ± {format_fixed(error, decimals)}"


def is_precise_to_three_digits(value: float, error: float) -> bool:
    """Return whether two standard `error`s are within half a unit of the third digit of `value`."""
    return (
        not math.isfinite(value)
        or not error
        or -math.log10(4 * error) >= count_decimals(value, digits=3)
    )


def format_estimate(value: float, error: float) -> str:
    """Format `value` to three digits, with its standard `error` if that reaches the last one."""
    is_precise = is_precise_to_three_digits(value, error)
    return format_number(value, 3) if is_precise else format_with_error(value, error)


def format_compact(value: float, digits: int = 3) -> str:
    """Format a setting or a count without trailing zeros. NaN, for no such value, is a dash."""
    if math.isnan(value):
        return "–"
    if math.isfinite(value) and value == round(value) and abs(value) < 1e9:
        return f"{int(value):,}".replace("-", "−")
    text = format_number(value, digits)
    return text.rstrip("0").rstrip(".") if "." in text and "×" not in text else text


def format_coordinate(value: float, span: float) -> str:
    """Format `value` to at least one pixel's precision on an axis of length `span`."""
    return (
        format_fixed(value, count_decimals(span, digits=4))
        if math.isfinite(value)
        else format_fixed(value, 0)
    )


def format_superscript(exponent: int) -> str:
    return str(exponent).translate(_SUPERSCRIPTS)


def _compute_exponent(value: float) -> int:
    return math.floor(math.log10(abs(value))) if math.isfinite(value) else 0
