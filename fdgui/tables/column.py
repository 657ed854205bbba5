"""A column of cells, read lazily as numbers or as labels."""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from engine.core.sample import Array

from .cells import CELLS_PER_BLOCK, CellColumn
from .labels import format_label, normalize_label
from .messages import TableError, TableNote, quote_cell
from .number_formats import is_error, is_number
from .value_parsing import ParsedColumn, interpret_numbers, parse_values

_MAX_NUMERIC_CATEGORIES = 12


class TableColumn(CellColumn):
    """A column that is parsed lazily. Each interpretation of its cells is cached."""

    @cached_property
    def holds_categories(self) -> bool:
        """Whether the cells, as an input, are labels: words, TRUE and FALSE, or ranges."""
        if "D" in self.flags:
            return True
        if self.kind not in ("text", "numbers") or all(map(is_number, self.sample_cells)):
            return False
        labels = [cells[0] for cells in self.label_spellings]
        is_few = len(labels) <= min(_MAX_NUMERIC_CATEGORIES, len(self) / 2)
        if is_few and any(re.fullmatch(r"\d+\+", label) for label in labels):  # 0, 1, 2, 3+
            return True
        return 2 * sum(map(is_number, labels)) < len(labels) and (self.kind == "text" or is_few)

    @cached_property
    def raw_numbers(self) -> ParsedColumn:
        """The values as they are written."""
        return parse_values(self)

    @cached_property
    def valid_values(self) -> Array | None:
        """The labels or numbers, or None if a cell is invalid: an error only once selected."""
        try:
            return (self.labels if self.holds_categories else self.raw_numbers).values
        except TableError:
            return None

    @cached_property
    def numbers(self) -> ParsedColumn:
        """The values without sentinels, and with a spreadsheet's day numbers as years."""
        parsed = self.raw_numbers
        return interpret_numbers(self, parsed) if self.kind == "numbers" else parsed

    @cached_property
    def label_spellings(self) -> list[list[str]]:
        """The cells of each label, commonest first. Incomplete beyond `CELLS_PER_BLOCK` cells."""
        counts: Counter[str] = Counter()
        for block in self.iterate_blocks():
            counts.update(block.split("\n"))
            if len(counts) > CELLS_PER_BLOCK:
                return [[cell] for cell in counts]
        spellings: dict[str, list[str]] = {}
        for cell, _ in counts.most_common():
            if not self.context.missing_codes.is_missing_label(cell):
                spellings.setdefault(normalize_label(cell), []).append(cell)
        return list(spellings.values())

    @cached_property
    def labels(self) -> ParsedColumn:
        """The indices into `label_spellings`, each labelled by its commonest spelling."""
        groups = self.label_spellings
        indices = {cell: index for index, cells in enumerate(groups) for cell in cells}
        if error_cell := next(filter(is_error, indices), None):
            raise self.build_cell_error(error_cell, "is not a label.")
        notes = [
            f"{' and '.join(map(quote_cell, cells[:4]))} are read as one class."
            for cells in groups
            if len(cells) > 1
        ]
        # Among abbreviations such as EU and AS, NA may be one too.
        has_abbreviations = all(re.fullmatch("[A-Z]{2,4}", cell) for cell in indices)
        if has_abbreviations and "NA" not in indices and "NA" in self.iterate_cells():
            note = f"“NA” in {quote_cell(self.name)} is read as a missing value. If it is a label, "
            notes.append(TableNote(f"{note}set the missing-value codes to none.", "missing"))
        values = self.map_cells(lambda cell: indices.get(cell, np.nan))
        return ParsedColumn(values, tuple(notes), tuple(format_label(cells[0]) for cells in groups))
