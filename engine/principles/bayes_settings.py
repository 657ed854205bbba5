"""The fields of Bayesian inference, and the families, losses and sizes that it accepts."""

from typing import Annotated, Literal

from engine.core.config import Param
from engine.core.sample import SampleShape
from engine.linear.family import LinearFamily
from engine.models.capabilities import Family, OrderedFamily
from engine.models.differentiable import DifferentiableFamily, get_descent_overridden_fields
from engine.models.losses import LogisticLoss, Loss, SquaredLoss
from engine.posteriors.annealing import POPULATION_COUNT
from engine.posteriors.chains import ChainSettings
from engine.posteriors.conjugate import ConjugateFamily
from engine.posteriors.sampled import get_sampling_size_error
from engine.selection.principle import Principle

_MAX_WEIGHTS = 1000  # limit in classification, where each prior costs several linear solves
_CHAIN_FIELDS = {"chains", "draws", "step_size"}


class BayesSettings(Principle):
    """The abstract base of `BayesianInference`."""

    models: Annotated[
        Literal["best", "average", "own"],
        Param(
            label="Model",
            help="What to do with the family's simpler and more complex versions.",
            options={"best": "Most evidence", "average": "Average of all", "own": "As set above"},
        ),
    ] = "best"
    estimate: Annotated[
        Literal["average", "map"],
        Param(
            help="Average the functions over the posterior, or take the most probable one.",
            options={"average": "Posterior average", "map": "MAP"},
        ),
    ] = "average"
    prior_width: (
        Annotated[
            float,
            Param(
                1e-15, 1e15, label="Prior τ", log=True, slider=(0.001, 1000),
                help="Each weight's standard deviation under the prior, in the units of y or of "
                "log-odds; left out, it is inferred from the sample.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    noise: (
        Annotated[
            float,
            Param(
                1e-15, 1e15, label="Noise σ", log=True, slider=(0.001, 1000),
                help="The standard deviation that the noise is taken to have; left out, it "
                "is inferred from the sample.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    prior_mean: (
        Annotated[
            float,
            Param(
                -1e15, 1e15, label="Prior m₀", length=True, slider=(-5, 5),
                help="Where the prior expects μ; left out, the sample's mean.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    mean_weight: Annotated[
        float,
        Param(
            1e-6, 1e6, label="Weight κ₀", log=True, slider=(0.01, 100),
            help="How many points the prior's mean is worth: μ is normal with variance σ²/κ₀.",
        ),
    ] = 1.0  # fmt: skip
    prior_spread: (
        Annotated[
            float,
            Param(
                1e-15, 1e15, label="Prior s₀", length=True, log=True, slider=(0.03, 30),
                help="How large the prior expects σ to be; left out, the sample's spread.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    spread_weight: Annotated[
        float,
        Param(
            0.25, 1e6, label="Weight a₀", log=True, slider=(0.25, 100),
            help="Half as many points as the prior's spread is worth: σ² is inverse gamma with "
            "shape a₀ and scale a₀s₀².",
        ),
    ] = 2.0  # fmt: skip
    method: Annotated[
        Literal["auto", "monte_carlo"],
        Param(
            help="Compute the posterior by a formula where there is one, or always sample it.",
            options={"auto": "Formula", "monte_carlo": "Monte Carlo"},
        ),
    ] = "auto"
    chains: Annotated[
        int,
        Param(1, POPULATION_COUNT, help="The number of Markov chains, each from its own start."),
    ] = POPULATION_COUNT
    draws: Annotated[
        int,
        Param(
            10, 5000, log=True,
            help="The states that each chain keeps, after a warm-up of 100 steps.",
        ),
    ] = 300  # fmt: skip
    step_size: (
        Annotated[
            float,
            Param(
                1e-4, 10, log=True, slider=(0.001, 5),
                help="The length of a leapfrog step, in approximate posterior standard "
                "deviations; left out, it is tuned in the warm-up.",
            ),
        ]
        | None
    ) = None  # fmt: skip

    @property
    def chain_settings(self) -> ChainSettings:
        return ChainSettings(self.chains, self.draws, self.step_size)

    def uses_sampler(self, family: Family) -> bool:
        """Return whether the posterior of `family` is computed by Monte Carlo."""
        return _can_sample(family) and (
            self.method == "monte_carlo" or not isinstance(family, LinearFamily)
        )

    def get_inapplicable_fields(self, family: Family) -> set[str]:
        has_choice = _can_sample(family) and isinstance(family, LinearFamily)
        return (set() if has_choice else {"method"}) | (
            set() if self.uses_sampler(family) else _CHAIN_FIELDS
        )

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        if shape.task == "density":
            unused_field = "models" if shape.input_count == 1 else "prior_mean"
            return {"prior_width", "noise", "method", unused_field, *_CHAIN_FIELDS}
        density_fields = {"prior_mean", "mean_weight", "prior_spread", "spread_weight"}
        # In regression the posterior average is the MAP function.
        return density_fields | {"estimate" if shape.task == "regression" else "noise"}

    def get_validation_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if isinstance(family, ConjugateFamily):
            return None
        if not (isinstance(family, LinearFamily) or _can_sample(family)):
            if not family.is_parametric:
                return f"“{family.title}” has no fixed set of parameters to put a prior on."
            return (
                f"The posterior over the parameters of “{family.title}” is not worked out here: "
                "that is done for weighted sums of fixed functions, for networks, and for one "
                "normal density."
            )
        if shape.task not in loss.likelihoods:
            return (
                f"Bayes' formula needs a likelihood, and no noise model here has “{loss.title}” "
                "as its negative logarithm."
            )
        if not isinstance(loss, SquaredLoss | LogisticLoss):
            return (
                f"Under “{loss.title}” the log posterior is not smooth, so the posterior is not "
                "close to normal. Use the squared loss."
            )
        return None

    def get_size_error(self, family: Family, loss: Loss, shape: SampleShape) -> str | None:
        if self.uses_sampler(family):
            return get_sampling_size_error(family, shape) if self.models == "own" else None
        is_fixed_model = self.models == "own" or not family.is_parametric
        if not (shape.class_count and isinstance(family, LinearFamily) and is_fixed_model):
            return None
        basis_size = family.count_distinct_terms(shape)
        weight_count = (shape.class_count - 1) * (
            basis_size if family.is_parametric else min(basis_size, shape.n)
        )
        if weight_count > _MAX_WEIGHTS:
            return (
                f"That is up to {weight_count:,} weights, and Laplace's approximation is worked "
                f"out for {_MAX_WEIGHTS:,}. Use a simpler model, or fewer classes or points."
            )
        return None

    def get_caveat(self, family: Family) -> str:
        if self.uses_sampler(family):
            return "A Monte Carlo estimate: it varies a little with the random draws."
        if isinstance(family, ConjugateFamily):
            is_empirical_prior = self.prior_mean is None or self.prior_spread is None
        else:
            is_empirical_prior = self.prior_width is None
        return "Empirical Bayes: the prior is tailored to the sample." * is_empirical_prior

    def get_overridden_fields(self, family: Family) -> set[str]:
        field_names = (
            get_descent_overridden_fields(family)
            if isinstance(family, LinearFamily) or _can_sample(family)
            else set()
        )
        if isinstance(family, OrderedFamily) and self.models != "own":
            field_names.add(family.complexity_path)
        return field_names


def _can_sample(family: Family) -> bool:
    is_supervised = "regression" in family.losses or "classification" in family.losses
    return isinstance(family, DifferentiableFamily) and family.is_parametric and is_supervised
