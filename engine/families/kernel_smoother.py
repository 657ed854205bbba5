"""The Nadaraya–Watson estimate f(x) = Σ K(x, xᵢ) yᵢ / Σ K(x, xᵢ)."""

from collections.abc import Sequence

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample
from engine.core.splitting import keeps_scales_without
from engine.models.base import Model
from engine.models.kernels import format_empty_window_note
from engine.models.losses import Loss
from engine.solvers.pairwise_distances import MAX_LOW_DIMENSION

from .kernel_family import KernelFamily, KernelModel
from .local_average import AVERAGING_LOSSES, LocalAverage, encode_responses, validate_leave_one_out


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelAverage(KernelModel, LocalAverage):
    """The kernel-weighted mean of the training outputs."""

    def compute_output(self, x: Array) -> Array:
        return self._to_output(self.kernel_sums.evaluate_at(x / self.sample.scales).means)

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        return self._to_output(
            self.kernel_sums.evaluate_on_grid(self.sample.scale_axes(axes)).means
        )

    def compute_training_output(self, sample: Sample) -> Array:
        leverages = self.compute_leverages()
        leave_one_out_means = np.nan_to_num(self.compute_leave_one_out_sums().means)
        return self._to_output(
            leverages * self.kernel_sums.values + (1 - leverages) * leave_one_out_means
        )

    def predict_leave_one_out(self) -> Array:
        validate_leave_one_out(self.sample)
        return self._to_output(self.compute_leave_one_out_sums().means)

    def predict_folds(self, folds: Sequence[Array]) -> list[Array | None]:
        """Implement `Family.predict_folds`, for a bandwidth that is the same in every fold."""
        if self.sample.input_count <= MAX_LOW_DIMENSION:  # a refit visits only nearby pairs
            return [None] * len(folds)
        keeps_scales = [keeps_scales_without(self.sample, rows) for rows in folds]
        if 2 * sum(keeps_scales) < len(folds):  # the shared sums cost half of the refits
            return [None] * len(folds)
        fold_means = self.kernel_sums.compute_fold_means(folds)
        return [
            self._to_output(means) if is_kept and means is not None else None
            for means, is_kept in zip(fold_means, keeps_scales, strict=True)
        ]


class KernelSmoother(KernelFamily, tag="kernel_smoother"):
    """A weighted average of the outputs, in which nearer points have larger weights."""

    title = "Kernel smoother"
    losses = AVERAGING_LOSSES
    caveat = "It minimizes a locally weighted risk at each x, not the empirical risk as a whole."
    no_likelihood_reason = (
        "A kernel smoother averages the outputs: it has no parameters to make likely."
    )

    def get_bandwidth_factor(self, input_count: int) -> float:
        # g(x) typically varies faster than the input density, but in many inputs a narrow kernel
        # gives all the weight to the nearest point.
        return min(max(input_count / 4, 0.5), 2.0)

    def has_probabilities(self, loss: Loss) -> bool:
        return True  # the fractions of the vote

    def predict_folds(
        self,
        model: Model,
        sample: Sample,
        loss: Loss,
        streams: RandomStreams,
        folds: Sequence[Array],
    ) -> Sequence[Array | None]:
        # An automatic bandwidth differs in each fold.
        is_automatic = self._resolve_bandwidth(sample) == self._compute_default_bandwidth(sample)
        if isinstance(model, KernelAverage) and not is_automatic:
            return model.predict_folds(folds)
        return super().predict_folds(model, sample, loss, streams, folds)

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> KernelAverage:
        kernel_sums = self._build_kernel_sums(sample, encode_responses(sample))
        notes: tuple[str, ...] = ()
        if self.kernel != "gaussian":
            consequence = (
                "has a gap" if sample.task == "regression" else "gives all classes equal shares"
            )
            notes = (format_empty_window_note(kernel_sums.bandwidth, f"the fit {consequence}"),)
        return KernelAverage(sample=sample, kernel_sums=kernel_sums, notes=notes)
