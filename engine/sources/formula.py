"""Parse formulas in mathematical notation, such as 2 sin(πx) − x², into expression trees.

The text never reaches Python's parser. The tree holds only numbers, inputs and the operations
listed here, so evaluating it can run no code, and takes a time bounded by its length.
"""

import ast
import difflib
import itertools
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from simpleeval import SimpleEval

from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array

MAX_FORMULA_LENGTH = 200
_MAX_DEPTH = 16

_VARIABLE_COLUMNS = {"x": 0, "x1": 0, "x2": 1}
_CONSTANTS = {"pi": np.pi, "π": np.pi, "e": np.e}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sin": np.sin, "cos": np.cos, "tan": np.tan, "sinc": lambda x: np.sinc(x / np.pi),
    "asin": np.arcsin, "acos": np.arccos, "atan": np.arctan,
    "arcsin": np.arcsin, "arccos": np.arccos, "arctan": np.arctan,
    "sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh,
    "exp": np.exp, "ln": np.log, "log": np.log, "log2": np.log2, "log10": np.log10,
    "sqrt": np.sqrt, "√": np.sqrt, "cbrt": np.cbrt, "abs": np.abs, "sign": np.sign, "sgn": np.sign,
    "floor": np.floor, "ceil": np.ceil, "round": np.rint, "step": lambda x: np.heaviside(x, 1),
    "min": np.minimum, "max": np.maximum, "mod": np.mod,
}  # fmt: skip
_BINARY_FUNCTIONS = {"min", "max", "mod"}
_LOGARITHMS_AND_ROOTS = {"ln", "log", "log2", "log10", "sqrt", "√"}
_OPERATORS = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.USub: np.negative,
}  # fmt: skip
_BRACKETS = {"(": ")", "[": "]", "{": "}", "|": "|"}

# Maps one character to one, so that positions still refer to the original text.
_HOMOGLYPHS = str.maketrans("−–—×·⋅∗÷₁₂", "---****/12")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_LEFT_SIDE = re.compile(r"\s*(?:y|z|[fgy]\s*(?:\([x12_,\s]*\))?)?\s*=", re.IGNORECASE)
_KNOWN_NAMES = sorted([*_FUNCTIONS, *_CONSTANTS], key=len, reverse=True)
_TOKEN = re.compile(
    r"(?P<space>\s+|(?:np|numpy|math)\.)"
    r"|(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)"
    r"|(?P<superscript>⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
    r"|(?!(?<=[a-wyz])e(?!xp))"  # so that “sine” is a misspelling, and not sin e
    rf"(?P<name>{'|'.join(_KNOWN_NAMES)}|x(?:_?[0-9]+)?)"
    r"|(?P<symbol>\*\*|[-+*/^,|()\[\]{}])",
    re.IGNORECASE,
)

# A context variable, because the UI thread and the worker evaluate concurrently.
_current_points: ContextVar[Array] = ContextVar("points")
_evaluator = SimpleEval(
    _OPERATORS, _FUNCTIONS, lambda name: _current_points.get()[..., _VARIABLE_COLUMNS[name.id]]
)


class FormulaError(Refusal):
    """A syntax error at index `position` of the text (its length, if the text ends early)."""

    def __init__(self, reason: str, position: int) -> None:
        super().__init__(reason, position)
        self.reason, self.position = reason, position

    def __str__(self) -> str:
        return f"At character {self.position + 1} of the formula: {self.reason}"


