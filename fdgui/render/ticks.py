"""Computes tick positions and formats their labels."""

import math
from collections.abc import Iterator
from decimal import Decimal

from fdgui.figures.marks import MathText

Ticks = list[tuple[float, str]]

_MIN_INTERVAL_COUNT = 2.25  # between ticks, so that an axis has at least two labels
_TICK_DENSITY = 1.15 / math.sqrt(300)  # the count grows with the square root of the length


def select_min_tick_step(span: float, length: float) -> float:
    """Return the step, 1, 2 or 5 times a power of ten, for an axis of `length` pixels."""
    interval_count = _MIN_INTERVAL_COUNT * max(1, _TICK_DENSITY * math.sqrt(length))
    max_step = span / interval_count
    return float(max(step for step in generate_tick_steps(max_step / 10) if step <= max_step))


def generate_tick_steps(min_step: float) -> Iterator[Decimal]:
    """Yield 1, 2, 5, 10, ... times a power of ten, from `min_step` up, as exact decimals."""
    exponent = math.floor(math.log10(min_step))
    steps = (Decimal(m).scaleb(exponent + decade) for decade in range(4) for m in (1, 2, 5))
    return (step for step in steps if step >= min_step * 0.999)


def compute_linear_ticks(low: float, high: float, step: Decimal) -> Ticks:
    """Return the multiples of `step` in [`low`, `high`], labelled in one common format."""
    tolerance = step / 10**6  # includes a limit of 0.3, whose float is slightly smaller
    first = math.ceil((Decimal(low) - tolerance) / step)
    last = math.floor((Decimal(high) + tolerance) / step)
    values = [step * k for k in range(first, last + 1)]
    exponent = max(map(abs, values), default=step).adjusted()
    if exponent >= -4 and (exponent < 7 or step.adjusted() < 5):
        return [(float(value), _format_fixed(value, step)) for value in values]

    def format_label(value: Decimal) -> str:
        mantissa = _format_fixed(value.scaleb(-exponent), step.scaleb(-exponent))
        return _format_scientific(mantissa, exponent)

    return [(float(value), format_label(value)) if value else (0, "0") for value in values]


def compute_log_ticks(low: float, high: float, mantissas: tuple[int, ...], stride: int) -> Ticks:
    """Return `mantissas` times every `stride`-th power of ten, from 10^`low` to 10^`high`."""
    exponents = range(math.floor(low / stride) * stride, math.floor(high + 1e-9) + 1, stride)
    values = [
        Decimal(mantissa).scaleb(exponent)
        for exponent in exponents
        for mantissa in mantissas
        if low - 1e-9 <= exponent + math.log10(mantissa) <= high + 1e-9
    ]
    if all(-3 <= value.adjusted() <= 4 for value in values):
        return [(float(value), _format_fixed(value, value)) for value in values]

    def format_label(value: Decimal) -> MathText:
        return MathText(_format_scientific(f"{value:e}"[0], value.adjusted()).removeprefix("1×"))

    return [(float(value), format_label(value)) for value in values]


def _format_fixed(value: Decimal, step: Decimal) -> str:
    grouping = "," if abs(value) >= 10_000 or step >= 2_000 else ""
    return f"{value:{grouping}.{max(0, -step.adjusted())}f}".replace("-", "−")


def _format_scientific(mantissa: str, exponent: int) -> MathText:
    return MathText(f"{mantissa}×10^{{{exponent}}}".replace("-", "−"))
