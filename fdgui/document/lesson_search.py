"""Search the lessons' titles and notes, with the glossary's synonyms."""

from functools import cache

from .glossary import iter_term_matches, normalize_text
from .lessons import lesson, lesson_names
from .sections import SECTION_TITLES

_TITLE_WEIGHT = 20  # relative to an occurrence in the notes
_LITERAL_WEIGHT = 3  # relative to an occurrence of a synonym


def search_lessons(query: str) -> list[str]:
    """Return the names of the lessons with every word or term of `query`, the best match first."""
    groups = _expand_query(normalize_text(query))
    scores = {}
    for name in lesson_names():
        group_scores = [_score_phrases(name, phrases) for phrases in groups]
        if all(group_scores):
            scores[name] = name == query.strip(), sum(group_scores)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _expand_query(query: str) -> list[list[str]]:
    """Return a list for each word or term of `query`: its own text, then any synonyms."""
    groups, remainder = [], query
    for position, entry in iter_term_matches(query):
        groups.append([query[position], *map(normalize_text, (*entry.names, *entry.related))])
        remainder = remainder.replace(query[position], " ", 1)
    return groups + [[word] for word in remainder.split()]


def _score_phrases(name: str, phrases: list[str]) -> int:
    title, body = _build_search_texts(name)
    # The leading space matches the start of a word, so that "ERM" does not match "term".
    counts = [_TITLE_WEIGHT * title.count(f" {p}") + body.count(f" {p}") for p in phrases]
    return _LITERAL_WEIGHT * counts[0] + sum(counts[1:])


@cache
def _build_search_texts(name: str) -> tuple[str, str]:
    """Return the lesson's name and title, and all its other text, with a space before each word."""
    document = lesson(name)
    texts = [document.summary, document.section]
    texts += [SECTION_TITLES.get(document.section, "")] * bool(document.section)
    for scene in document.scenes:
        texts += scene.title, scene.notes, scene.try_this
        texts += [scene.question.text, scene.question.explanation] if scene.question else []
    body = " ".join(texts).translate(str.maketrans(dict.fromkeys('*_([“"$\\', " ")))
    return normalize_text(f" {name} {document.title}"), " ".join(
        ["", *normalize_text(body).split()]
    )