@dataclass(frozen=True, eq=False)
class ParsedFormula:
    """A function of x, or of x1 and x2."""

    tree: ast.expr
    input_count: int
    # Zeros of these may be poles or domain boundaries: divisors, arguments of ln, and so on.
    critical_subexpressions: tuple[ParsedFormula, ...] = ()

    def __call__(self, x: Array) -> Array:
        """Return the values at (..., inputs) points `x`, with NaN where they are not finite.

        A removable singularity, such as 0 in sin(x)/x or x ln x, gets the value of a nearby point.
        """
        values = self._evaluate_tree(x)
        offsets_by_input = [(1e-9, -1e-9), (7e-10, -7e-10)][: self.input_count]
        for perturbation in itertools.product(*offsets_by_input):
            is_undefined = np.isnan(values)
            if not is_undefined.any():
                break
            points = x[is_undefined]
            values[is_undefined] = self._evaluate_tree(points + perturbation * (1 + np.abs(points)))
        values[np.isinf(values)] = np.nan
        return values

    def _evaluate_tree(self, x: Array) -> Array:
        token = _current_points.set(x)
        try:
            with np.errstate(all="ignore"):
                return np.full(x.shape[:-1], _evaluator.eval("", self.tree), dtype=float)
        finally:
            _current_points.reset(token)


@lru_cache(maxsize=64)
def parse_formula(text: str) -> ParsedFormula:
    """Parse `text`, raising `FormulaError` if it is invalid."""
    if len(text) > MAX_FORMULA_LENGTH:
        reason = f"it is too long. Keep it to {MAX_FORMULA_LENGTH} characters."
        raise FormulaError(reason, MAX_FORMULA_LENGTH)
    return _FormulaParser(_tokenize_formula(text.translate(_HOMOGLYPHS))).parse_all()


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def _tokenize_formula(text: str) -> list[_Token]:
    left_side = _LEFT_SIDE.match(text)
    position = left_side.end() if left_side else 0
    tokens = []
    while position < len(text):
        match = _TOKEN.match(text, position)
        if not match:
            raise _build_unknown_token_error(text, position)
        if match.lastgroup != "space":
            normalized_text = match[0].casefold().replace("_", "").replace("**", "^")
            tokens.append(_Token(str(match.lastgroup), normalized_text, *match.span()))
        position = match.end()
    return [*tokens, _Token("end", "", len(text), len(text))]


def _build_unknown_token_error(text: str, position: int) -> FormulaError:
    for word in re.finditer(r"[^\W\d_]+", text):
        if word.start() <= position < word.end():
            suggestion = "The input is x, or x1 and x2."
            if close_matches := difflib.get_close_matches(word[0].lower(), _KNOWN_NAMES, n=1):
                suggestion = f"Did you mean {close_matches[0]}?"
            return FormulaError(f"“{word[0]}” is not a known name. {suggestion}", word.start())
    return FormulaError(f"“{text[position]}” has no meaning here. Try + − * / or ^.", position)


def _build_call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name), list(arguments), [])


def _find_variables(tree: ast.expr) -> set[str]:
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return names & _VARIABLE_COLUMNS.keys()


def _has_variables(tree: ast.expr) -> bool:
    return bool(_find_variables(tree))


