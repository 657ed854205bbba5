"""Apply the scene's labels, learner names and annotations to finished plots."""

import re
from collections.abc import Sequence
from copy import replace

from engine.experiments.experiment import format_learner_letter
from engine.experiments.snapshot import RunSnapshot
from engine.sources.points import Points
from fdgui.document.annotations import TextReplacement
from fdgui.document.schema import Scene

from .formula_symbols import build_text_symbols, rename_text_variables
from .inline_tex import mark_tex
from .interaction import EditableText, Plot, PointerCallback, Readout
from .marks import Axis, Mark, ReferenceLine, ScalarField, TextLabel, ValueMarkers
from .number_format import SUBSCRIPT_DIGITS
from .risk_table import ResultTableData
from .tasks.classification import format_class_name

# A number on its own: not the 1 of "x1".
_NUMBER_PATTERN = re.compile(r"(?<![\w.])[−-]?\d+(?:,\d{3})*(?:\.\d+)?(?:e[−+-]?\d+)?")


def mask_numbers(text: str) -> str:
    """Return `text` with # for each number, as `TextReplacement.default` has it."""
    return _NUMBER_PATTERN.sub("#", text)


def find_replacement(default: str, replacements: Sequence[TextReplacement]) -> str:
    """Return the user's text for `default`, with its numbers filled in, or "" if there is none."""
    if not (replacements and default):
        return ""
    texts = {item.default: item.text for item in replacements}
    numbers = iter(_NUMBER_PATTERN.findall(default))
    text = texts.get(default) or texts.get(mask_numbers(default), "")
    return re.sub("#", lambda match: next(numbers, match[0]), text)


def _format_like(default: str, user_text: str, path: str) -> str:
    """Mark the TeX of `user_text`. A replacement is edited from `default`, and keeps its markup."""
    return mark_tex(user_text) if path else type(default)(mark_tex(user_text))


class _Relabeller:
    """Maps the default texts of one plot to displayed ones, and records how to edit each."""

    def __init__(self, snapshot: RunSnapshot, scene: Scene, is_main: bool) -> None:
        self._snapshot, self._labels, self._is_main = snapshot, scene.labels, is_main
        names = [" ".join(result.learner.name.split()) for result in snapshot.learner_results]
        self._tex_names = sorted((name for name in names if "$" in name), key=len, reverse=True)
        self._class_names = snapshot.sample.names.classes
        self._class_labels = [*scene.labels.classes, *[""] * len(self._class_names)]
        # A generator's inputs x1, x2, … get subscripts, as in formulas. A table's names stay text.
        input_names = snapshot.sample.names.inputs
        user_names = [*names, *self._class_names]
        if isinstance(scene.data, Points):
            user_names += [*input_names, snapshot.sample.names.output, scene.data.format_caption()]
            input_names = ()
        self._user_names = sorted((n for n in user_names if len(n) > 1), key=len, reverse=True)
        self._axis_symbols = build_text_symbols(scene)
        self._symbols = {
            name: name.translate(SUBSCRIPT_DIGITS)
            for name in input_names
            if re.fullmatch(r"x\d+", name)
        } | self._axis_symbols
        self._texts: list[EditableText] = []

    def relabel_plot(self, plot: Plot) -> Plot:
        figure, labels = plot.figure, self._labels
        title = self._mark_names(figure.title)
        if self._is_main:
            title = self._resolve_text(title, "labels.title", labels.title)
            x = self._relabel_axis(figure.x, "labels.x", labels.x)
            y_axis = replace(figure.y, label=self._rename_posterior_class(figure.y.label))
            y = self._relabel_axis(y_axis, "labels.y", labels.y)
        else:
            title = self._resolve_text(title)
            x, y = self._relabel_axis(figure.x), self._relabel_axis(figure.y)
        z = figure.z and self._relabel_axis(figure.z)
        marks = tuple(map(self._relabel_mark, figure.marks))
        readout = plot.interaction.readout
        return Plot(
            replace(figure, title=title, x=x, y=y, z=z, marks=marks),
            plot.interaction._replace(
                texts=tuple(self._texts), readout=readout and self._relabel_readout(readout)
            ),
        )

    def relabel_panel_title(self, plot: Plot, learner_index: int | None) -> Plot:
        title = plot.figure.panel_title
        assert title
        path = "" if learner_index is None else f"learners.{learner_index}.name"
        name = self._resolve_text(self._mark_names(title.name), path, has_variables=False)
        if name != title.name:
            title = title._replace(abbreviations=())
        self._texts += [EditableText(short, title.name, path) for short, _ in title.abbreviations]
        title = title._replace(name=name, risks=self._resolve_text(title.risks))
        interaction = plot.interaction._replace(texts=(*self._texts, *plot.interaction.texts))
        return Plot(replace(plot.figure, panel_title=title), interaction)

    def _resolve_text(
        self, default: str, path: str = "", user_text: str = "", has_variables: bool = True
    ) -> str:
        """Return `user_text` (the value at `path`), the replacement of `default`, or `default`.

        If `has_variables`, an unreplaced `default` is displayed with the symbols of the axes.
        """
        user_text = user_text.strip() or find_replacement(default, self._labels.replacements)
        text = _format_like(default, user_text, path) if user_text else default
        if has_variables and not user_text:
            text = rename_text_variables(text, self._symbols, self._user_names)
        self._texts.append(EditableText(text, default, path))
        return text

    def _mark_names(self, text: str) -> str:
        for name in self._tex_names:
            if name in text:
                text = type(text)(text.replace(name, mark_tex(name)))
        return text

    def _relabel_axis(self, axis: Axis, path: str = "", user_text: str = "") -> Axis:
        ticks = axis.ticks and tuple((value, self._mark_names(text)) for value, text in axis.ticks)
        return replace(axis, label=self._resolve_text(axis.label, path, user_text), ticks=ticks)

    def _rename_posterior_class(self, label: str) -> str:
        if len(self._class_names) != 2 or not (class_label := self._class_labels[1]):
            return label
        return label.replace(f"P({self._class_names[1]} |", f"P({mark_tex(class_label)} |", 1)

    def _relabel_mark(self, mark: Mark) -> Mark:
        """Return `mark` itself unless a text changes: the renderer caches marks by identity."""
        if mark.legend and (legend := self._resolve_legend(mark)) != mark.legend:
            mark = replace(mark, legend=legend)
        if isinstance(mark, TextLabel | ReferenceLine) and mark.text:
            text = self._resolve_text(self._mark_names(mark.text))
            return mark if text == mark.text else replace(mark, text=text)
        if isinstance(mark, ScalarField | ValueMarkers) and mark.scale.label:
            label = self._resolve_text(mark.scale.label)
            if label != mark.scale.label:
                return replace(mark, scale=replace(mark.scale, label=label))
        return mark

    def _resolve_legend(self, mark: Mark) -> str:
        legend, colour = mark.legend, getattr(mark, "colour", "")
        for index, name in enumerate(self._class_names):
            if colour == f"class{index}" and legend == format_class_name(name):
                path = f"labels.classes.{index}"
                return self._resolve_text(legend, path, self._class_labels[index], False)
        if legend == "Sample":
            return self._resolve_text(legend, "labels.sample", self._labels.sample)
        if self._is_main and colour == "truth":
            return self._resolve_text(legend, "labels.truth", self._labels.truth)
        learner_index = find_named_learner(legend, self._snapshot)
        path = "" if learner_index is None else f"learners.{learner_index}.name"
        return self._resolve_text(self._mark_names(legend), path, has_variables=not path)

    def _relabel_readout(self, readout: PointerCallback[Readout]) -> PointerCallback[Readout]:
        class_labels = {
            format_class_name(name): mark_tex(label)
            for name, label in zip(self._class_names, self._class_labels, strict=False)
            if label
        }
        if not (class_labels or self._tex_names or self._axis_symbols):
            return readout

        def rename_class(match: re.Match[str]) -> str:
            return class_labels.get(match[0], match[0])

        def format_line(text: str) -> str:
            text = rename_text_variables(text, self._axis_symbols, self._user_names)
            text = self._mark_names(text)
            return type(text)(re.sub(r"(?<=: ).+?(?=(, [\d.]+%)?$)", rename_class, text))

        return lambda x, y: [(colour, format_line(text)) for colour, text in readout(x, y)]


