"""Format a fitted polynomial's equation, using the data's units and column names."""

from functools import reduce
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from engine.core.sample import Array, ColumnNames
from engine.models.bases import BoundingBox
from engine.models.linear_model import LinearModel
from engine.models.power_series import list_origins, select_check_points
from fdgui.figures.formula_symbols import italicize_symbol, list_axis_symbols
from fdgui.figures.marks import FormulaTerm
from fdgui.figures.number_format import SUBSCRIPT_DIGITS, format_superscript
from fdgui.figures.principle_view import LearnerContext

_TOLERANCE = 1e-3  # a fraction of the curve's height: less than a pixel
_MAX_UNCENTRED_DIGITS = 6  # if powers of x need more digits, also try powers of x − x₀
_MAX_DIGITS = 15
_MAX_UNABRIDGED_TERMS = 4  # an equation with no more terms is complete, however long
_MAX_NODES = 5000
_MAX_EQUATION_LENGTH = 80  # characters, excluding the left-hand side
_MAX_NAME_LENGTH = 32


class _PolynomialExpansion(NamedTuple):
    origin: Array
    powers: Array  # (terms, inputs), by ascending total degree
    coefficients: Array
    digits: int  # significant digits that the coefficients need to reproduce the curve
    is_exact: bool = True  # False if no number of digits reproduces the fit at the sample's points


def build_equation_terms(context: LearnerContext) -> list[FormulaTerm]:
    """Return the displayed fit's equation, or [] if it is not a single polynomial."""
    sample, degree = context.snapshot.sample, _find_degree(context)
    if degree is None or (degree + 2) ** sample.input_count > _MAX_NODES:
        return []
    # Use one node more than the degree needs, to detect a function that is not a polynomial.
    box, nodes = BoundingBox.from_sample(sample), chebyshev.chebpts1(degree + 2)
    grid = np.stack(np.meshgrid(*[nodes] * sample.input_count, indexing="ij"), axis=-1)
    x = box.centre + box.radius * grid.reshape(-1, sample.input_count)
    # An outlying x can make the curve far higher between the points than at them, so check both.
    check_points = select_check_points(sample.x)
    x = np.vstack([x, check_points])
    output = context.learner_result.model.compute_output(x)
    values = output[:, 1] - output[:, 0] if sample.class_count else output

    expansions: list[_PolynomialExpansion] = []
    for origin in list_origins(check_points):
        with np.errstate(all="ignore"):
            expansions += filter(None, [_interpolate_polynomial(x, values, nodes, box, origin)])
        if any(expansion.digits <= _MAX_UNCENTRED_DIGITS for expansion in expansions):
            break
    if not expansions:
        return []
    names = _format_variable_names(sample.names)
    names.append("f" if sample.class_count else _truncate_name(sample.names.output))
    symbols = list_axis_symbols(context.scene)
    pairs = list(zip_longest(symbols[: len(names)], names, fillvalue=""))
    if len({symbol or name for symbol, name in pairs}) == len(names):  # else two would be equal
        names = [italicize_symbol(symbol) or name for symbol, name in pairs]
    *variables, left_side = names
    right_side = _format_expansion(
        min(expansions, key=lambda expansion: expansion.digits),
        variables,
    )
    return [FormulaTerm(text=f"{left_side} = {right_side}", colour=context.colour)]


def _find_degree(context: LearnerContext) -> int | None:
    model = context.learner_result.model
    if (coefficients := model.coefficients) is not None:
        return len(coefficients) - 1
    is_single_function = isinstance(model, LinearModel) and model.function_weights is not None
    return model.degree if is_single_function else None


