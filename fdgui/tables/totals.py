"""Detect summary rows (totals, means, ...) of a table or of its groups, by label or by value."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from engine.core.sample import Array

from .cells import TableContext
from .column import TableColumn
from .messages import TableNote, format_count

_MAX_CHECKED_ROWS = 20
_MAX_CHECKED_COLUMNS = 8  # for sums with no keyword, since each column must be parsed
_MAX_GROUP_SIZE = 2000  # of subtotals with no keyword
_MIN_GROUP_SIZE = 3  # with no keyword, a match with fewer rows is too often a coincidence
_TOTAL = (
    "(?:grand |sub[- ]?|sous-|zwischen)?(?:total|totaal|sum|gesamt|somme|razem|ogółem|celkem"
    "|итого?|всего|[合小总総][计計]|汇总)(?:s|e|me|m?a)?"
)
_STATISTICS: dict[str, tuple[Callable[..., Any], ...]] = {
    _TOTAL: (np.sum,),  # first, as the default for an empty label
    "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|średnia|среднее|平均值?": (np.mean,),
    "median": (np.median,),
    "sd|std|stdev|standard deviation": (np.std, partial(np.std, ddof=1)),
    "variance": (np.var, partial(np.var, ddof=1)),
    "min|minimum": (np.min,),
    "max|maximum": (np.max,),
    "se|sem|standard error": (lambda values: np.std(values, ddof=1) / len(values) ** 0.5,),
    "count|n": (len,),
}
_KEYWORDS = "|".join(_STATISTICS)
_KEYWORD = re.compile(rf"\b(?:{_KEYWORDS})\b")
# These may also label data: a class, a person, a country.
_COMMON_WORDS = ("", "average", "min", "max", "minimum", "maximum", "count", "n", "se", "sd")


def is_summary_label(cell: str) -> bool:
    return bool(re.fullmatch(rf"{_TOTAL}\b.{{0,12}}|(?:{_KEYWORDS})\W*", cell.lower()))


class TotalsFinder:
    """Compares the values of possible summary rows with those of the data rows."""

    def __init__(self, columns: Sequence[TableColumn], context: TableContext) -> None:
        self._columns = columns
        self._numeric_columns = [
            c for c in columns if c.kind == "numbers" and not (c.is_row_names or c.holds_categories)
        ]
        self._text_columns = [c for c in columns if c.kind == "text" or c.is_row_names]
        self._skip_totals, self._row_numbers = context.options.skip_totals, context.row_numbers
        self._is_total = np.zeros(len(self._row_numbers), bool)
        self._is_labelled = self._is_total.copy()
        self.notes: list[TableNote] = []

    def find_totals(self) -> Array:
        """Return a mask of the summary rows, raising `TableError` for one that may be data."""
        if self._skip_totals is False or not self._numeric_columns:
            return self._is_total
        label_columns = dict.fromkeys([self._columns[0], *self._text_columns])
        series = [s for column in reversed(label_columns) for s in self._list_series(column)]
        for _, keyword, indices in series:  # from the innermost groups
            # Above the last rows, one match may be a coincidence if data could have that label.
            is_final = self._is_labelled[indices[0] + 1 :].all()
            min_count = 1 if is_final or keyword not in _COMMON_WORDS else 2
            self._is_total[indices] |= self._summarize_groups(keyword, indices, min_count)
        self._mark_unlabelled_sums()
        last = len(self._is_total) - 1
        for column, keyword, indices in series:
            unconfirmed = [index for index in indices if not self._is_total[index]]
            if keyword and 0 < 2 * len(unconfirmed) <= last + 1:  # else the label is data
                self._report_unconfirmed(column, keyword, unconfirmed)
            elif unconfirmed == [last] and last > 2 and self._match_row(last, slice(last), "mean"):
                reason = "is empty, and the row's values are the means of those above."
                self._require_option(column, last, reason)
                self._is_total[last] = True
        if len(rows := self._row_numbers[self._is_total]):
            note = f"{format_count(len(rows), 'row')} of totals skipped, from row {rows[0]}."
            self.notes.append(TableNote(note, "skip_totals"))
        return self._is_total

    def _list_series(self, column: TableColumn) -> list[tuple[TableColumn, str, list[int]]]:
        """Group the rows by the keyword in their label, as in "North Total", or by an empty one."""
        series: dict[tuple[str, bool], list[int]] = {}
        includes_empty, start = column in self._text_columns[:1], 0
        for block in map(str.lower, column.iterate_blocks()):
            cells = block.split("\n")
            has_words = re.search(r"[^\d\n.,:e+-]", block)
            keywords = {cell: _KEYWORD.findall(cell) for cell in set(cells)} if has_words else {}
            keywords[""] = [""] * includes_empty
            for index, cell in enumerate(cells if any(keywords.values()) else (), start):
                if found := keywords.get(cell):
                    series.setdefault((found[-1], found[-1] == cell), []).append(index)
                    self._is_labelled[index] |= bool(cell)
            start += len(cells)
        return [(column, keyword, indices) for (keyword, _), indices in series.items()]

    def _summarize_groups(self, keyword: str, indices: list[int], min_count: int) -> bool:
        """Return whether most rows at `indices` summarize the group above them, or else below."""
        bounds = [-1, *indices[: _MAX_CHECKED_ROWS + 1], len(self._is_total)]
        groups = [slice(start + 1, stop) for start, stop in pairwise(bounds)]
        for offset in (0, 1):
            matches = [
                self._match_row(index, group, keyword)
                for index, group in zip(indices[:_MAX_CHECKED_ROWS], groups[offset:], strict=False)
                if np.count_nonzero(~self._is_total[group]) >= (1 if keyword else _MIN_GROUP_SIZE)
            ]
            if sum(matches) >= max(2 / 3 * len(matches), min_count):
                return True
        return False

    def _match_row(self, index: int, group: slice, keyword: str) -> bool:
        """Return whether the row at `index` has the statistic `keyword` of the data in `group`."""
        if keyword and not any(column.get_cell(index) for column in self._numeric_columns):
            return keyword not in _COMMON_WORDS
        statistics = next(s for key, s in _STATISTICS.items() if re.fullmatch(f"{key}|", keyword))

        def compare_columns(is_excluded: Array) -> Iterator[bool]:
            for column in self._numeric_columns:
                if (values := column.valid_values) is None or np.isnan(value := values[index]):
                    continue
                others = values[group][~is_excluded[group] & ~np.isnan(values[group])]
                if len(others) and (value or others.any()):
                    decimals = len(np.format_float_positional(value).partition(".")[2])
                    tolerance = 0.5 * 10.0**-decimals
                    expected = [f(others) for f in statistics] if len(others) > 1 else others
                    yield bool(np.isclose(expected, value, 1e-9, tolerance).any())

        # An unconfirmed label in `group` is either data, such as Max, or another summary.
        comparisons = map(compare_columns, (self._is_total, self._is_total | self._is_labelled))
        if re.fullmatch(_TOTAL, keyword):  # one column suffices: others may hold rates or means
            return any(map(any, comparisons))
        return any(next(matches, False) and all(matches) for matches in comparisons)

    def _mark_unlabelled_sums(self) -> None:
        """Mark the remaining rows that are sums of the others, whatever their label."""
        indices = np.flatnonzero(~self._is_total)
        parsed = (c.valid_values for c in self._numeric_columns[-_MAX_CHECKED_COLUMNS:])
        columns = [np.nan_to_num(values[indices]) for values in parsed if values is not None]
        label_column = [*self._text_columns, *self._columns][0]
        for is_sum in (mask for values in columns for mask in _iterate_sum_masks(values)):
            column_count = sum(_has_sums(values, is_sum) for values in columns)
            label = label_column.get_cell(index := int(indices[is_sum][0]))
            is_marked = bool(self._text_columns) or not label
            # A match in one column is evidence only for larger groups, under a label of its own.
            has_large_groups = (~is_sum).sum() > _MIN_GROUP_SIZE * is_sum.sum()
            is_distinct = is_marked and label_column.sample_cells.count(label) <= 1
            if column_count > 1 or (has_large_groups and is_distinct):
                if column_count == 1 or not is_marked:
                    reason = "is in a row with the sums of other rows: totals or data?"
                    self._require_option(label_column, index, reason)
                self._is_total[indices[is_sum]] = True
                return

    def _report_unconfirmed(self, column: TableColumn, keyword: str, indices: list[int]) -> None:
        """Raise `TableError` or add a note for labelled rows, or mark them if `skip_totals`."""
        # To the right of the numbers, a keyword is more likely to be a class or part of a comment.
        is_leading = column in self._columns[: self._columns.index(self._numeric_columns[-1])]
        explicit_label = rf"(?:[^,]* )?{_TOTAL}\W*" if is_leading else r"sub-?totals?\W*"
        is_ambiguous = keyword in _COMMON_WORDS or not is_leading
        if re.fullmatch(explicit_label, column.get_cell(indices[0]).lower()):
            reason = "could be a row of totals, but its values do not match the rows above."
            self._require_option(column, indices[0], reason)
        elif is_ambiguous and not self._summarize_groups(keyword, indices, 1):
            return
        self._is_total[indices] = bool(self._skip_totals)
        if not self._skip_totals:
            others = f", with {format_count(len(indices) - 1, 'similar row')}" * (len(indices) > 1)
            note = f"{column.describe_cell(indices[0])} may be totals, but is kept as data{others}."
            self.notes.append(TableNote(note, "skip_totals"))

    def _require_option(self, column: TableColumn, index: int, reason: str) -> None:
        if not self._skip_totals:
            advice = "Choose whether totals are skipped or kept."
            raise column.build_cell_error(index, f"{reason} {advice}", "skip_totals")


def _iterate_sum_masks(values: Array) -> Iterator[Array]:
    """Yield the masks that split `values` into data and its total, its subtotals, or both."""
    if len(np.unique(values[:_MAX_GROUP_SIZE])) < _MIN_GROUP_SIZE:  # a scan of flags never fails
        return
    indices = np.arange(len(values))
    for ends, rows in ((indices[:0], indices), (indices[-1:], indices[:-1]), ([0], indices[1:])):
        for subtotals in ([], _find_subtotals(values, rows), _find_subtotals(values, rows[::-1])):
            if _has_sums(values, is_sum := np.isin(indices, [*ends, *subtotals])):
                yield is_sum


def _has_sums(values: Array, is_sum: Array) -> bool:
    """Return whether the values at `is_sum` add up to the others, once or twice over."""
    sums, data = values[is_sum], values[~is_sum]
    return bool(
        np.count_nonzero(data) >= _MIN_GROUP_SIZE
        and abs(data).max() < abs(sums).max(initial=0)  # small signed integers match by chance
        and any(math.isclose(sums.sum(), factor * data.sum()) for factor in (1, 2))
    )


def _find_subtotals(values: Array, rows: Array) -> list[int]:
    """Return the rows of the sums, if `rows` consists of groups each followed by its sum."""
    subtotals, group_size, group_sum = [], 0, 0.0
    for row in rows:
        if values[row] and math.isclose(values[row], group_sum):
            subtotals.append(row)
            group_size, group_sum = 0, 0.0
        elif group_size == _MAX_GROUP_SIZE:
            break
        else:
            group_size, group_sum = group_size + 1, group_sum + values[row]
    return [] if group_size else subtotals
