"""The view of each principle, which is imported when the principle is first shown."""

from typing import Any, Protocol

from engine.principles.bayes import BayesianInference
from engine.principles.early_stopping import EarlyStopping
from engine.principles.erm import ERM
from engine.principles.local_estimation import LocalEstimation
from engine.principles.maximum_likelihood import MaximumLikelihood
from engine.principles.mdl import MDL
from engine.principles.penalization import Penalization
from engine.principles.resampling import Resampling
from engine.principles.srm import SRM
from engine.principles.stochastic_approximation import StochasticApproximation
from engine.principles.transduction import Transduction
from engine.selection.principle import LearningProblem, Principle, PrincipleResult
from fdgui.figures.principle_view import PrincipleView

from .common.formula_terms import build_empirical_risk_terms
from .common.loss_plot import LOSS_TAB
from .common.risk_plots import COMPLEXITY_TAB, STEPS_TAB

DEFAULT_VIEW: PrincipleView[PrincipleResult] = PrincipleView(
    (COMPLEXITY_TAB, LOSS_TAB, STEPS_TAB), build_empirical_risk_terms
)


class _Learns[R: PrincipleResult](Protocol):
    def learn(self, problem: LearningProblem) -> R: ...


def _check_view[R: PrincipleResult](
    principle: _Learns[R], view: PrincipleView[R]
) -> PrincipleView[Any]:
    """Return `view`. mypy checks that it accepts the result type of `principle`."""
    return view


def get_principle_view(principle: Principle) -> PrincipleView[Any]:
    """Return the view of `principle`'s class or base class, or else `DEFAULT_VIEW`."""
    match principle:
        case BayesianInference():
            from .bayes import view

            return _check_view(principle, view.PRINCIPLE_VIEW)
        case EarlyStopping():
            from . import early_stopping

            return _check_view(principle, early_stopping.PRINCIPLE_VIEW)
        case ERM():
            from . import erm

            return _check_view(principle, erm.PRINCIPLE_VIEW)
        case LocalEstimation():
            from . import local_estimation

            return _check_view(principle, local_estimation.PRINCIPLE_VIEW)
        case MaximumLikelihood():
            from . import maximum_likelihood

            return _check_view(principle, maximum_likelihood.PRINCIPLE_VIEW)
        case MDL():
            from . import mdl

            return _check_view(principle, mdl.PRINCIPLE_VIEW)
        case Penalization():
            from . import penalization

            return _check_view(principle, penalization.PRINCIPLE_VIEW)
        case Resampling():
            from . import resampling

            return _check_view(principle, resampling.PRINCIPLE_VIEW)
        case SRM():
            from . import srm

            return _check_view(principle, srm.PRINCIPLE_VIEW)
        case StochasticApproximation():
            from . import stochastic_approximation

            return _check_view(principle, stochastic_approximation.PRINCIPLE_VIEW)
        case Transduction():
            from . import transduction

            return _check_view(principle, transduction.PRINCIPLE_VIEW)
    return DEFAULT_VIEW
