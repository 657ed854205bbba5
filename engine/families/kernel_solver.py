"""Selects the method that fits a kernel machine: the kernel matrix, the dual, or features."""

from collections.abc import Sequence
from copy import replace
from functools import cached_property
from typing import Literal

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import map_with_progress
from engine.core.sample import Array, Sample
from engine.linear.design_matrix import DesignMatrix
from engine.linear.family import MAX_FEATURES
from engine.linear.penalties import fit_quadratic_path
from engine.models.base import Model
from engine.models.capabilities import PenalizedFits
from engine.models.linear_model import LinearModel
from engine.models.losses import LogisticLoss, Loss, PiecewiseQuadraticLoss, SquaredLoss

from .kernel_matrices import get_kernel_matrix
from .kernel_ridge import DualModel, KernelRidgeSystem
from .mercer_kernels import GAUSSIAN_KERNEL, MercerKernel, RadialKernel
from .nystrom_features import NystromFeatures
from .support_vector_machine import fit_support_vectors

KernelMethod = Literal["automatic", "exact", "nystrom"]
NYSTROM_TITLE = f"Nyström, {MAX_FEATURES} centres"
_MAX_LOGISTIC_WEIGHTS = 3500  # limit on jointly solved weights in one fit
MAX_REPEATED_RANK = 1000  # limit on the centres of a path of fits, and on a posterior's weights
_MAX_DIRECT_CONDITION = 1e8  # up to this K(x, x)/λ, a direct solve keeps eight digits
_MAX_PRIMAL_RANK = 20  # up to this rank, a kernel's features are faster than its matrix
_MAX_DUAL_CONDITION = 1e7  # above this K(x, x)/λ, the primal solver needs far fewer iterations
_MIN_MATRIX_POINTS = 100  # with fewer, features are fast enough, and need no import of scipy
_MIN_POINTS_PER_FEATURE = 6  # from this ratio, features are faster than the kernel matrix
_MAX_KERNEL_VALUE = 1e16  # above this K(x, x), λ and the lower powers are lost to rounding
_MAX_CONDITION_NUMBER = 1e17  # above this K(x, x)/λ, rounding error exceeds about 1e-4 of y


