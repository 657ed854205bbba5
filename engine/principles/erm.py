"""Empirical risk minimization: minimize R_emp(ω) = (1/n) Σ L(yᵢ, f(xᵢ, ω))."""

from engine.models.capabilities import IterationStep, IterativeFamily
from engine.selection.principle import CandidatePath, LearningProblem, Principle, PrincipleResult


class ERM(Principle, tag="erm"):
    """Choose the function with the minimum average loss on the sample."""

    title = "Empirical risk minimization"
    legend_label = ""  # the default principle is not named in legends
    uses_plain_fit = True

    def learn(self, problem: LearningProblem) -> PrincipleResult:
        family = problem.family
        if not isinstance(family, IterativeFamily):
            return PrincipleResult(problem.fit_family(), family)
        candidate_path = CandidatePath.from_steps(
            _fit_steps(problem), problem.bind_refit(_fit_steps)
        )
        return PrincipleResult(
            candidate_path.models[-1],
            family,
            candidate_path=candidate_path,
            selected_index=len(candidate_path.models) - 1,
        )


def _fit_steps(problem: LearningProblem) -> list[IterationStep]:
    assert isinstance(problem.family, IterativeFamily)
    return problem.family.fit_steps(problem.sample, problem.loss, problem.streams)
