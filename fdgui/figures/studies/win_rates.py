"""Plot the learners' rates of wins, ties and losses on the same samples."""

from collections.abc import Sequence
from copy import replace

import numpy as np

from engine.studies.summaries import Proportion, compare_pairwise, find_winners
from fdgui.figures.interaction import Interaction, Plot, Readout
from fdgui.figures.marks import Axis, Bars, Colour, Figure, Line, Mark, ReferenceLine, TextLabel
from fdgui.figures.polylines import join_segments
from fdgui.figures.tabs import Tab

from .box_plots import has_infinite_density_risk
from .snapshot import StudySnapshot, build_row_axis

_PERCENT_AXIS = Axis("", (-0.02, 1.02), ticks=tuple((i / 4, f"{25 * i}%") for i in range(5)))
_MAX_PAIRWISE_LEARNERS = 4  # with more, the pairwise figure does not fit


def format_percent(fraction: float) -> str:
    """Format `fraction` as a percentage, with one decimal place near 0% and 100%."""
    return f"{fraction:.1%}" if 0 < min(fraction, 1 - fraction) < 0.0095 else f"{fraction:.0%}"


def _draw_win_rate_bars(
    title: str,
    names: Sequence[str],
    colours: Sequence[Colour],
    rows: Sequence[tuple[Proportion, float]],
) -> Plot:
    row_y = np.arange(len(rows), dtype=float)
    win_rates, low, high = np.array([wins for wins, _ in rows]).T
    win_or_tie_rates = win_rates + [ties for _, ties in rows]
    top, bottom = row_y - 0.33, row_y + 0.33
    marks: list[Mark] = [
        Bars(
            np.zeros(1),
            win_rates[[i]],
            top[[i]],
            bottom[[i]],
            colour,
            0.75,
            legend="Wins" * (i == 0),
        )
        for i, colour in enumerate(colours)
    ]
    marks += [
        Bars(win_rates, win_or_tie_rates, top, bottom, "sample", 0.6, legend="Ties"),
        Bars(
            win_or_tie_rates, 1 + 0 * win_or_tie_rates, top, bottom, "sample", 0.15, legend="Losses"
        ),
        Line(
            *join_segments(low, row_y, high, row_y),
            "foreground",
            2,
            halo=True,
            legend="95% interval",
        ),
    ]
    for i, (wins, ties) in enumerate(rows):
        text = format_percent(wins.value) + f" + {format_percent(ties)} tied" * (ties >= 0.005)
        label_x, anchor_x = (high[i] + 0.01, 0.0) if high[i] < 0.6 else (low[i] - 0.01, 1.0)
        marks.append(TextLabel(label_x, i, text, anchor=(anchor_x, 0.5)))

    def format_readout(_: float, pointer_y: float) -> Readout:
        i = int(np.clip(round(pointer_y), 0, len(rows) - 1))
        tie_rate, loss_rate = win_or_tie_rates[i] - win_rates[i], abs(1 - win_or_tie_rates[i])
        return [
            (colours[i], f"{names[i]} wins {win_rates[i]:.1%} ({low[i]:.1%} to {high[i]:.1%})"),
            ("foreground", f"Ties {tie_rate:.1%}, losses {loss_rate:.1%}"),
        ]

    return Plot(
        Figure(_PERCENT_AXIS, build_row_axis(names), tuple(marks), title),
        Interaction(format_readout),
    )


def _draw_wins_tab(snapshot: StudySnapshot) -> list[Plot]:
    summaries = snapshot.summaries
    names = snapshot.short_names
    learner_index = snapshot.scene.focused_learner_index
    colours = [f"learner{index}" for index in range(len(summaries))]
    rows = [(Proportion(s.wins, *s.wins_interval), s.ties) for s in summaries]
    overall_plot = _draw_win_rate_bars("Who has the lowest risk", names, colours, rows)
    if has_infinite_density_risk(snapshot):
        errors = np.array([s.squared_errors[: snapshot.result.repeats] for s in summaries])
        rows = [
            (Proportion.from_indicators(win_mask), float(tie_mask.mean()))
            for win_mask, tie_mask in zip(*find_winners(errors), strict=True)
        ]
        return [
            overall_plot,
            _strip_legends(_draw_win_rate_bars("Lowest ∫(f − p)²", names, colours, rows)),
        ]
    if not 2 < len(summaries) <= _MAX_PAIRWISE_LEARNERS:
        return [overall_plot]
    other_indices = [index for index in range(len(summaries)) if index != learner_index]
    pairwise_results = [
        compare_pairwise(summaries[learner_index].excesses, summaries[i].excesses)
        for i in other_indices
    ]
    pairwise_plot = _draw_win_rate_bars(
        f"{names[learner_index]} against each of the others",
        [f"{names[learner_index]} v {names[i]}" for i in other_indices],
        [colours[learner_index]] * len(other_indices),
        [
            (Proportion.from_indicators(win_mask), float(tie_mask.mean()))
            for win_mask, tie_mask in pairwise_results
        ],
    )
    return [
        overall_plot,
        _strip_legends(pairwise_plot, ReferenceLine(0.5, "muted", dash="dotted")),
    ]


def _strip_legends(plot: Plot, *background_marks: Mark) -> Plot:
    return plot.with_figure(
        marks=(*background_marks, *(replace(mark, legend="") for mark in plot.figure.marks))
    )


WINS_TAB = Tab("wins", "Wins", _draw_wins_tab, lambda snapshot: len(snapshot.summaries) > 1)