class _FormulaParser:
    """A recursive-descent parser: a formula is a sum of products of signed powers of atoms."""

    def __init__(self, tokens: list[_Token]) -> None:
        self.tokens = tokens
        self.index = 0
        self.depth = 0
        self.expected_closers = [""]  # a stack with one entry per open bracket
        self.variables: set[str] = set()
        self.critical_subexpressions: list[ast.expr] = []

    @property
    def next_token(self) -> _Token:
        return self.tokens[self.index]

    def consume_token(self) -> _Token:
        self.index += 1
        return self.tokens[self.index - 1]

    def accept_symbol(self, *symbols: str) -> str:
        return self.consume_token().text if self.next_token.text in symbols else ""

    def parse_all(self) -> ParsedFormula:
        tree = self.parse_sum()
        if self.next_token.kind != "end":
            raise self.build_unexpected_token_error()
        input_count = 2 if self.variables - {"x"} else 1
        subtrees = filter(_has_variables, self.critical_subexpressions)
        unique_subtrees = {ast.dump(subtree): subtree for subtree in subtrees}.values()
        subexpressions = tuple(ParsedFormula(subtree, input_count) for subtree in unique_subtrees)
        return ParsedFormula(tree, input_count, subexpressions)

    def parse_sum(self) -> ast.expr:
        tree = self.parse_product()
        while sign := self.accept_symbol("+", "-"):
            tree = ast.BinOp(tree, ast.Add() if sign == "+" else ast.Sub(), self.parse_product())
        return tree

    def parse_product(self) -> ast.expr:
        tree = self.parse_unary()
        while True:
            if self.accept_symbol("/"):
                self.critical_subexpressions.append(divisor := self.parse_unary())
                if self.has_implicit_factor():
                    self.reject_adjacent_token("divisor", "1/(2x) or (1/2)x")
                tree = ast.BinOp(tree, ast.Div(), divisor)
            elif self.accept_symbol("*") or self.has_implicit_factor():
                tree = ast.BinOp(tree, ast.Mult(), self.parse_unary())
            else:
                return tree

    def has_implicit_factor(self) -> bool:
        """Return whether a factor comes next with no * before it, as in 2x or x(1 − x)."""
        kind, text, *_ = self.next_token
        return kind == "name" or (text in _BRACKETS and text != self.expected_closers[-1])

    def reject_adjacent_token(self, operand_name: str, examples: str) -> None:
        """Raise `FormulaError` if no space precedes the next token: 1/2x and e^2x are ambiguous."""
        if self.next_token.start == self.tokens[self.index - 1].end:
            reason = f"it is unclear where the {operand_name} ends. Add brackets, as in {examples}."
            raise FormulaError(reason, self.next_token.start)

    def parse_unary(self) -> ast.expr:
        # All recursion passes through this method, so the depth is checked here.
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise FormulaError("it is nested too deeply. Simplify it.", self.next_token.start)
        if sign := self.accept_symbol("+", "-"):
            operand = self.parse_unary()
            tree = operand if sign == "+" else ast.UnaryOp(ast.USub(), operand)
        else:
            base = self.parse_atom()
            tree = self.build_power(base, self.parse_exponent(base))
        self.depth -= 1
        return tree

    def parse_exponent(self, base: ast.expr | None = None) -> ast.expr | None:
        """Parse a superscript or the operand of ^; return None if neither follows."""
        if self.next_token.kind == "superscript":
            return ast.Constant(float(self.consume_token().text.translate(_SUPERSCRIPTS)))
        if not self.accept_symbol("^"):
            return None
        is_bracketed = self.next_token.text in _BRACKETS
        exponent = self.parse_unary()
        if base and self.has_implicit_factor() and not (is_bracketed or _has_variables(exponent)):
            if not _has_variables(base):
                self.reject_adjacent_token("exponent", "e^(2x) or (e^2)x")
            elif self.next_token.text in _find_variables(base):
                # Only a repeated variable is ambiguous: x1^2x2 and x^2sin(x) are products.
                self.reject_adjacent_token("exponent", "x^(2x) or (x^2)x")
        return exponent

    def build_power(self, base: ast.expr, exponent: ast.expr | None) -> ast.expr:
        if exponent is None:
            return base
        if not _is_nonnegative_integer(exponent):
            self.critical_subexpressions.append(base)
        return ast.BinOp(base, ast.Pow(), exponent)

    def parse_atom(self) -> ast.expr:
        token = self.consume_token()
        if token.kind == "number":
            if float(token.text) == np.inf:
                raise FormulaError("this number is too large. Use a smaller one.", token.start)
            return ast.Constant(float(token.text))
        if token.text in _CONSTANTS:
            return ast.Constant(_CONSTANTS[token.text])
        if token.text in _FUNCTIONS:
            return self.parse_call(token)
        if token.kind == "name":
            return self.parse_variable(token)
        if token.text in _BRACKETS:
            return self.parse_bracketed(token)[0]
        raise FormulaError("something is missing here, such as a number or x.", token.start)

    def parse_variable(self, token: _Token) -> ast.expr:
        self.variables.add(token.text)
        if token.text not in _VARIABLE_COLUMNS or self.variables > {"x"}:
            reason = "use x for one input, or x1 and x2 for two. A power is written x^2."
            raise FormulaError(reason, token.start)
        return ast.Name(token.text)

    def parse_bracketed(self, opener: _Token, item_count: int = 1) -> list[ast.expr]:
        """Parse `item_count` comma-separated sums and the bracket that closes `opener`."""
        self.expected_closers.append(closer := _BRACKETS[opener.text])
        items = [self.parse_sum()]
        while len(items) < item_count:
            if not self.accept_symbol(","):
                raise FormulaError("two values are needed, as in max(x, 0).", self.next_token.start)
            items.append(self.parse_sum())
        if self.next_token.kind == "end":
            raise FormulaError(f"this “{opener.text}” is not closed. Add “{closer}”.", opener.start)
        if not self.accept_symbol(closer):
            raise self.build_unexpected_token_error()
        self.expected_closers.pop()
        return [_build_call("abs", *items)] if closer == "|" else items

    def parse_call(self, token: _Token) -> ast.expr:
        name, exponent = token.text, self.parse_exponent()  # as in sin²x
        if exponent and not _is_nonnegative_integer(exponent):
            reason = f"this power is unclear. Write {name}(x)^-1, or asin for an inverse sine."
            raise FormulaError(reason, token.end)
        if name in _BINARY_FUNCTIONS:
            if self.next_token.text != "(":
                reason = f"two values are needed, as in {name}(x, 1)."
                raise FormulaError(reason, self.next_token.start)
            arguments = self.parse_bracketed(self.consume_token(), item_count=2)
        elif self.next_token.text in _BRACKETS:
            arguments = self.parse_bracketed(self.consume_token())
        else:
            arguments = [self.parse_bare_argument(name)]
        if name == "tan":
            self.critical_subexpressions.append(_build_call("cos", *arguments))
        elif name in _LOGARITHMS_AND_ROOTS or name == "mod":
            self.critical_subexpressions.append(arguments[-1])
        return self.build_power(_build_call(name, *arguments), exponent)

    def parse_bare_argument(self, name: str) -> ast.expr:
        """Parse an unbracketed argument, up to the next operator or function: sin 2πx cos x."""
        if name[-1].isdigit():  # log25 could be log(25) or log2(5)
            raise FormulaError(f"{name} needs brackets, as in {name}(x).", self.next_token.start)
        tree = self.parse_unary()
        if name == "√":
            if self.has_implicit_factor() and not _has_variables(tree):
                self.reject_adjacent_token("root", "√(2x) or (√2)x")
            return tree
        while self.next_token.kind == "name" and self.next_token.text not in _FUNCTIONS:
            tree = ast.BinOp(tree, ast.Mult(), self.parse_unary())
        if self.next_token.text in ("/", "("):
            self.reject_adjacent_token("argument", f"{name}(x/2) or {name}(x)/2")
        return tree

    def build_unexpected_token_error(self) -> FormulaError:
        """Return the error for a token that cannot follow a complete expression."""
        if self.next_token.text == ",":
            reason = "a comma has no meaning here. Write decimals with a point, as in 0.5."
        elif self.next_token.text in _BRACKETS.values():
            reason = f"this “{self.next_token.text}” closes nothing. Remove it, or open it earlier."
        else:
            reason = "an operator is missing here, such as * or +."
        return FormulaError(reason, self.next_token.start)


def _is_nonnegative_integer(tree: ast.expr) -> bool:
    """Return whether `tree` is a literal 0, 1, 2, …: an exponent that is valid for any base."""
    value = tree.value if isinstance(tree, ast.Constant) else None
    return isinstance(value, float) and value >= 0 and value.is_integer()
