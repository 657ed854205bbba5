"""The title of each panel of a grid: what distinguishes it from the others, and its risks."""

import math
import re
import statistics
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from engine.core.config import Covariance
from engine.experiments.experiment import format_learner_prefix
from engine.experiments.snapshot import LearnerResult
from engine.selection.cross_validation import Estimate
from engine.studies.sweep import SAMPLE_SIZE_PATH
from fdgui.document.panel_defaults import get_learner_index
from fdgui.document.panel_values import KIND_SUFFIX, find_field_info, get_setting
from fdgui.document.schema import Scene

from .marks import MathText, PanelTitle
from .number_format import count_decimals, format_compact, format_fixed, format_number

if TYPE_CHECKING:
    from engine.studies.summaries import LearnerSummary

_RISK_DIGITS = 3
_SHARED_DIGIT_COUNTS = range(2, 5)  # a risk that would show more or fewer keeps its own precision


class RiskTerm(NamedTuple):
    text: str
    risk: Estimate | None = None  # follows `text`


class PanelDescription(NamedTuple):
    scene: Scene  # which selects the learner that `caption` and `risks` are of
    is_isolated: bool  # whether the panel shows only that learner
    caption: str
    risks: Sequence[RiskTerm]


def build_panel_titles(panels: Sequence[PanelDescription]) -> list[PanelTitle]:
    """Name each panel's learner, and the varied setting unless the captions already show it."""
    settings = [format_setting(panel.scene) if panel.scene.view.vary else "" for panel in panels]
    is_learner_varied = get_learner_index(panels[0].scene.view.vary) is not None
    captions = {panel.caption for panel in panels}
    captions_show_value = is_learner_varied and len(captions) == len(set(settings))
    if captions_show_value:
        settings = [""] * len(panels)
    names_learner = captions_show_value or panels[0].is_isolated
    all_names = [
        _list_names(panel, setting) if names_learner else [setting]
        for panel, setting in zip(panels, settings, strict=True)
    ]
    level_count = max(map(len, all_names))
    all_names = [names + names[-1:] * (level_count - len(names)) for names in all_names]
    # One- and two-digit numbers count alike, so that a slider seldom changes the other panels.
    longest_names = [
        max((re.sub(r"\d\d?", "00", name) for name in names), key=len)
        for names in zip(*all_names, strict=True)
    ]
    titles = []
    all_risks = format_risk_terms([panel.risks for panel in panels])
    for (scene, *_), risks, names in zip(panels, all_risks, all_names, strict=True):
        index = scene.focused_learner_index
        prefix = format_learner_prefix(index, len(scene.learners))
        risks = MathText(prefix + risks) if risks and not names_learner else risks
        colour = f"learner{index}" if names_learner and prefix else "foreground"
        abbreviations = tuple(zip(names, longest_names, strict=True))
        titles.append(PanelTitle(names[0], risks, colour, abbreviations))
    return titles


def _list_names(panel: PanelDescription, setting: str) -> list[str]:
    """Return the panel's name, and shorter ones that omit its leading, more general parts."""
    scene = panel.scene
    index = scene.focused_learner_index
    has_name = bool(scene.learners[index].name)
    parts = [panel.caption] if has_name else panel.caption.split(", ")
    parts += [setting] if setting else []
    prefix = format_learner_prefix(index, len(scene.learners))
    return [prefix + ", ".join(parts[start:]) for start in range(len(parts))]


