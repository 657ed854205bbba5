"""Kernel machines: f(x) = b + Σ αᵢK(x, xᵢ), fitted by minimizing R_emp + λ‖f‖².

Under the squared loss that is kernel ridge regression, under the hinge loss a support vector
machine, and under the ε-insensitive loss support vector regression.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from msgspec import structs

from engine.core.config import Param
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape
from engine.linear.family import MAX_FEATURES
from engine.models.base import Model
from engine.models.capabilities import (
    ComplexityValue,
    FitContext,
    NormPenalty,
    OrderedFamily,
    PenalizedFits,
    Penalty,
)
from engine.models.components import Component, Margins, SupportVectors, Tube
from engine.models.kernels import declare_bandwidth
from engine.models.linear_model import LinearModel
from engine.models.losses import (
    EpsilonInsensitiveLoss,
    HingeLoss,
    LogisticLoss,
    Loss,
    SquaredLoss,
    compute_margins,
)
from engine.posteriors.gaussian_process import GaussianProcessFamily

from .kernel_ridge import KernelRidgeModel
from .kernel_solver import (
    MAX_REPEATED_RANK,
    NYSTROM_TITLE,
    KernelMethod,
    KernelSolver,
    compute_squared_norm,
    compute_strength_unit,
)
from .mercer_kernels import (
    GAUSSIAN_KERNEL,
    LAPLACE_KERNEL,
    MATERN_KERNEL,
    MercerKernel,
    PolynomialKernel,
)
from .nystrom_features import APPROXIMATION_PREFIX, NystromFeatures

MAX_POINTS = 2000
_RELATIVE_STRENGTH = 0.003  # the automatic λ, in units of `compute_strength_unit`
_MAX_COMPARISON_WEIGHTS = 1500  # limit on jointly solved weights when bandwidths are compared
_RADIAL_KERNELS = {"gaussian": GAUSSIAN_KERNEL, "matern": MATERN_KERNEL, "laplace": LAPLACE_KERNEL}
_KERNEL_TITLES = {
    "gaussian": "Gaussian",
    "matern": "Matérn 3/2",
    "laplace": "Laplace",
    "polynomial": "Polynomial",
    "linear": "Linear",
}
_MARGIN_TOLERANCE = 1e-5  # exceeds the solver's error for a point on a margin or a tube's edge


class KernelMachine(GaussianProcessFamily, OrderedFamily, tag="kernel_machine"):
    """A kernel on every point, with penalized weights: kernel ridge, or with the hinge or the
    ε-insensitive loss a support vector machine."""

    title = "Kernel machine"
    caveat = "It minimizes the empirical risk plus λ‖f‖²: with no penalty it could fit any sample."
    no_likelihood_reason = (
        "A kernel machine has a weight for every point, so it needs a penalty or a prior: "
        "likelihood alone would follow the noise."
    )
    is_parametric = False
    uses_distances = True
    penalties = ("l2",)
    l2_description = "the squared norm of f in the kernel's own space"
    penalty_fields = frozenset({"strength"})
    complexity_parameter = "bandwidth"

    kernel: Annotated[
        Literal["gaussian", "matern", "laplace", "polynomial", "linear"],
        Param(
            options=_KERNEL_TITLES,
            help="How alike two points count as. From Gaussian to Laplace, the fits get rougher.",
        ),
    ] = "gaussian"
    degree: Annotated[int, Param(1, 8, help="The power p in (1 + x·x′/bandwidth²)^p.")] = 3
    bandwidth: (
        Annotated[
            float,
            declare_bandwidth(
                slider=(0.03, 30),
                help="The length that the kernel counts as one, in the units of x.",
            ),
        ]
        | None
    ) = None
    strength: (
        Annotated[
            float,
            Param(
                1e-30, 1e30, label="λ", log=True, slider=(1e-7, 10),
                help="The weight of the penalty ‖f‖²; left out, it follows the loss and the "
                "spread of y. A support vector machine's C is 1/(2nλ).",
            ),
        ]
        | None
    ) = None  # fmt: skip
    method: Annotated[
        KernelMethod,
        Param(
            options={"automatic": "Automatic", "exact": "Exact", "nystrom": NYSTROM_TITLE},
            help=f"Nyström's approximation puts kernels on at most {MAX_FEATURES} of the points, "
            "which is quicker for a larger sample. Automatic uses it only beyond the limits of "
            "the exact fit.",
        ),
    ] = "automatic"

    def get_inactive_fields(self, shape: SampleShape) -> set[str]:
        is_inactive = {"degree": self.kernel != "polynomial", "method": shape.n <= MAX_FEATURES}
        return {name for name, value in is_inactive.items() if value}

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.n > MAX_POINTS:
            return (
                f"A kernel machine has a weight for each point, and takes up to {MAX_POINTS:,} "
                "of them. Use fewer points, or radial basis functions."
            )
        return super().get_validation_error(shape)

    def resolve_defaults(self, sample: Sample) -> Self:
        return self.with_complexity(self._resolve_bandwidth(sample))

    def resolve_loss_defaults(self, sample: Sample, loss: Loss) -> Self:
        return structs.replace(self, strength=self.resolve_strength(sample, loss))

    def resolve_strength(self, sample: Sample, loss: Loss) -> float:
        """Return λ, which is `strength` if that is set."""
        return self.strength or _RELATIVE_STRENGTH * compute_strength_unit(sample, loss)

    def format_caption(self) -> str:
        degree_text = f", degree {self.degree}" if self.kernel == "polynomial" else ""
        kernel_text = (
            "" if self.kernel == "gaussian" else f" ({_KERNEL_TITLES[self.kernel]}{degree_text})"
        )
        bandwidth_text = f", bandwidth {self.bandwidth:.3g}" if self.bandwidth else ""
        return f"{self.title}{kernel_text}{bandwidth_text}"

    def format_fit_caption(self, model: Model) -> str:
        is_approximate = any(note.startswith(APPROXIMATION_PREFIX) for note in model.notes)
        return self.format_caption() + ", Nyström" * is_approximate

    def count_terms(self, input_count: int) -> int:
        """Return a nominal count: the actual basis size depends on the sample."""
        return MAX_FEATURES

    def build_basis(self, sample: Sample) -> NystromFeatures:
        return self._build_solver(sample).build_basis()

    def build_penalized_basis(self, sample: Sample, penalty: Penalty) -> NystromFeatures:
        """Return the basis for a posterior or a descent, which decompose its whole design."""
        max_rank = MAX_REPEATED_RANK // max(sample.class_count - 1, 1)
        return self._build_solver(sample).limit_rank(max_rank, "this principle").build_basis()

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        bandwidths = (_compute_default_bandwidth(sample) * np.geomspace(8, 1 / 16, 12)).tolist()
        strength = self.strength or _RELATIVE_STRENGTH
        solvers = (self.with_complexity(h)._build_solver(sample) for h in bandwidths)
        return [solver.bandwidth for solver in solvers if solver.is_accurate_in_folds(strength)]

    def get_comparison_error(self, loss: Loss, shape: SampleShape) -> str | None:
        weight_count = (shape.class_count - 1) * min(shape.n, MAX_FEATURES)
        if isinstance(loss, LogisticLoss) and weight_count > _MAX_COMPARISON_WEIGHTS:
            return (
                f"Under the logistic loss a narrow kernel has {weight_count:,} weights here, "
                "too many to compare bandwidths. Use fewer classes or points, or the squared loss."
            )
        return None

    def list_components(self, model: Model, context: FitContext) -> list[Component]:
        """Return the margins or the ε-tube, and the points on or beyond them."""
        sample, loss, is_optimum = context
        # Before convergence, as during gradient descent, every point has a nonzero weight.
        if not (is_optimum and isinstance(model, LinearModel)):
            return []
        if isinstance(loss, HingeLoss):
            margins = compute_margins(sample.y, model.compute_training_output(sample))
            is_support = margins.min(axis=-1) < 1 + _MARGIN_TOLERANCE
            return [Margins(), SupportVectors(sample.take_rows(is_support))]
        if isinstance(loss, EpsilonInsensitiveLoss):
            residuals = sample.y - model.compute_training_output(sample)
            tolerance = _MARGIN_TOLERANCE * sample.output_spread
            is_support = np.abs(residuals) > loss.threshold - tolerance
            support_vectors = SupportVectors(sample.take_rows(is_support))
            has_tube = sample.input_count == 1
            return [Tube(loss.threshold), support_vectors] if has_tube else [support_vectors]
        return []

    def compute_norm_penalty(self, model: Model, sample: Sample, loss: Loss) -> NormPenalty:
        return NormPenalty(self.resolve_strength(sample, loss), compute_squared_norm(model))

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        return self._build_solver(sample).fit(self.resolve_strength(sample, loss), loss)

    def predict_folds(
        self,
        model: Model,
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
        folds: Sequence[Array],
    ) -> Sequence[Array | None]:
        # An automatic bandwidth differs in each fold.
        is_automatic = self._resolve_bandwidth(sample) == _compute_default_bandwidth(sample)
        if isinstance(model, KernelRidgeModel) and not is_automatic:
            return model.system.predict_folds(folds)
        return [None] * len(folds)

    def build_ridge_model(
        self, sample: Sample, strength: float, notes: tuple[str, ...] = ()
    ) -> LinearModel:
        return self._build_solver(sample).build_ridge_model(strength, notes)

    def get_high_rank_matrix(self, sample: Sample) -> Array | None:
        return self._build_solver(sample).get_high_rank_matrix()

    def fit_candidates(
        self,
        complexity_values: Sequence[ComplexityValue],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> Sequence[Model]:
        solver = self.with_complexity(complexity_values[-1])._build_solver(sample)  # the narrowest
        is_dual = solver.can_solve_dual(self.resolve_strength(sample, loss), loss)
        if not (is_dual or isinstance(loss, SquaredLoss)):
            solver = solver.limit_rank(MAX_REPEATED_RANK, "comparing fits under this loss")
        family = structs.replace(self, method=solver.method)
        return super(KernelMachine, family).fit_candidates(complexity_values, sample, loss, streams)

    def fit_path(
        self,
        penalty: Penalty,
        strengths: Sequence[float],
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
    ) -> PenalizedFits:
        return self._build_solver(sample).fit_path(strengths, loss)

    def compute_min_strength(self, sample: Sample, loss: Loss) -> float:
        return self._build_solver(sample).compute_min_strength(loss)

    def _build_solver(self, sample: Sample) -> KernelSolver:
        bandwidth = self._resolve_bandwidth(sample)
        return KernelSolver(self._kernel_function, bandwidth, self.method, sample)

    @property
    def _kernel_function(self) -> MercerKernel:
        polynomial_kernel = (
            PolynomialKernel(1, self.degree)
            if self.kernel == "polynomial"
            else PolynomialKernel(0, 1)
        )
        return _RADIAL_KERNELS.get(self.kernel, polynomial_kernel)

    def _resolve_bandwidth(self, sample: Sample) -> float:
        return self.bandwidth or _compute_default_bandwidth(sample)


def _compute_default_bandwidth(sample: Sample) -> float:
    """Return half the root-mean-square distance between two points of `sample`."""
    return sample.scaled.spread * float(np.sqrt(sample.input_count / 2))
