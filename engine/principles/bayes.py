"""Bayesian inference: p(w | Z) = P(Z | w) p(w) / P(Z), and the evidence P(Z) compares models."""

from collections.abc import Callable, Sequence
from copy import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import structs

from engine.core.config import FieldInfo, get_field_infos
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress, track_subtask
from engine.core.sample import Array, Sample, Task
from engine.linear.family import LinearFamily
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, Family, OrderedFamily
from engine.posteriors.chain_path import build_chain_path
from engine.posteriors.conjugate import ConjugateFamily
from engine.posteriors.gaussian_process import (
    TridiagonalizedKernel,
    compute_process_posterior,
    decompose_families,
)
from engine.posteriors.laplace import (
    compute_laplace_posterior,
    compute_max_prior_width,
    list_approximation_notes,
)
from engine.posteriors.model_comparison import ModelComparison, PosteriorMixture
from engine.posteriors.normal import NormalPrior
from engine.posteriors.posterior import AveragedModel, Posterior
from engine.posteriors.regression import (
    PredictivePosterior,
    compute_predictive_interval,
    compute_regression_posterior,
)
from engine.posteriors.sampled import (
    SampledPosterior,
    get_sampling_size_error,
    list_sampled_values,
    sample_posterior,
)
from engine.posteriors.weights import DiagonalizedDesign
from engine.selection.principle import (
    CandidatePath,
    LearningProblem,
    PrincipleResult,
)

from .bayes_settings import BayesSettings

type _PosteriorsFunction = Callable[[LearningProblem], Sequence[Posterior]]  # one per candidate


@dataclass(frozen=True, eq=False, kw_only=True)
class BayesResult(PrincipleResult):
    """The estimate, and the posteriors that it summarizes."""

    principle: BayesianInference
    requested_principle: BayesianInference  # with its automatic fields still unset
    mixture: PosteriorMixture

    def get_mixture(self, path_index: int | None) -> PosteriorMixture:
        """Return the posterior of the candidate at `path_index`, or `mixture` if that is None."""
        comparison = self.mixture.comparison
        if path_index is None or comparison is None:
            return self.mixture
        return PosteriorMixture([comparison.posteriors[path_index]], np.ones(1), comparison)

    def predict_interval(self, x: Array, level: float, path_index: int | None = None) -> Array:
        """Return the (m, 2) central intervals of a new y at the (m, inputs) points `x`.

        The choice of a model is uncertain too, so all the compared models count, unless
        `path_index` names one.
        """
        posteriors, probabilities, comparison = self.get_mixture(path_index)
        if comparison and path_index is None:
            posteriors, probabilities = comparison.posteriors, comparison.probabilities
        return compute_predictive_interval(
            [p for p in posteriors if isinstance(p, PredictivePosterior)], probabilities, x, level
        )