def format_setting(scene: Scene) -> str:
    """Return the setting that `view.vary` names with its value, such as "n = 100"."""
    path = scene.view.vary
    field_info, value = find_field_info(scene, path), get_setting(scene, path)
    if path == "seed":
        return f"Sample {value}"
    if path == "repetition":
        return f"Repetition {value:,}"
    if scene.hides_known_truth and path.startswith("data.") and path != SAMPLE_SIZE_PATH:
        return f"Source {scene.view.panel + 1}"
    label = "n" if path == SAMPLE_SIZE_PATH else field_info.label
    if (index_text := path.rpartition(".")[2]).isdecimal():  # of a vector or a matrix's diagonal
        label = "Variance" if field_info.annotation == Covariance else label
        label += f" x{int(index_text) + 1}" * (scene.shape.input_count > 1)
    if path.endswith(KIND_SUFFIX):
        return f"{label}: {value.title}"
    if value is None or isinstance(value, bool):
        return f"{label}: {'automatic' if value is None else 'on' if value else 'off'}"
    if isinstance(value, str):
        title = field_info.hints.options.get(value, value.replace("_", " "))
        return f"{label}: {title}" if field_info.choices else value
    return f"{label} = {format_compact(value)}"


def list_run_risks(result: LearnerResult, shows_truth: bool) -> list[RiskTerm]:
    """Return the empirical risk, and the true or cross-validated one if that is available."""
    if result.refusal:
        return [RiskTerm("no fit")]
    if not (risks := result.risks):
        return [RiskTerm("R_{emp} = …")]
    terms = [RiskTerm("R_{emp} =", Estimate(risks.empirical, 0))]
    if risks.true and shows_truth:
        terms.append(RiskTerm("R =", risks.true))
    if risks.squared_error and shows_truth:  # computed where the true risk is infinite
        terms[1:] = [RiskTerm("∫(f − p)² =", risks.squared_error)]
    if risks.cross_validated:
        terms.append(RiskTerm("R_{cv} =", Estimate(risks.cross_validated.value, 0)))
    return terms


def list_study_risks(
    summary: LearnerSummary, shows_truth: bool, all_summaries: Sequence[LearnerSummary]
) -> list[RiskTerm]:
    """Return the median risk. Without `shows_truth` it is omitted, since it is a true risk.

    If any of `all_summaries` has an infinite one, densities are compared by squared error.
    """
    if summary.median_risk is None:
        return [RiskTerm("no fit")]
    if not shows_truth:
        return []
    has_infinite_risk = any(other.median_risk == math.inf for other in all_summaries)
    if has_infinite_risk and summary.median_squared_error is not None:
        return [RiskTerm("median ∫(f − p)² =", Estimate(summary.median_squared_error, 0))]
    if summary.median_risk == math.inf:
        return [RiskTerm(f"R = ∞ in {summary.infinite:,} repetitions")]
    return [RiskTerm("median R =", Estimate(summary.median_risk, 0))]


def format_risk_terms(all_terms: Sequence[Sequence[RiskTerm]]) -> list[str]:
    """Return a text per panel, with equal decimal places for risks of similar magnitude."""
    risks = [risk for terms in all_terms for _, risk in terms if risk and _has_digits(risk)]
    decimals = 0
    if risks:
        typical_value = statistics.median_high(abs(risk.value) for risk in risks)
        decimals = count_decimals(typical_value, digits=_RISK_DIGITS)

    def is_similar(risk: Estimate) -> bool:
        return decimals - count_decimals(risk.value, digits=3) + 3 in _SHARED_DIGIT_COUNTS

    # Two standard errors must stay within half a unit of the last decimal place.
    max_error = max((error for _, error in filter(is_similar, risks)), default=0)
    shared_decimals = decimals
    if 0 < max_error < math.inf:
        shared_decimals = max(min(decimals, math.floor(-math.log10(4 * max_error))), decimals - 1)

    def format_term(term: RiskTerm) -> str:
        if not (risk := term.risk):
            return term.text
        if _has_digits(risk) and is_similar(risk) and 4 * risk.error <= 10.0**-shared_decimals:
            return f"{term.text} {format_fixed(risk.value, shared_decimals)}"
        return f"{term.text} {format_number(risk, _RISK_DIGITS)}"

    return [MathText(",  ".join(map(format_term, terms))) for terms in all_terms]


def _has_digits(risk: Estimate) -> bool:
    return math.isfinite(risk.value) and risk.value != 0