@dataclass(frozen=True, eq=False)
class KernelSolver:
    """Minimizes R_emp + λ‖f‖² on `sample`, by the fastest method that is accurate."""

    kernel: MercerKernel
    bandwidth: float
    method: KernelMethod
    sample: Sample

    def fit(self, strength: float, loss: Loss) -> Model:
        is_direct = (
            isinstance(loss, SquaredLoss)
            and self._max_kernel_value < _MAX_DIRECT_CONDITION * strength
            # Only the whole sample's fit pays for an inverse, for its degrees of freedom.
            and self._is_matrix_faster(max_low_rank_inputs=1 if self.sample.origin else 2)
        )
        if is_direct:
            return self.build_ridge_model(strength)
        return self.fit_path([strength], loss).models[0]

    def fit_path(self, strengths: Sequence[float], loss: Loss) -> PenalizedFits:
        solver = self.limit_rank(MAX_REPEATED_RANK, "a path of λ") if len(strengths) > 1 else self
        if not solver.can_solve_dual(max(strengths), loss):
            return solver._fit_primal_path(strengths, loss)
        assert isinstance(loss, PiecewiseQuadraticLoss)

        def fit_strength(strength: float) -> Model:
            model = None
            if self.can_solve_dual(strength, loss):
                model = fit_support_vectors(
                    self.kernel, self.bandwidth, strength, self.sample, loss
                )
            return model or self._fit_primal_path([strength], loss).models[0]

        models = map_with_progress(fit_strength, strengths)
        return PenalizedFits(models, np.array([compute_squared_norm(model) for model in models]))

    def build_ridge_model(self, strength: float, notes: tuple[str, ...] = ()) -> LinearModel:
        system = KernelRidgeSystem(self.kernel, self.bandwidth, self.sample, strength)
        return system.build_model(notes)

    def build_basis(self) -> NystromFeatures:
        basis = self._get_features(MAX_FEATURES)
        is_incomplete = basis.is_truncated and self.method != "nystrom"
        return self._get_features(None) if is_incomplete else basis

    def get_high_rank_matrix(self) -> Array | None:
        if not (isinstance(self.kernel, RadialKernel) and self._is_matrix_faster(2)):
            return None
        return get_kernel_matrix(self.kernel, self.sample, self.bandwidth)

    def can_solve_dual(self, strength: float, loss: Loss) -> bool:
        """Return whether `fit_support_vectors` is applicable, accurate and the faster method."""
        sample = self.sample
        return (
            isinstance(loss, PiecewiseQuadraticLoss)
            and not self._is_approximate
            and self.kernel.compute_max_rank(sample.x) > min(_MAX_PRIMAL_RANK, sample.n - 1)
            and self._max_kernel_value * compute_strength_unit(sample, loss)
            < _MAX_DUAL_CONDITION * strength
        )

    def is_accurate_in_folds(self, strength: float) -> bool:
        # Leave a margin of 1000: K(x, x) differs in a fold, which is centred on its own mean.
        max_value = min(_MAX_KERNEL_VALUE, _MAX_CONDITION_NUMBER * strength)
        return self._max_kernel_value < max_value / 1000

    def compute_min_strength(self, loss: Loss) -> float:
        unit = compute_strength_unit(self.sample, loss)
        return self._max_kernel_value / _MAX_CONDITION_NUMBER * unit

    def limit_rank(self, max_rank: int, purpose: str) -> KernelSolver:
        """Return this solver, with Nyström's method if the exact fit exceeds `max_rank` centres.

        Raise `Refusal` instead if `method` is "exact".
        """
        if self.method == "nystrom" or self.sample.n <= max_rank:
            return self
        if (rank := self.build_basis().size - 1) <= max_rank:
            return self
        if self.method == "exact":
            raise Refusal(
                f"The exact fit needs {rank:,} centres, and the limit for {purpose} is "
                f"{max_rank:,}. Use fewer points, or the method “{NYSTROM_TITLE}”."
            )
        return replace(self, method="nystrom")

    def _fit_primal_path(self, strengths: Sequence[float], loss: Loss) -> PenalizedFits:
        self._check_kernel_values()
        if min(strengths) < (min_strength := self.compute_min_strength(loss)):
            raise Refusal(
                f"λ = {min(strengths):.2g} is lost in rounding beside this kernel's values. Use a "
                f"λ above {min_strength:.2g}, or a wider kernel."
            )
        solver = self
        if isinstance(loss, LogisticLoss):
            max_rank = _MAX_LOGISTIC_WEIGHTS // max(self.sample.class_count - 1, 1)
            solver = self.limit_rank(max_rank, "the logistic loss")
        design = DesignMatrix(solver.build_basis(), self.sample)
        return fit_quadratic_path(design, loss, "l2", strengths)

    def _is_matrix_faster(self, max_low_rank_inputs: int) -> bool:
        """Return whether to solve the squared loss on the kernel matrix rather than on features.

        The rank of a Gaussian kernel is measured only up to `max_low_rank_inputs` inputs.
        """
        sample = self.sample
        if sample.n <= _MIN_MATRIX_POINTS or self._is_approximate:
            return False
        if not isinstance(self.kernel, RadialKernel):
            return self.kernel.compute_max_rank(sample.x) > min(sample.n / 2, MAX_FEATURES)
        if self.kernel != GAUSSIAN_KERNEL or sample.input_count > max_low_rank_inputs:
            return True
        return self._get_features(sample.n // _MIN_POINTS_PER_FEATURE).is_truncated

    def _check_kernel_values(self) -> None:
        if self._max_kernel_value > _MAX_KERNEL_VALUE:
            raise Refusal(
                f"At a bandwidth of {self.bandwidth:.3g}, this kernel's values are too large to "
                "work with. Use a wider one."
            )

    def _get_features(self, max_rank: int | None) -> NystromFeatures:
        self._check_kernel_values()
        kernel, sample = self.kernel, self.sample
        bases: dict[int | None, NystromFeatures] = cache_for_sample(
            sample, (NystromFeatures, kernel, self.bandwidth), dict
        )
        for limit, basis in bases.items():
            # A factorization that ended before its limit is the same under any higher limit.
            if limit == max_rank or (limit and limit < (max_rank or 0) and not basis.is_truncated):
                return basis
        bandwidths = self.bandwidth * sample.scales
        bases[max_rank] = NystromFeatures.from_points(kernel, bandwidths, sample.x, max_rank)
        return bases[max_rank]

    @property
    def _is_approximate(self) -> bool:
        return self.method == "nystrom" and self.sample.n > MAX_FEATURES

    @cached_property
    def _max_kernel_value(self) -> float:
        """The largest K(x, x) over the points of `sample`."""
        if isinstance(self.kernel, RadialKernel):
            return 1.0
        u = (self.sample.x - self.sample.x.mean(axis=0)) / (self.bandwidth * self.sample.scales)
        with np.errstate(over="ignore"):
            return float(self.kernel.compute_diagonal(u).max())


def compute_squared_norm(model: Model) -> float:
    """Return ‖f‖² of a kernel machine, summed over the class scores if there are more than two."""
    if isinstance(model, DualModel):
        return model.squared_norm
    assert isinstance(model, LinearModel)
    weights = (
        model.weights if (function_weights := model.function_weights) is None else function_weights
    )
    return float(np.square(weights[..., 1:]).sum())


def compute_strength_unit(sample: Sample, loss: Loss) -> float:
    """Return the factor that makes λ independent of the units of y and of the slope of `loss`.

    The slope of a robust loss is bounded, so a λ that is large beside it flattens the fit.
    """
    if sample.class_count or isinstance(loss, SquaredLoss):
        return 1.0
    spread = sample.output_spread
    return loss.with_target_scale(spread).gradient_scale * spread ** (loss.unit_power - 2)
