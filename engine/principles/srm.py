"""Structural risk minimization.

The candidates form a structure S₁ ⊂ S₂ ⊂ …, with VC dimensions h₁ ≤ h₂ ≤ …. Minimize the empirical
risk within each element, then select the element with the smallest bound on the true risk.
"""

from copy import replace
from typing import Annotated

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, SampleShape
from engine.models.capabilities import Family, OrderedFamily
from engine.models.losses import Loss
from engine.selection.penalization_factors import (
    apply_penalization_factor,
    compute_vc_epsilon,
    compute_vc_factor,
)
from engine.selection.principle import LearningProblem, ModelSelectionPrinciple, PrincipleResult

MAX_ETA = 0.99  # η is a probability, and at 1 the bound is vacuous
WORST_CASE_CONSTANTS = 4, 2  # the a₁ and a₂ for which the bounds are proved


def compute_classification_bound(
    empirical_risks: Array, h: Array, n: int, eta: float, a1: float, a2: float
) -> Array:
    """Return the bound R_emp + (ε/2)(1 + √(1 + 4R_emp/ε)), which holds with probability 1 − η."""
    epsilon = compute_vc_epsilon(h, n, eta, a1, a2)
    bound = empirical_risks + epsilon / 2 + np.sqrt(epsilon**2 / 4 + epsilon * empirical_risks)
    return np.asarray(np.where(h < n, bound, np.inf))


def compute_regression_bound(
    empirical_risks: Array, h: Array, n: int, eta: float, a1: float, a2: float, c: float
) -> Array:
    """Return the bound R_emp / (1 − c√ε)₊, which holds with probability 1 − η."""
    return apply_penalization_factor(
        empirical_risks,
        h,
        n,
        lambda p, n: compute_vc_factor(compute_vc_epsilon(p * n, n, eta, a1, a2), c),
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class SRMResult(PrincipleResult):
    """The selected element, and the terms of the bound for each element of the structure."""

    principle: SRM
    empirical_risks: Array
    vc_dimensions: Array
    bounds: Array


class SRM(ModelSelectionPrinciple, tag="srm"):
    """Choose the complexity with the smallest VC bound on the true risk."""

    title = "Structural risk minimization"
    legend_label = "SRM"

    eta: (
        Annotated[
            float,
            Param(
                1e-9, MAX_ETA, label="η", log=True, slider=(1e-4, MAX_ETA),
                help="The chance that the bound fails; left out, 0.05, or for regression 4/√n "
                "up to 0.99.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    a1: Annotated[
        float,
        Param(
            1e-3, 4, label="a₁", log=True, slider=(0.01, 4),
            help="Scales ε: 4 in the worst case, and 1 in practice.",
        ),
    ] = 1.0  # fmt: skip
    a2: Annotated[
        float,
        Param(0.5, 2, label="a₂", help="Scales n/h in ε: 2 in the worst case, and 1 in practice."),
    ] = 1.0
    c: Annotated[
        float, Param(0.1, 3, label="c", help="Allows for the tails of the loss, in regression.")
    ] = 1.0

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        return set() if shape.task == "regression" else {"c"}

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if shape.task not in ("regression", "classification"):
            return f"The VC bounds here are for regression and classification, not {shape.task}."
        return super().get_validation_error(family, loss, shape)

    def get_caveat(self, family: Family) -> str:
        if isinstance(family, OrderedFamily) and family.is_nested:
            return ""
        return "A heuristic: this family's complexity h stands in for its VC dimension."

    def learn(self, problem: LearningProblem) -> SRMResult:
        candidate_path, sample, n = problem.fit_candidates(), problem.sample, problem.sample.n
        empirical_risks, h = problem.compute_risks_and_complexities(candidate_path)
        is_regression = sample.task == "regression"
        eta = self.eta or (min(4 / n**0.5, MAX_ETA) if is_regression else 0.05)

        def compute_bounds(a1: float, a2: float) -> Array:
            if is_regression:
                return compute_regression_bound(empirical_risks, h, n, eta, a1, a2, self.c)
            return compute_classification_bound(empirical_risks, h, n, eta, a1, a2)

        bounds = compute_bounds(self.a1, self.a2)
        vacuous_threshold = np.inf if is_regression else 1
        notes = []
        if bounds.min() >= vacuous_threshold:
            notes.append(
                f"The bound is vacuous: with {n:,} points it rules out no risk for any candidate. "
                "Try more points, or a smaller a₁."
            )
        elif (self.a1, self.a2) != WORST_CASE_CONSTANTS:
            selected_index = bounds.argmin()
            worst_case_bound = compute_bounds(*WORST_CASE_CONSTANTS)[selected_index]
            ratio = worst_case_bound / bounds[selected_index] if bounds[selected_index] else 1
            notes.append(
                "A heuristic: the bound is proved only for a₁ = 4 and a₂ = 2. Those would make it "
                + (
                    "vacuous for the selected model."
                    if worst_case_bound >= vacuous_threshold
                    else f"{ratio:,.{2 if ratio < 10 else 0}f} times as large for this model."
                )
            )
        if sample.class_count > 2:
            notes.append("A heuristic: the bound is proved only for two classes.")
        # If every bound is infinite, select the simplest element.
        score = np.arange(len(bounds)) if np.isinf(bounds).all() else bounds
        selection = problem.select_best_candidate(candidate_path, score, *notes)
        return SRMResult(
            **selection,
            principle=replace(self, eta=eta),
            facts={"bound": float(bounds[selection["selected_index"]])},
            empirical_risks=empirical_risks,
            vc_dimensions=h,
            bounds=bounds,
        )