class BayesianInference(BayesSettings, tag="bayes"):
    """Weigh each function by its prior probability times its likelihood, and average."""

    title = "Bayesian inference"
    legend_label = "Bayes"
    is_regularizer = True

    def learn(self, problem: LearningProblem) -> BayesResult:
        family, sample = problem.family, problem.sample
        if self.models == "own" or not has_multiple_candidates(family, sample):
            return self._learn_fixed_model(problem)
        subtask_count = 1 + self.uses_sampler(family)
        with track_subtask(0, subtask_count):
            comparison = self.compare_models(problem)
        candidate_path, best_index = comparison.candidate_path, comparison.best_index
        with track_subtask(1, subtask_count, subtask_count - 1):
            posterior = self.add_chains(problem, comparison.posteriors[best_index])
        if isinstance(posterior, SampledPosterior):
            comparison = comparison.with_posterior(
                best_index, posterior, self.select_estimate(posterior)
            )
            candidate_path = comparison.candidate_path
        result = self._build_result(
            posterior,
            problem.ordered_family.with_complexity(candidate_path.values[best_index]),
            sample,
            comparison,
        )
        result = replace(
            result,
            selected_parameters={
                candidate_path.field_info.name: candidate_path.values[best_index],
                **result.selected_parameters,
            },
            notes=(*result.notes, *problem.check_structure_boundary(candidate_path, best_index)),
            candidate_path=candidate_path,
            selected_index=best_index,
            selection_score=-comparison.log_evidence,
        )
        return (
            result
            if self.models == "best"
            else self._average_models(result, comparison, sample.task)
        )

    def _learn_fixed_model(self, problem: LearningProblem) -> BayesResult:
        subtask_count = 1 + self.uses_sampler(problem.family)
        with track_subtask(0, subtask_count):
            (posterior,) = self.compute_posteriors(problem, [problem.family])
        with track_subtask(1, subtask_count, subtask_count - 1):
            posterior = self.add_chains(problem, posterior)
        result = self._build_result(posterior, problem.family, problem.sample)
        if not (isinstance(posterior, SampledPosterior) and posterior.chains):
            return result
        path = build_chain_path(posterior.chains, result.model, problem.bind_refit(self._fit_steps))
        return replace(result, candidate_path=path, selected_index=len(path.values) - 1)

    def _fit_steps(self, problem: LearningProblem) -> Sequence[Model]:
        path = self._learn_fixed_model(problem).candidate_path
        assert path
        return path.models

    def add_chains(self, problem: LearningProblem, posterior: Posterior) -> Posterior:
        """Run the Markov chains of a sampled `posterior`. Return any other unchanged."""
        if not isinstance(posterior, SampledPosterior) or posterior.chains:
            return posterior
        run = partial(posterior.with_chains, self.chain_settings)
        return problem.get_or_compute((posterior, self.chain_settings), run)

    def _average_models(
        self, best_result: BayesResult, comparison: ModelComparison, task: Task
    ) -> BayesResult:
        """Return `best_result` with its model replaced by the average Σ P(model | Z) f(x)."""
        posterior_mixture = PosteriorMixture(
            comparison.posteriors, comparison.probabilities, comparison
        )
        posteriors, probabilities, _ = posterior_mixture.drop_negligible()
        models = [self.select_estimate(posterior) for posterior in posteriors]
        degrees_of_freedom = float(probabilities @ [model.complexity for model in models])
        model_count = len(comparison.posteriors)
        log_evidence = np.logaddexp.reduce(comparison.log_evidence) - np.log(model_count)
        model = AveragedModel(
            task=task,
            models=models,
            probabilities=probabilities,
            complexity=degrees_of_freedom,
            notes=best_result.model.notes,
        )
        return replace(
            best_result,
            model=model,
            selected_parameters={},
            facts={"log_evidence": float(log_evidence), "freedom": degrees_of_freedom},
            caption=f"{best_result.family.title}, Bayes average of {model_count} models",
            mixture=posterior_mixture,
        )

    def list_candidates(self, problem: LearningProblem) -> CandidatePath | None:
        if not has_multiple_candidates(problem.family, problem.sample):
            return None
        return self.compare_models(problem).candidate_path

    def compare_models(self, problem: LearningProblem) -> ModelComparison:
        """Compute the posterior and evidence at each complexity value of an `OrderedFamily`."""
        family = problem.ordered_family
        values = family.list_supported_values(problem.sample)
        if self.uses_sampler(family):
            values = list_sampled_values(family, problem.sample)
        families = [family.with_complexity(value) for value in values]
        infer = partial(self.compute_posteriors, families=families)
        field_info, field_path = family.complexity_field, f"family.{family.complexity_path}"
        return problem.get_or_compute(
            ("evidence", families[0], replace(self, models="best")),
            partial(self._build_comparison, problem, infer, field_info, values, field_path),
        )

    def compare_prior_widths(self, problem: LearningProblem, family: Family) -> ModelComparison:
        """Compute the evidence as the prior widens: τ grows or, for a density, κ₀ falls."""
        sample, field_name = problem.sample, "prior_width"
        if isinstance(family, ConjugateFamily):
            field_name, values = "mean_weight", np.geomspace(1e3, 1e-4, 22)
        elif sample.class_count:
            values = np.geomspace(0.01, compute_max_prior_width(sample.n), 16)
        else:
            values = (sample.y.std() or 1.0) * np.geomspace(1e-3, 1e3, 31)
        own_prior = replace(self, models="own")
        priors = [structs.replace(own_prior, **{field_name: value}) for value in values.tolist()]
        infer = partial(_compute_posterior_per_prior, priors, family)
        field_info, path = get_field_infos(BayesianInference)[field_name], f"principle.{field_name}"
        return problem.get_or_compute(
            ("widths", family, priors[0]),
            partial(self._build_comparison, problem, infer, field_info, values.tolist(), path),
        )

    def _build_comparison(
        self,
        problem: LearningProblem,
        infer: _PosteriorsFunction,
        field_info: FieldInfo,
        values: Sequence[ComplexityValue],
        field_path: str,
    ) -> ModelComparison:
        posteriors = infer(problem)
        models = [self.select_estimate(posterior) for posterior in posteriors]
        refit = problem.bind_refit(partial(self._fit_estimates, infer))
        # With two classes the average predicts the same labels as MAP, which is faster to score.
        is_equivalent = problem.sample.class_count == 2 and not self.uses_sampler(problem.family)
        modes = [p.mode for p in posteriors] if is_equivalent else None
        candidate_path = CandidatePath(field_info, values, models, refit, field_path, modes)
        return ModelComparison(candidate_path, posteriors)

    def _fit_estimates(self, infer: _PosteriorsFunction, problem: LearningProblem) -> list[Model]:
        return [self.select_estimate(posterior) for posterior in infer(problem)]

    def compute_posteriors(
        self, problem: LearningProblem, families: Sequence[Family]
    ) -> Sequence[Posterior]:
        """Return the posterior of each of `families`: one family's candidates, simplest first."""
        sample = problem.sample
        if conjugate_families := [
            family for family in families if isinstance(family, ConjugateFamily)
        ]:
            prior = NormalPrior(
                self.prior_mean, self.mean_weight, self.prior_spread, self.spread_weight
            )
            return [family.compute_posterior(sample, prior) for family in conjugate_families]
        if self.uses_sampler(families[0]):
            return map_with_progress(partial(self._sample_posterior, problem), families)
        linear_families = tuple(family for family in families if isinstance(family, LinearFamily))
        with track_subtask(0, 2):
            decompositions = problem.get_or_compute(
                ("spectra", linear_families),
                lambda: decompose_families(linear_families, sample),
            )
        with track_subtask(1, 2):
            return map_with_progress(self._compute_linear_posterior, decompositions)

    def _sample_posterior(self, problem: LearningProblem, family: Family) -> Posterior:
        if reason := get_sampling_size_error(family, problem.sample.shape):
            raise Refusal(reason)
        arguments = family, self.prior_width, self.noise
        key = "particles", problem.streams, *arguments
        return problem.get_or_compute(key, partial(sample_posterior, problem, *arguments))

    def _compute_linear_posterior(
        self, decomposition: DiagonalizedDesign | TridiagonalizedKernel
    ) -> Posterior:
        if isinstance(decomposition, TridiagonalizedKernel):
            return compute_process_posterior(decomposition, self.prior_width, self.noise)
        if decomposition.design.sample.class_count:
            return compute_laplace_posterior(decomposition, self.prior_width)
        return compute_regression_posterior(decomposition, self.prior_width, self.noise)

    def select_estimate(self, posterior: Posterior) -> Model:
        return posterior.mode if self.estimate == "map" else posterior.average

    def _build_result(
        self,
        posterior: Posterior,
        family: Family,
        sample: Sample,
        comparison: ModelComparison | None = None,
    ) -> BayesResult:
        resolved_values: dict[str, Any] = {
            name: value
            for name, value in posterior.hyperparameters.items()
            if getattr(self, name) is None
        }
        if isinstance(posterior, SampledPosterior):
            notes = posterior.list_notes()
        else:
            notes = list_approximation_notes(posterior, sample) if sample.class_count else ()
        return BayesResult(
            self.select_estimate(posterior),
            family,
            # A density's hyperparameters are defaults, not selections.
            selected_parameters={} if sample.task == "density" else resolved_values,
            notes=notes,
            facts={"log_evidence": posterior.log_evidence, **posterior.facts},
            principle=replace(self, **resolved_values),
            requested_principle=self,
            mixture=PosteriorMixture([posterior], np.ones(1), comparison),
        )


def _compute_posterior_per_prior(
    priors: Sequence[BayesianInference], family: Family, problem: LearningProblem
) -> list[Posterior]:
    return map_with_progress(lambda prior: prior.compute_posteriors(problem, [family])[0], priors)


def has_multiple_candidates(family: Family, sample: Sample) -> bool:
    return (
        isinstance(family, OrderedFamily)
        and family.has_variable_complexity(sample.shape)
        and len(family.list_complexity_values(sample)) > 1
    )