def find_named_learner(text: str, snapshot: RunSnapshot) -> int | None:
    """Return the index of the learner whose legend entry is `text`, or None."""
    results = snapshot.learner_results
    for index, result in enumerate(results):
        letter = format_learner_letter(index)
        if len(results) == 1:
            if text.startswith(result.format_caption(snapshot.sample.task)):
                return index
        elif text == letter or text.startswith(f"{letter}: "):
            return index
    return None


def apply_main_labels(plot: Plot, snapshot: RunSnapshot, scene: Scene) -> Plot:
    """Return the main `plot` with the user's texts. Its interaction lists the editable ones."""
    return _Relabeller(snapshot, scene, is_main=True).relabel_plot(plot)


def apply_side_labels(plot: Plot, snapshot: RunSnapshot, scene: Scene) -> Plot:
    """Like `apply_main_labels`, but the title and the axes change only through replacements."""
    return _Relabeller(snapshot, scene, is_main=False).relabel_plot(plot)


def apply_panel_labels(
    plot: Plot, snapshot: RunSnapshot, scene: Scene, learner_index: int | None
) -> Plot:
    """Return `plot` with the user's texts in its panel title, which may name `learner_index`."""
    return _Relabeller(snapshot, scene, is_main=True).relabel_panel_title(plot, learner_index)


def apply_table_labels(table: ResultTableData, scene: Scene) -> ResultTableData:
    """Return `table` with its headings, and its learners' default captions, replaced."""
    if not (replacements := scene.labels.replacements):
        return table

    def resolve_text(default: str) -> str:
        return find_replacement(default, replacements) or default

    columns = (
        column._replace(title=resolve_text(column.title), default_title=column.title)
        for column in table.columns
    )
    rows = ((resolve_text(row[0]), *row[1:]) for row in table.rows)
    references = tuple(
        row._replace(cells=(resolve_text(row.cells[0]), *row.cells[1:]))
        for row in table.reference_rows
    )
    return replace(table, columns=tuple(columns), rows=tuple(rows), reference_rows=references)
