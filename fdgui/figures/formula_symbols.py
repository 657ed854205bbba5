"""Use the symbols of the user's axis labels in formulas and default texts, in place of x and y."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from fdgui.document.schema import Scene

from .marks import FormulaTerm
from .typesetting import convert_tex_to_text

_UNIT_PATTERN = re.compile(r"\s+[(\[].*[)\]]$")
# Upright text, a command, or one letter: only the last can be x or y.
_TOKEN_PATTERN = re.compile(r"\\(?:text\w*|mathrm|operatorname)\{[^}]*\}|\\[a-zA-Z]+|[^\W\d_]")
_TEXT_VARIABLE_PATTERN = r"(?<![A-Za-z])(?:x\d+|[xy](?![A-Za-z]))"
_RESERVED_SYMBOLS = frozenset("efgnpFPRπ")  # titles and legends use these for something else


def parse_symbol(label: str) -> str:
    """Return the one letter that `label` names, as in "t (s)" or "Angle $\\theta$", or ""."""
    label = _UNIT_PATTERN.sub("", label.strip())
    if match := re.fullmatch(r"(?:[^$]*\s)?\$([^$]+)\$", label):
        label = convert_tex_to_text(match[1]).strip()
    return label if len(label) == 1 and label.isalpha() else ""


def italicize_symbol(symbol: str) -> str:
    """Return the mathematical italic form of a Latin or Greek letter; any other is unchanged."""
    name = unicodedata.name(symbol, "") if symbol else ""
    match = re.fullmatch(r"(?:LATIN|GREEK) (SMALL|CAPITAL) LETTER (\w+)", name)
    if symbol == "h":  # which Unicode has only as the Planck constant
        return "ℎ"
    try:
        return unicodedata.lookup(f"MATHEMATICAL ITALIC {match[1]} {match[2]}") if match else symbol
    except KeyError:
        return symbol


def list_axis_symbols(scene: Scene) -> list[str]:
    """Return the symbol of each input and then of the output; "" for one that has none."""
    input_count, labels = scene.shape.input_count, scene.labels
    x, y = parse_symbol(labels.x), parse_symbol(labels.y)
    if input_count > 2 or x == y:
        return [""] * (input_count + 1)
    return [x, y, ""] if input_count == 2 else [x, y if scene.task == "regression" else ""]


def build_text_symbols(scene: Scene) -> dict[str, str]:
    """Return the axes' symbols by default variable name, for `rename_text_variables`."""
    if not (scene.labels.x or scene.labels.y) or scene.shape.input_count > 2:
        return {}
    names = ("x", "y") if scene.shape.input_count == 1 else ("x1", "x2", "y")
    pairs = zip(names, list_axis_symbols(scene), strict=True)
    symbols = {name: symbol for name, symbol in pairs if symbol and symbol not in _RESERVED_SYMBOLS}
    unchanged_names = set(names) - symbols.keys()
    return symbols if unchanged_names.isdisjoint(symbols.values()) else {}


def rename_text_variables(text: str, symbols: Mapping[str, str], user_names: Iterable[str]) -> str:
    """Return `text` with `symbols` for its variables, except within any of `user_names`."""
    if not symbols:
        return text
    pattern = "|".join([*map(re.escape, user_names), f"({_TEXT_VARIABLE_PATTERN})"])
    return type(text)(re.sub(pattern, lambda match: symbols.get(match[1], match[0]), text))


def rename_variables(terms: Sequence[FormulaTerm], scene: Scene) -> Sequence[FormulaTerm]:
    """Return `terms` with the axes' symbols, unless the formula uses one for something else."""
    if not (scene.labels.x or scene.labels.y) or scene.shape.input_count != 1:
        return terms
    symbols = {old: new for old, new in zip("xy", list_axis_symbols(scene), strict=True) if new}
    tokens = {token for term in terms for token in _TOKEN_PATTERN.findall(term.tex)}
    used_symbols = set(map(convert_tex_to_text, tokens - symbols.keys()))
    if not used_symbols.isdisjoint(symbols.values()):
        return terms

    def rename_token(match: re.Match[str]) -> str:
        return italicize_symbol(symbols[match[0]]) if match[0] in symbols else match[0]

    return [term._replace(tex=_TOKEN_PATTERN.sub(rename_token, term.tex)) for term in terms]
