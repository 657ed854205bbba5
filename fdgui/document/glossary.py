"""The glossary, and functions that find its terms and symbols in text."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple


class GlossaryEntry(NamedTuple):
    term: str
    definition: str
    synonyms: tuple[str, ...] = ()
    symbols: tuple[str, ...] = ()
    related: tuple[str, ...] = ()  # words that only widen a search of the lessons

    @property
    def names(self) -> tuple[str, ...]:
        return self.term, *self.synonyms


@cache
def load_glossary() -> dict[str, GlossaryEntry]:
    """Return the entries by term, in alphabetical order."""
    tables = tomllib.loads((files("fdgui_assets") / "glossary.toml").read_text("utf-8"))
    return {
        term: GlossaryEntry(
            term, fields.pop("definition"), **{key: tuple(items) for key, items in fields.items()}
        )
        for term, fields in sorted(tables.items(), key=lambda item: item[0].casefold())
    }


def normalize_text(text: str) -> str:
    """Return `text` in lower case, with one spelling of hyphens, apostrophes and -ization."""
    text = re.sub(r"[-–\s]", " ", text).replace("’", "'").replace("İ", "I").lower()
    return text.replace("isation", "ization")  # every replacement preserves the length


@cache
def index_names() -> tuple[re.Pattern[str], dict[str, GlossaryEntry]]:
    entries = {
        normalize_text(name): entry for entry in load_glossary().values() for name in entry.names
    }
    alternatives = "|".join(map(re.escape, sorted(entries, key=len, reverse=True)))
    return re.compile(rf"(?<!\w)({alternatives})(?:s|es)?(?!\w)"), entries


def iter_term_matches(text: str) -> Iterator[tuple[slice, GlossaryEntry]]:
    """Yield the position and entry of each term in `text`. The longest name at a position wins."""
    pattern, entries = index_names()
    for match in pattern.finditer(normalize_text(text)):
        yield slice(*match.span()), entries[match[1]]


def find_entries(text: str) -> list[GlossaryEntry]:
    """Return the entries of the terms and symbols in `text`, a heading or a plain-text formula."""
    entries = [entry for _, entry in iter_term_matches(text)]
    # A token is a word or one character, with any accent or subscript.
    for token in re.findall(r"R²|Rₑₘₚ|(?:[A-Za-z]+|\S)[\u0300-\u036f]?(?:_[a-z]+)?", text):
        entries += _find_symbol_entries(token) or _find_symbol_entries(token.partition("_")[0])
    return list(dict.fromkeys(entries))


def _find_symbol_entries(symbol: str) -> list[GlossaryEntry]:
    return [entry for entry in load_glossary().values() if symbol in entry.symbols]


def search_glossary(query: str) -> list[GlossaryEntry]:
    """Return the entries with `query` as a symbol, or else in a name and then in a definition."""
    entries, phrase = load_glossary().values(), normalize_text(query.strip())
    in_names = [e for e in entries if any(phrase in normalize_text(name) for name in e.names)]
    in_definitions = [e for e in entries if phrase in normalize_text(e.definition)]
    return _find_symbol_entries(query.strip()) or list(dict.fromkeys(in_names + in_definitions))
