"""Parsing, evaluation and validation of user-entered formulas."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy import cos, e, exp, log, pi, sin, sqrt

from engine.core.errors import Refusal
from engine.sources.formula import MAX_FORMULA_LENGTH, FormulaError, parse_formula
from engine.sources.input_distributions import NormalInputs, UniformInputs
from engine.sources.regression_function import FunctionSource

POINTS = np.random.default_rng(0).uniform(0.1, 0.9, (20, 2))
x = x1 = POINTS[:, 0]
x2 = POINTS[:, 1]
EXPECTED_VALUES = {
    "x^2": x**2,
    "x**2": x**2,
    "X²": x**2,
    "x⁻¹": 1 / x,
    "2x": 2 * x,
    "2 sin(x)": 2 * sin(x),
    "SIN(2*PI*X)": sin(2 * pi * x),
    "sin(2πx)": sin(2 * pi * x),
    "sin 2pix cos x": sin(2 * pi * x) * cos(x),
    "sin x + 1": sin(x) + 1,
    "sin x / x": sin(x) / x,
    "sinc(3x)": sin(3 * x) / (3 * x),
    "sin²x": sin(x) ** 2,
    "sin^2(x)": sin(x) ** 2,
    "sin(x)^2": sin(x) ** 2,
    "sin x^2": sin(x**2),
    "xsin(x)": x * sin(x),
    "np.sin(math.pi*x)": sin(pi * x),
    "|x - 0.5|": abs(x - 0.5),
    "abs(x − .5)": abs(x - 0.5),
    "||x - 0.5| - 0.2|": abs(abs(x - 0.5) - 0.2),
    "2|x - 1||x - 0.5|": 2 * abs(x - 1) * abs(x - 0.5),
    "|x(1 - 3|x|)|": abs(x * (1 - 3 * x)),
    "ln|x - 1|": log(1 - x),
    "ln x": log(x),
    "log(x)": log(x),
    "log10(x) + log2(x)": np.log10(x) + np.log2(x),
    "√x(1 − x)": sqrt(x) * (1 - x),
    "y = 3 × x ÷ 2": 1.5 * x,
    "g(x) = x·x": x * x,
    " F(x1, x2)=x1 x2": x1 * x2,
    "x₁² + x_2": x1**2 + x2,
    "x1^2x2": x1**2 * x2,
    "e^-x^2": exp(-(x**2)),
    "xe^x": x * exp(x),
    "piexp(x)": pi * exp(x),
    "2e^(2)x": 2 * e**2 * x,
    "2e-1x": 0.2 * x,
    "2e-x": 2 * e - x,
    "-x^2": -(x**2),
    "2^3^x": 2 ** (3**x),
    "1 - x - x": 1 - 2 * x,
    "1/x/2": 0.5 / x,
    "1/2 x": x / 2,
    "x*-2": -2 * x,
    "(x + 1)[x - 1]": x**2 - 1,
    "x^{2}": x**2,
    "max(x, 0.5) - min(x, 0.2)": np.maximum(x, 0.5) - np.minimum(x, 0.2),
    "mod(3x, 1) + step(x - 0.5)": 3 * x % 1 + (x >= 0.5),
    "pi": np.full(20, pi),
    "007": np.full(20, 7),
}
FORMULA_TOKENS = [*"xxx1209.e+-*/^()|, π²√", "sin", "ln", "tan", "max(", "x1", "x2"]


def get_formula_error(formula, **fields):
    return FunctionSource(formula=formula, **fields).get_validation_error("regression")


def _combine_expressions(expressions):
    pairs = st.tuples(expressions, expressions)
    return st.one_of(
        pairs.map(lambda p: (f"({p[0][0]} + {p[1][0]})", p[0][1] + p[1][1])),
        pairs.map(lambda p: (f"[{p[0][0]}−{p[1][0]}]", p[0][1] - p[1][1])),
        pairs.map(lambda p: (f"({p[0][0]})({p[1][0]})", p[0][1] * p[1][1])),
        expressions.map(lambda p: (f"|({p[0]})|", abs(p[1]))),
        expressions.map(lambda p: (f"2 Sin({p[0]})²", 2 * sin(p[1]) ** 2)),
    )


@pytest.mark.parametrize("text", EXPECTED_VALUES)
def test_parses_common_mathematical_notation(text):
    formula = parse_formula(text)
    actual = formula(POINTS[:, : formula.input_count])
    np.testing.assert_allclose(actual, EXPECTED_VALUES[text], rtol=1e-12)


@pytest.mark.parametrize(("text", "input_count"), [("3", 1), ("x", 1), ("x1", 2), ("x2", 2)])
def test_variable_names_determine_input_count(text, input_count):
    assert parse_formula(text).input_count == input_count


# ▸ marks the expected error position.
@pytest.mark.parametrize(
    ("marked_text", "message"),
    [
        ("▸", "missing"),
        ("y = ▸", "missing"),
        ("x +▸", "missing"),
        ("x * ▸* 2", "missing"),
        ("sin(▸)", "missing"),
        ("x ▸2", "operator is missing"),
        ("1.2▸.3", "operator is missing"),
        ("2 sin▸(x", "not closed"),
        ("▸|x", "not closed"),
        ("x + 1▸)", "closes nothing"),
        ("(x▸]", "closes nothing"),
        ("0▸,5x", "with a point"),
        ("max(x▸)", "two values"),
        ("g(x) = x² − ▸sine(x)", "Did you mean sin"),
        ("x + ▸y", "x1 and x2"),
        ("x + ▸x1", "x1 and x2"),
        ("x2 + ▸x", "x1 and x2"),
        ("▸x3", "x1 and x2"),
        ("x ▸% 2", "no meaning"),
        ("▸1e999", "too large"),
        ("1/2▸x", "divisor"),
        ("e^-2▸x", "exponent"),
        ("√2▸x", "root"),
        ("sin x▸/2", "argument"),
        ("sin x▸(1 - x)", "argument"),
        ("log2▸5", "needs brackets"),
        ("sin▸^-1(x)", "asin"),
    ],
)
def test_syntax_error_reports_position(marked_text, message):
    with pytest.raises(FormulaError, match=message) as exc_info:
        parse_formula(marked_text.replace("▸", ""))
    assert exc_info.value.position == marked_text.index("▸")


@pytest.mark.parametrize("text", ["x^2x", "(x+1)^2x", "x1^2x1"])
def test_ambiguous_exponent_with_implicit_product_is_rejected(text):
    with pytest.raises(Refusal, match="unclear where the exponent ends"):
        parse_formula(text)


def test_formula_error_is_picklable_refusal():
    with pytest.raises(Refusal) as exc_info:
        parse_formula("x +")
    copy = pickle.loads(pickle.dumps(exc_info.value))
    assert (copy.position, str(copy)) == (3, get_formula_error("x +"))


@pytest.mark.parametrize(
    "text",
    ["print(x)", "x.real", "'x' * 9", "[x for x in x]", "lambda: 1", "x; x", "1 << 9", "x\0", "1j"],
)
def test_python_syntax_is_rejected(text):
    with pytest.raises(FormulaError):
        parse_formula(text)


@pytest.mark.parametrize(
    "text", ["(" * 99 + "x" + ")" * 99, "-" * 199 + "x", "x^" * 99 + "x", "sin" * 66 + "x"]
)
def test_deep_nesting_is_refused(text):
    with pytest.raises(FormulaError, match="too deeply"):
        parse_formula(text)


def test_formula_above_max_length_is_refused():
    longest_formula = parse_formula("x" * MAX_FORMULA_LENGTH)
    np.testing.assert_allclose(longest_formula(POINTS[:, :1]), x**MAX_FORMULA_LENGTH)
    with pytest.raises(FormulaError, match="too long"):
        parse_formula("x" * (MAX_FORMULA_LENGTH + 1))


@given(
    st.recursive(
        st.sampled_from([("x", x), ("π", pi), ("1.5", 1.5)]), _combine_expressions, max_leaves=6
    )
)
def test_generated_formula_evaluates_to_expected_value(expression):
    text, value = expression
    np.testing.assert_allclose(parse_formula(text)(POINTS[:, :1]), value, rtol=1e-9, atol=1e-12)


@settings(max_examples=300)
@given(st.text(max_size=8) | st.lists(st.sampled_from(FORMULA_TOKENS), max_size=7).map("".join))
def test_arbitrary_text_yields_finite_function_or_error_message(text):
    curve = FunctionSource(formula=text)
    if reason := curve.get_validation_error("regression"):
        assert reason.endswith((".", "?"))
    else:
        assert np.isfinite(curve.get_truth("regression").get_quadrature_rule(0).true_output).all()


def test_evaluation_is_thread_safe():
    formula = parse_formula("+".join("x" * 50))
    with ThreadPoolExecutor(4) as pool:
        values = pool.map(lambda k: formula(np.full((5000, 1), float(k))), range(40))
    assert all((value == 50 * k).all() for k, value in enumerate(values))


@pytest.mark.parametrize(
    ("text", "location_text"),
    [
        ("1/x", "x = 0,"),
        ("x^-0.5", "x = 0,"),
        ("ln x", "x = 0,"),
        ("x/x^2", "x = 0,"),
        ("1/(x - 0.3)", "x = 0.3,"),
        ("1/(x^2 - 0.5)", "x = 0.7071,"),
        ("100x + 0.000001/(x^2 - 0.5)", "x = 0.7071,"),
        ("ln|x^2 - 0.5|", "x = 0.7071,"),
        ("1/(x^2 - 0.6x + 0.09)", "x = 0.3,"),
        ("1/(x^3 - 0.9x^2 + 0.27x - 0.027)", "x = 0.3,"),
        ("1/(x^3 - 2.1x^2 + 1.47x - 0.343)", "x = 0.7,"),
        ("sin(x)/(x(x^2 - 0.5))", "x = 0.7071,"),
        ("sqrt((x - 0.3)^2 - 1e-12)", "x = 0.3,"),
        ("tan(2x)", "x = 0.7854,"),
        ("tan(pi x/2)", "x = 1,"),
        ("sqrt(0.5 - x)", "x = 0.5"),
        ("asin(2x)", "x = 0.5"),
        ("1/0", "x = 0,"),
        ("9^9^9^9", "x = 0,"),
        ("exp(200x)", "x = 1,"),
        ("1/(x1^2 + x2 - 0.7)", "x2 = "),
        ("ln((x1^2 - 0.5)^2 + (x2^2 - 0.2)^2)", "x1 = 0.7071, x2 = 0.4472"),
    ],
)
def test_singularity_in_input_range_is_refused_with_location(text, location_text):
    assert location_text in get_formula_error(text)


@pytest.mark.parametrize(
    "text",
    [
        "tan x",
        "1/(x + 0.0001)",
        "ln(x + 1e-9)",
        "sqrt(x(1 - x)) sin(2.1pi/(x + 0.05))",
        "sin(x)/x",
        "(e^x - 1)/x",
        "(1 - cos x)/x^2",
        "x ln x",
        "x^x",
        "exp(-1/x)",
        "sin(1/x)",
        "|x - 0.3|/(x - 0.3)",
        "|x - 0.3|^0.1",
        "1/(1 + exp(-500(x - 0.5)))",
        "exp(100x)/(x + 1)",
        "exp(-1000x)/(x + 1)",
        "exp(300(x - 0.9))/(2 - x)",
        "sin(10sqrt(x1^2 + x2^2))/sqrt(x1^2 + x2^2)",
        "x1 x2/(x1^2 + x2^2)",
    ],
)
def test_steep_bounded_function_is_accepted(text):
    curve = FunctionSource(formula=text)
    assert curve.get_validation_error("regression") is None
    assert np.isfinite(curve.get_truth("regression").get_quadrature_rule(1).true_output).all()


def test_removable_singularity_evaluates_to_limit():
    assert parse_formula("sin(x)/x")(np.zeros((1, 1))) == pytest.approx(1)
    assert parse_formula("x ln x")(np.zeros((1, 1))) == pytest.approx(0, abs=1e-7)


def test_validation_uses_input_distribution_range():
    assert get_formula_error("1/x", inputs=UniformInputs(low=1, high=2)) is None
    assert get_formula_error("sqrt(x)") is None
    assert "no finite" in get_formula_error("sqrt(x)", inputs=NormalInputs())


def test_function_growing_faster_than_normal_tail_is_refused():
    standard_normal = NormalInputs(mean=0, sigma=1)
    assert "so fast" in get_formula_error("exp(x^2/4)", inputs=standard_normal)
    assert get_formula_error("exp(3x)", inputs=standard_normal) is None
