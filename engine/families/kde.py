"""The kernel density estimate f(x) = (1/n) Σ K(x, xᵢ), where each kernel integrates to one."""

import math
from copy import replace
from functools import partial
from typing import ClassVar

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.errors import Refusal
from engine.core.lazy_dataclass import dataclass
from engine.core.local_spread import compute_local_spread
from engine.core.progress import iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import DensityModel
from engine.models.components import Component, DensityTerms, Ellipses
from engine.models.kernels import format_empty_window_note
from engine.models.losses import LogDensityLoss, Loss
from engine.solvers.kernel_sums import KernelSums

from .kernel_family import STANDARD_NORMAL_IQR, KernelFamily, KernelModel
from .local_average import validate_leave_one_out

_MAX_DRAWN_KERNELS = 200  # more would overlap, and each would be too low to see


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelMixture(KernelModel, DensityModel):
    """An equally weighted mixture of kernels, one centred on each training point."""

    def compute_output(self, x: Array) -> Array:
        sums = self.kernel_sums.evaluate_at(x / self.sample.scales)
        return sums.log_total - self._log_normalizer

    def compute_output_on_grid(self, axes: tuple[Array, ...]) -> Array:
        sums = self.kernel_sums.evaluate_on_grid(
            self.sample.scale_axes(axes), approximate_tails=True
        )
        return sums.log_total - self._log_normalizer

    def compute_training_output(self, sample: Sample) -> Array:
        return np.asarray(-np.log(self.compute_leverages()) - self._log_normalizer)

    def predict_leave_one_out(self) -> Array:
        """Return the leave-one-out ln f at each training point."""
        validate_leave_one_out(self.sample)
        log_normalizer = self._compute_log_normalizer(self.kernel_sums, self.sample.n - 1)
        return self.compute_leave_one_out_sums().log_total - log_normalizer

    def list_components(self) -> list[Component]:
        centres = self.sample.x[:_MAX_DRAWN_KERNELS]
        legend = "Kernels" if len(centres) == self.sample.n else f"The first {len(centres)} kernels"
        if self.sample.input_count == 1:
            return [DensityTerms(legend, partial(self._compute_kernel_cdfs, centres))]
        legend = f"{legend}, at the bandwidth"
        return [Ellipses.from_radii(legend, centres, self.bandwidths, marks_centres=False)]

    def cdf(self, x: Array) -> Array:
        kernel, h = self.kernel_sums.kernel, self.bandwidths[0]
        points = np.sort(self.sample.x[:, 0])
        # Merge points within h/256 of one another at their mean, which bounds the cost.
        u = (points - points[len(points) // 2]) / h
        group_starts = np.flatnonzero(np.diff(np.floor(256 * u), prepend=-np.inf))
        counts = np.diff(group_starts, append=len(u))
        u, v = np.add.reduceat(u, group_starts) / counts, (x - points[len(points) // 2]) / h
        cumulative_counts, order = np.empty(len(x)), v.argsort()
        for rows in iterate_chunks(len(x), 16):
            queries = v[order[rows], None]
            window = slice(
                u.searchsorted(queries.min(initial=np.inf) - kernel.support_radius),
                u.searchsorted(queries.max(initial=-np.inf) + kernel.support_radius),
            )
            count_below_window = counts[: window.start].sum()
            cumulative_counts[order[rows]] = (
                count_below_window + kernel.cdf(queries - u[window]) @ counts[window]
            )
        return np.clip(cumulative_counts / len(points), 0, 1)

    def integrate_square(self) -> float:
        # ∫ f² is the mean, over the sample, of the estimate whose kernel is K convolved with K.
        kernel, bandwidth_factor = self.kernel_sums.kernel.convolve_with_self(
            self.sample.input_count
        )
        kernel_sums = replace(
            self.kernel_sums, kernel=kernel, bandwidth=bandwidth_factor * self.kernel_sums.bandwidth
        )
        log_normalizer = self._compute_log_normalizer(kernel_sums, self.sample.n)
        log_f = kernel_sums.evaluate_at(kernel_sums.x).log_total - log_normalizer
        return float(np.exp(log_f).mean())

    @property
    def _log_normalizer(self) -> float:
        return self._compute_log_normalizer(self.kernel_sums, self.sample.n)

    def _compute_kernel_cdfs(self, centres: Array, x: Array) -> Array:
        """Return the (k, m) terms of `cdf` at `x` that the kernels on (k, 1) `centres` add."""
        u = (x - centres) / self.bandwidths[0]
        return self.kernel_sums.kernel.cdf(u) / self.sample.n

    def _compute_log_normalizer(self, kernel_sums: KernelSums, n: int) -> float:
        """Return ln ∫ Σ K dx in the data's units, for a sum of `n` kernels."""
        integral = kernel_sums.kernel.compute_integral(self.sample.input_count)
        log_bandwidths = np.log(kernel_sums.bandwidth * self.sample.scales)
        return math.log(n * integral) + float(log_bandwidths.sum())


def _format_bandwidths(bandwidths: Array, input_names: tuple[str, ...]) -> str:
    entries = (f"{h:.3g} for “{name}”" for h, name in zip(bandwidths, input_names, strict=True))
    return f"The bandwidth is {', '.join(entries)}."


def _compute_local_spread_ratio(sample: Sample) -> float:
    """Return the inputs' spread within their groups over their total spread; 1 without groups."""
    lower, upper = np.quantile(sample.x, [0.25, 0.75], axis=0)
    deviations = sample.x.std(axis=0)
    iqr_scales = np.where(upper > lower, (upper - lower) / STANDARD_NORMAL_IQR, np.inf)
    spreads = np.minimum(deviations, iqr_scales)
    local_spreads = list(map(compute_local_spread, sample.x.T, spreads, strict=True))
    return math.hypot(*local_spreads) / math.hypot(*spreads) if spreads.any() else 1.0


class KernelDensity(KernelFamily, tag="kde"):
    """The average of kernels centred on the sample's points, with a bandwidth for each input."""

    title = "Kernel density"
    components_title = "Kernels"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"density": (LogDensityLoss,)}
    caveat = "It smooths and minimizes nothing: a narrower kernel has a lower empirical risk."
    no_likelihood_reason = (
        "A kernel density has no maximum-likelihood fit: "
        "its likelihood grows without bound as the bandwidth shrinks."
    )

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.input_count > 2 and self.kernel != "gaussian":
            return "In more than two inputs, a kernel density needs the Gaussian kernel."
        return super().get_validation_error(shape)

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> KernelMixture:
        kernel_sums = self._build_kernel_sums(sample, np.empty((0, sample.n)))
        notes: tuple[str, ...] = ()
        if self.kernel != "gaussian":
            consequence = "the density is zero and a new point's loss is infinite"
            notes = (format_empty_window_note(kernel_sums.bandwidth, consequence),)
        if np.ptp(scales := sample.equalized.scales):
            notes += (_format_bandwidths(kernel_sums.bandwidth * scales, sample.names.inputs),)
        return KernelMixture(sample=sample.equalized, kernel_sums=kernel_sums, notes=notes)

    def _get_scaled_sample(self, sample: Sample) -> Sample:
        return sample.equalized.scaled

    def _resolve_bandwidth(self, sample: Sample) -> float:
        if not self.bandwidth and (sample.x == sample.x[0]).all():
            raise Refusal(
                "The points all lie in one place, so they suggest no bandwidth. "
                "Type one, or add points elsewhere."
            )
        return super()._resolve_bandwidth(sample)

    def _compute_reference_bandwidth(self, sample: Sample) -> float:
        # The normal reference rule would count the distance between groups as spread.
        scaled_sample = self._get_scaled_sample(sample)
        compute_ratio = partial(_compute_local_spread_ratio, scaled_sample)
        ratio = cache_for_sample(scaled_sample, _compute_local_spread_ratio, compute_ratio)
        return ratio * super()._compute_reference_bandwidth(sample)

    def _compute_min_bandwidth(self, sample: Sample) -> float:
        # On rounded data, a bandwidth below the rounding step puts spikes on the tied values,
        # which cross-validation would favour.
        lower_bound = min(sample.rounding_step, self._compute_reference_bandwidth(sample))
        return max(super()._compute_min_bandwidth(sample), lower_bound)
