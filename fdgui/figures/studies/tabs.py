"""The side pane's tabs for a study, in display order."""

from engine.diagnostics.context import StudyDiagnosticContext
from fdgui.figures.tabs import AnyTab

from . import bias_variance, box_plots, sweeps, win_rates
from .snapshot import StudySnapshot

STUDY_TABS: tuple[AnyTab[StudySnapshot, StudyDiagnosticContext], ...] = (
    sweeps.SWEEP_TAB,
    box_plots.REGRETS_TAB,
    box_plots.SELECTED_COMPLEXITY_TAB,
    box_plots.RISKS_TAB,
    box_plots.SQUARED_ERRORS_TAB,
    win_rates.WINS_TAB,
    bias_variance.BIAS_BY_INPUT_TAB,
    bias_variance.BIAS_BY_COMPLEXITY_TAB,
)
