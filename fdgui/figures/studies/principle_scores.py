"""Compare the principles on one sample: each one's scores and selected model by complexity."""

import numpy as np

from engine.core.sample import Array
from engine.diagnostics.principle_scores import (
    PlainFitRisks,
    PrincipleScores,
    compute_principle_scores,
)
from fdgui.figures.interaction import Interaction, Plot, Readout, SceneEdits
from fdgui.figures.marks import (
    Axis,
    DashStyle,
    Figure,
    Line,
    Mark,
    Markers,
    ReferenceLine,
    TextLabel,
)
from fdgui.figures.number_format import format_compact, format_number
from fdgui.figures.principle_view import LearnerContext
from fdgui.figures.tabs import ComputedTab
from fdgui.figures.tasks.main_plot import build_message_figure

from .snapshot import SHORT_PRINCIPLE_NAMES, build_padded_axis

_CURVE_HEIGHT = 0.8  # in rows
_RISK_ROW_BASELINE = len(SHORT_PRINCIPLE_NAMES) + 1.0  # the bottom row has double height


def _normalize_score(score: Array, best: float, worst: float) -> Array:
    """Map `best` to 0 and `worst` to 1, with a square root that magnifies the minimum."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.sqrt((score - best) / ((worst - best) or 1.0)))


def _compute_score_ceiling(score: Array) -> float:
    """Return the greater of the first and the median finite `score`, to ignore divergence."""
    finite = score[np.isfinite(score)]
    return float(max(finite[0], np.median(finite))) if len(finite) else 1.0


def _draw_scores_tab(context: LearnerContext, data: PrincipleScores) -> list[Plot]:
    if not data.curves:
        return [build_message_figure(_NO_CANDIDATES_MESSAGE)]
    snapshot, marks, selections = context.snapshot, list[Mark](), dict[int, tuple[float, float]]()
    complexities_by_row = {index: curve.complexities for index, curve in data.curves.items()}
    for row_index, (h, score, selected_index, is_interpolated) in data.curves.items():
        learner_result = snapshot.learner_results[row_index]
        colour, baseline = f"learner{row_index}", row_index + _CURVE_HEIGHT / 2
        assert learner_result.risks
        normalized_score = _normalize_score(score, np.nanmin(score), _compute_score_ceiling(score))
        height = baseline - _CURVE_HEIGHT * np.where(
            normalized_score <= 1.05, normalized_score, np.nan
        )
        dash: DashStyle = "dashed" if is_interpolated else "solid"
        marks += [
            Line(h, height, colour, 2, dash, legend="h of a fit as close" * is_interpolated),
            Markers(
                h[[selected_index]],
                np.array([baseline]),
                colour,
                size=11,
                legend="Selected model" * (not selections),
            ),
        ]
        if learner_result.path_index is not None:
            displayed_indices = [learner_result.path_index]
            marks.append(
                Markers(
                    h[displayed_indices],
                    np.nan_to_num(height[displayed_indices], nan=row_index),
                    "foreground",
                    "ring",
                    14,
                )
            )
        elif risk := learner_result.risks.approximation or learner_result.risks.cross_validated:
            selections[row_index] = h[selected_index], risk.value
    all_complexities = np.concatenate(list(complexities_by_row.values()))
    low, high = float(all_complexities.min()), float(all_complexities.max())
    is_log = high > 30 * low > 0
    x_axis = build_padded_axis("Complexity h", low, high, is_log)
    has_risk_row = not context.scene.hides_known_truth
    selections = selections if has_risk_row else {}
    marks += _draw_risk_row(data.plain_fits, selections)
    marks += [
        TextLabel(x_axis.range[0], row_index, "does not apply", "muted", (0, 0.5))
        for row_index in range(len(snapshot.learner_results))
        if row_index not in complexities_by_row
    ]
    name = "True R" if snapshot.truth else "Held-out R"
    ticks = (
        *enumerate(SHORT_PRINCIPLE_NAMES),
        (_RISK_ROW_BASELINE - 0.5, name if has_risk_row else ""),
    )

    def format_readout(_: float, y: float) -> Readout:
        risk_name = "approximation error" if snapshot.truth else "cross-validated R"
        lines = []
        for i, (h, risk) in selections.items():
            values_text = f"h = {format_compact(h)}, {risk_name} {format_number(risk, 3)}"
            lines.append((f"learner{i}", f"{SHORT_PRINCIPLE_NAMES[i]}: {values_text}"))
        return lines

    def select_candidate(pointer_x: float, y: float) -> SceneEdits:
        row_index = min(complexities_by_row, key=lambda i: abs(i - y))
        return {
            "view.learner": row_index,
            "view.candidate": int(np.abs(complexities_by_row[row_index] - pointer_x).argmin()),
        }

    y = Axis("", (_RISK_ROW_BASELINE + 0.3, -0.6), ticks=ticks)
    title = "Each principle's score"
    return [
        Plot(Figure(x_axis, y, tuple(marks), title), Interaction(format_readout, select_candidate))
    ]


def _draw_risk_row(
    plain_fits: PlainFitRisks | None, selections: dict[int, tuple[float, float]]
) -> list[Mark]:
    """Draw the bottom row: the risk of the ERM fit at each complexity, and of each selection."""
    marks: list[Mark] = [
        ReferenceLine(len(SHORT_PRINCIPLE_NAMES) - 0.4, "muted", is_vertical=False, width=1)
    ]
    if not (plain_fits and selections):
        return marks
    h, risk = plain_fits
    selected_complexities, selected_risks = np.array(list(selections.values())).T
    if not np.isfinite(np.r_[risk, selected_risks]).any():  # every density has gaps
        return marks
    best, worst = np.nanmin(np.r_[risk, selected_risks]), _compute_score_ceiling(risk)

    def compute_y(values: Array) -> Array:
        return _RISK_ROW_BASELINE - 1.3 * np.minimum(_normalize_score(values, best, worst), 1)

    marks.append(Line(h, compute_y(risk), "truth", 2, "dashed", legend="Plain fits"))
    return marks + [
        Markers(
            selected_complexities[[i]],
            compute_y(selected_risks[[i]]),
            f"learner{row_index}",
            size=9,
        )
        for i, row_index in enumerate(selections)
    ]


_NO_CANDIDATES_MESSAGE = "No principle has anything to choose among in this family."
SCORES_TAB = ComputedTab("scores", "Scores", compute_principle_scores, _draw_scores_tab)
