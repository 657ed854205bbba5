"""Box plots of a quantity over the repetitions, with a jittered point for each repetition."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from engine.core.sample import Array
from engine.studies.summaries import compute_quantiles
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import (
    Bars,
    Figure,
    Line,
    Mark,
    Markers,
    MathText,
    ReferenceLine,
    TextLabel,
)
from fdgui.figures.number_format import format_estimate
from fdgui.figures.polylines import join_segments
from fdgui.figures.risk_table import IRREDUCIBLE_RISK_NAMES
from fdgui.figures.tabs import Tab

from .snapshot import StudySnapshot, build_axis_for_values, build_row_axis

_COMPLEXITY_LABEL = "Complexity h"
_INVERSE_GOLDEN_RATIO = 0.6180339887


def draw_box_plots(
    snapshot: StudySnapshot,
    rows: Sequence[Array],
    title: str,
    label: str,
    marks: Sequence[Mark] = (),
    errors: Sequence[Array] | None = None,
) -> Plot:
    """Draw a horizontal box plot per learner. A click opens the nearest point's repetition.

    `errors` holds the standard error of each value in `rows`, for the readout.
    """
    rows = [row[: snapshot.result.repeats] for row in rows]
    quantiles_by_row = np.array([compute_quantiles(row) for row in rows])
    row_minima = [np.nanmin(row[np.isfinite(row)], initial=np.inf) for row in rows]
    reference_positions = [mark.position for mark in marks if isinstance(mark, ReferenceLine)]
    x = build_axis_for_values(
        label,
        np.r_[quantiles_by_row.ravel(), row_minima, reference_positions],
        np.inf if snapshot.scene.task == "classification" and label == snapshot.risk_label else 4,
    )
    x = replace(x, is_risk=label != _COMPLEXITY_LABEL)
    transform = np.log if x.log else np.asarray
    jitter = 0.62 * ((np.arange(len(rows[0])) * _INVERSE_GOLDEN_RATIO) % 1 - 0.5)
    all_marks, opened_index = list(marks), snapshot.scene.repetition - 1
    for row_index, (row, row_quantiles) in enumerate(zip(rows, quantiles_by_row, strict=True)):
        colour, clipped_values = f"learner{row_index}", np.clip(row, x.range[0], None)
        opacity = float(np.clip(6 / len(row) ** 0.5, 0.1, 0.6))
        all_marks.append(
            Markers(clipped_values, row_index + jitter, colour, size=5, opacity=opacity)
        )
        all_marks += _draw_box(
            np.clip(row_quantiles, x.range[0], 1e300), row_index, has_legend=row_index == 0
        )
        if 0 <= opened_index < len(row):
            position = np.clip(row[[opened_index]], *x.range), row_index + jitter[[opened_index]]
            legend = f"Repetition {opened_index + 1:,}" * (row_index == 0)
            all_marks.append(Markers(*position, "foreground", "ring", 14, legend=legend))
        if snapshot.summaries[row_index].refusal:
            all_marks.append(TextLabel(x.range[0], row_index, "does not apply", "muted", (0, 0.5)))
        elif out_of_range_text := _describe_out_of_range(row, x.range[1]):
            all_marks.append(
                TextLabel(x.range[1], row_index - 0.3, out_of_range_text, "muted", (1, 0.9))
            )

    def find_nearest_repetition(pointer_x: float, pointer_y: float) -> int:
        row_index = int(np.clip(round(pointer_y), 0, len(rows) - 1))
        left, right, scaled_pointer_x = transform([*x.range, pointer_x])
        x_distances = (transform(np.clip(rows[row_index], *x.range)) - scaled_pointer_x) / (
            right - left
        )
        distances = np.hypot(x_distances, (row_index + jitter - pointer_y) / len(rows))
        return int(np.nan_to_num(distances, nan=9).argmin())

    def format_readout(pointer_x: float, pointer_y: float) -> Readout:
        index = find_nearest_repetition(pointer_x, pointer_y)
        texts = (
            format_estimate(row[index], errors[i][index] if errors else 0)
            for i, row in enumerate(rows)
        )
        values = [(f"learner{i}", f"{snapshot.short_names[i]}: {t}") for i, t in enumerate(texts)]
        return [("foreground", f"Repetition {index + 1:,}: click to open"), *values]

    def toggle_repetition(pointer_x: float, pointer_y: float) -> SceneEdits:
        index = find_nearest_repetition(pointer_x, pointer_y)
        return {"repetition": 0 if index == opened_index else index + 1}

    y = build_row_axis(snapshot.short_names)
    return Plot(
        Figure(x, y, tuple(all_marks), title), Interaction(format_readout, toggle_repetition)
    )


def _draw_box(row_quantiles: Array, row_index: int, has_legend: bool) -> list[Mark]:
    if np.isnan(row_quantiles).any():
        return []
    q05, q25, median, q75, q95 = row_quantiles[:, None]
    centre_y, top, bottom = (np.array([row_index + shift]) for shift in (0.0, -0.2, 0.2))
    whiskers = join_segments(
        np.r_[q05, q75], centre_y.repeat(2), np.r_[q25, q95], centre_y.repeat(2)
    )
    outline = np.r_[q25, q75, q75, q25, q25], np.r_[top, top, bottom, bottom, top]
    return [
        Bars(q25, q75, top, bottom, "background", 0.35),
        Line(*whiskers, "foreground", 1.5),
        Line(*outline, "foreground", 1.5, legend="5, 25, 75, 95%" * has_legend),
        Line(
            *join_segments(median, top - 0.08, median, bottom + 0.08),
            "foreground",
            3.5,
            legend="Median" * has_legend,
        ),
    ]


def _describe_out_of_range(row: Array, x_max: float) -> str:
    counts = {
        "failed": np.isnan(row).sum(),
        "infinite": np.isinf(row).sum(),
        "further →": (np.isfinite(row) & (row > x_max)).sum(),
    }
    return ", ".join(f"{count:,} {description}" for description, count in counts.items() if count)


def _draw_risks_tab(snapshot: StudySnapshot) -> list[Plot]:
    irreducible_risk = snapshot.irreducible_risk
    summaries = snapshot.summaries
    errors = [summary.quadrature_errors for summary in summaries]
    title = f"Risk in {snapshot.repetition_count_text}"
    if snapshot.run_snapshot.truth and np.isinf(snapshot.run_snapshot.truth.irreducible_risk):
        return [
            draw_box_plots(
                snapshot,
                [s.excesses for s in summaries],
                title,
                snapshot.excess_risk_label,
                (),
                errors,
            )
        ]
    marks = []
    if irreducible_risk is not None and snapshot.scene.is_shown("truth"):
        marks.append(
            ReferenceLine(
                irreducible_risk,
                "truth",
                dash="dashed",
                legend=IRREDUCIBLE_RISK_NAMES[snapshot.scene.task],
            )
        )
    return [
        draw_box_plots(
            snapshot, [s.risks for s in summaries], title, snapshot.risk_label, marks, errors
        )
    ]


def _draw_squared_errors_tab(snapshot: StudySnapshot) -> list[Plot]:
    rows = [summary.squared_errors for summary in snapshot.summaries]
    errors = [summary.squared_error_errors for summary in snapshot.summaries]
    return [draw_box_plots(snapshot, rows, "Integrated squared error", "∫(f − p)²", (), errors)]


def has_infinite_density_risk(snapshot: StudySnapshot) -> bool:
    summaries = snapshot.summaries
    return any(s.median_squared_error for s in summaries) and any(s.infinite for s in summaries)


def _draw_selected_complexity_tab(snapshot: StudySnapshot) -> list[Plot]:
    rows = [summary.complexities for summary in snapshot.summaries]
    return [
        draw_box_plots(
            snapshot,
            rows,
            f"Selected models in {snapshot.repetition_count_text}",
            _COMPLEXITY_LABEL,
        )
    ]


def _draw_regrets_tab(snapshot: StudySnapshot) -> list[Plot]:
    is_ratio = snapshot.scene.task != "density"
    label = MathText(f"R {'/' if is_ratio else '−'} R_{{best}}")
    reference_line = ReferenceLine(float(is_ratio), "truth", dash="dashed", legend="Best candidate")
    rows = [summary.regrets for summary in snapshot.summaries]
    return [draw_box_plots(snapshot, rows, "Risk against hindsight", label, [reference_line])]


RISKS_TAB = Tab("risks", "Risk", _draw_risks_tab)
SQUARED_ERRORS_TAB = Tab(
    "squared", "∫(f − p)²", _draw_squared_errors_tab, has_infinite_density_risk
)
SELECTED_COMPLEXITY_TAB = Tab(
    "picks", "Selections", _draw_selected_complexity_tab, lambda snapshot: snapshot.is_comparison
)
REGRETS_TAB = Tab(
    "regrets", "Hindsight", _draw_regrets_tab, lambda snapshot: snapshot.is_comparison
)