def _interpolate_polynomial(
    x: Array, values: Array, nodes: Array, box: BoundingBox, origin: Array
) -> _PolynomialExpansion | None:
    """Interpolate `values` by a polynomial in x − `origin`; None if they are not one.

    `x` is the grid of `nodes`, followed by points of the sample.
    """
    term_count, input_count = len(nodes) - 1, len(origin)
    grid_size = len(nodes) ** input_count
    to_series = np.linalg.pinv(chebyshev.chebvander(nodes, term_count - 1))
    series = reduce(
        lambda tensor, _: np.tensordot(tensor, to_series, (0, 1)),
        range(input_count),
        values[:grid_size].reshape((len(nodes),) * input_count),
    )
    rounding_error = 1e-13 * np.abs(values).max()
    tensor = np.where(np.abs(series) > rounding_error, series, 0)
    for centre, radius in zip(box.centre[0] - origin, box.radius[0], strict=True):
        tensor = np.tensordot(tensor, _build_chebyshev_matrix(term_count, centre, radius), (0, 0))

    powers: Array = np.array(sorted(np.ndindex(tensor.shape), key=lambda p: (sum(p), p[::-1])))
    powers = powers[powers.sum(axis=1) < term_count]
    monomials = np.prod((x - origin)[:, None] ** powers, axis=-1)
    coefficients = tensor[tuple(powers.T)]
    is_significant = ~(np.abs(monomials * coefficients).max(axis=0) <= 100 * rounding_error)
    tolerances = np.concatenate(
        [
            np.full(len(part), _compute_tolerance(part, is_constant=len(powers) == 1))
            for part in np.split(values, [grid_size])
        ]
    )
    for digits in range(3, _MAX_DIGITS + 1):
        rounded = np.array([float(f"{c:.{digits - 1}e}") for c in coefficients[is_significant]])
        is_reproduced = np.abs(monomials[:, is_significant] @ rounded - values) <= tolerances
        if is_reproduced.all():
            return _PolynomialExpansion(origin, powers[is_significant], rounded, digits)
    if is_reproduced[:grid_size].all() and len(rounded) > _MAX_UNABRIDGED_TERMS:
        return _PolynomialExpansion(origin, powers[is_significant], rounded, _MAX_DIGITS + 1, False)
    return None


def _compute_tolerance(values: Array, is_constant: bool) -> float:
    height = abs(values[0]) if is_constant else np.ptp(values)
    return float(_TOLERANCE * height + 1e-11 * np.abs(values).max())


def _build_chebyshev_matrix(term_count: int, centre: float, radius: float) -> Array:
    """Return a matrix whose row k is Tₖ((t − centre) / radius) in ascending powers of t."""
    rows = np.eye(term_count)
    for k in range(1, term_count):
        times_u = (np.roll(rows[k - 1], 1) - centre * rows[k - 1]) / radius
        rows[k] = 2 * times_u - rows[k - 2] if k > 1 else times_u
    return rows


def _format_expansion(expansion: _PolynomialExpansion, names: list[str]) -> str:
    variables = [
        f"({name} {'−' if offset > 0 else '+'} {_format_significant_digits(abs(offset), 15)})"
        if offset
        else name
        for name, offset in zip(names, expansion.origin, strict=True)
    ]

    def format_terms(digits: int) -> list[str]:
        term_texts = []
        for c, powers in zip(expansion.coefficients, expansion.powers, strict=True):
            factors = [
                v + format_superscript(p) * (p > 1)
                for v, p in zip(variables, powers.tolist(), strict=True)
                if p
            ]
            sign, magnitude = "−" if c < 0 else "+", _format_significant_digits(abs(c), digits)
            term_texts.append(" ".join([sign, magnitude, *factors]))
        return term_texts

    displayed_terms = format_terms(expansion.digits)
    is_too_long = len(" ".join(displayed_terms)) > _MAX_EQUATION_LENGTH
    if (is_too_long and len(displayed_terms) > _MAX_UNABRIDGED_TERMS) or not expansion.is_exact:
        # An equation with omitted terms cannot be evaluated, so 4 digits are enough.
        # At least one term is omitted: a complete equation must have all its digits.
        *leading_terms, _, last_term = format_terms(min(expansion.digits, 4))
        while (
            len(leading_terms) > 2
            and len(" ".join([*leading_terms, "+ ⋯", last_term])) > _MAX_EQUATION_LENGTH
        ):
            leading_terms.pop()
        displayed_terms = [*leading_terms, "+ ⋯", last_term]
    text = " ".join(displayed_terms) or "+ 0"
    return text[2:] if text[0] == "+" else f"−{text[2:]}"


def _format_significant_digits(value: float, digits: int) -> str:
    """Format `value` to `digits` significant digits, without trailing zeros."""
    rounded = float(f"{value:.{digits - 1}e}")
    if 1e-4 <= rounded < 1e6:
        return np.format_float_positional(rounded, trim="-")
    mantissa, exponent = np.format_float_scientific(rounded, trim="-").split("e")
    return f"{mantissa}×10{format_superscript(int(exponent))}"


def _format_variable_names(names: ColumnNames) -> list[str]:
    """Return each input's name, truncated and bracketed so that an exponent can follow it."""
    if names.inputs == ColumnNames.build_default(len(names.inputs)).inputs:
        return [name.translate(SUBSCRIPT_DIGITS) for name in names.inputs]
    return [
        _truncate_name(name) if name.isidentifier() else f"[{_truncate_name(name)}]"
        for name in names.inputs
    ]


def _truncate_name(name: str) -> str:
    return name if len(name) <= _MAX_NAME_LENGTH else f"{name[: _MAX_NAME_LENGTH - 1]}…"
