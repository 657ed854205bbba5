"""Base classes of the kernel smoother and kernel density, with bandwidth selection."""

from collections.abc import Sequence
from dataclasses import field
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.lazy_dataclass import dataclass
from engine.core.sample import Array, Sample, SampleShape
from engine.models.base import Model
from engine.models.capabilities import ComplexityValue, OrderedFamily
from engine.models.kernels import KERNELS, KernelChoice, declare_bandwidth
from engine.models.losses import Loss
from engine.solvers.kernel_sums import KernelSumResult, KernelSums
from engine.solvers.pairwise_distances import MAX_LOW_DIMENSION

STANDARD_NORMAL_IQR = 1.349
_MAX_POINTS = 10_000  # limit where no fast method applies and each bandwidth costs O(n²)


class KernelFamily(OrderedFamily):
    """A family that centres a kernel on every training point."""

    complexity_parameter = "bandwidth"
    is_parametric = False
    uses_distances = True

    bandwidth: Annotated[float, declare_bandwidth(slider=(0.003, 10))] | None = None
    kernel: KernelChoice = "gaussian"

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.n > _MAX_POINTS:
            limit_message = f"“{self.title}” takes up to {_MAX_POINTS:,} points"
            if shape.input_count > MAX_LOW_DIMENSION:
                return f"{limit_message} in more than two inputs. Use fewer points or fewer inputs."
            if shape.input_count > 1 and self.kernel != "gaussian":
                return (
                    f"{limit_message} in two inputs with this kernel. Choose the Gaussian kernel."
                )
        return super().get_validation_error(shape)

    def is_smoother(self, loss: Loss) -> bool:
        return True

    def resolve_defaults(self, sample: Sample) -> Self:
        return self if self.bandwidth else self.with_complexity(self._resolve_bandwidth(sample))

    def format_caption(self) -> str:
        bandwidth_text = f", bandwidth {_format_length(self.bandwidth)}" if self.bandwidth else ""
        return self._format_title() + bandwidth_text

    def format_fit_caption(self, model: Model) -> str:
        if not (isinstance(model, KernelModel) and np.ptp(model.sample.scales)):
            return self.format_caption()
        # Each input has its own bandwidth; beyond two, the largest stands for them all.
        bandwidths, names = model.bandwidths, model.sample.names.inputs
        indices = range(2) if len(names) == 2 else [int(bandwidths.argmax())]
        entries = (f"{_format_length(bandwidths[i])} in {names[i]}" for i in indices)
        return f"{self._format_title()}, bandwidth {' and '.join(entries)}"

    def _format_title(self) -> str:
        kernel_text = "" if self.kernel == "gaussian" else f" ({KERNELS[self.kernel].title})"
        return self.title + kernel_text

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        kernel_width = KERNELS[self.kernel].compute_standard_deviation(sample.input_count)
        max_bandwidth = 3 * _compute_robust_scale(self._get_scaled_sample(sample)) / kernel_width
        bandwidths = np.geomspace(max_bandwidth, self._compute_min_bandwidth(sample), 20)
        return [float(bandwidth) for bandwidth in bandwidths]

    def get_bandwidth_factor(self, input_count: int) -> float:
        """Return the default bandwidth as a multiple of the normal reference bandwidth."""
        return 1.0

    def _compute_min_bandwidth(self, sample: Sample) -> float:
        return self._compute_reference_bandwidth(sample) / 16

    def _compute_reference_bandwidth(self, sample: Sample) -> float:
        """Return the normal reference bandwidth, which minimizes squared error on normal data.

        The rule is for the Gaussian kernel; other kernels are scaled to the same variance.
        """
        d = sample.input_count
        scale = _compute_robust_scale(self._get_scaled_sample(sample))
        sigma = scale * float((4 / ((d + 2) * sample.n)) ** (1 / (d + 4)))
        return sigma / KERNELS[self.kernel].compute_standard_deviation(d)

    def _resolve_bandwidth(self, sample: Sample) -> float:
        return self.bandwidth or self._compute_default_bandwidth(sample)

    def _compute_default_bandwidth(self, sample: Sample) -> float:
        factor = self.get_bandwidth_factor(sample.input_count)
        return factor * self._compute_reference_bandwidth(sample)

    def _build_kernel_sums(self, sample: Sample, values: Array) -> KernelSums:
        scaled_x = self._get_scaled_sample(sample).x
        return KernelSums(KERNELS[self.kernel], self._resolve_bandwidth(sample), scaled_x, values)

    def _get_scaled_sample(self, sample: Sample) -> Sample:
        """Return `sample` in the coordinates in which the kernel is radially symmetric."""
        return sample.scaled


def _format_length(length: float) -> str:
    """Return `length` to three significant digits, such as 7,100 rather than 7.1e+03."""
    return f"{float(f'{length:.3g}'):,g}"


def _compute_robust_scale(sample: Sample) -> float:
    """Return min(spread, IQR/1.349) of `sample`, a scale that is robust to heavy tails."""

    def compute_scale() -> float:
        minimum, lower, upper, maximum = np.quantile(sample.x, [0, 0.25, 0.75, 1], axis=0)
        iqr_scale = float(np.sqrt(np.mean((upper - lower) ** 2))) / STANDARD_NORMAL_IQR
        spread = sample.spread if (maximum > minimum).any() else 1.0
        return min(iqr_scale, spread) or spread

    return cache_for_sample(sample, _compute_robust_scale, compute_scale)


def _compute_degrees_of_freedom(model: KernelModel) -> float:
    model.compute_leverages()  # stores `complexity` as a side effect
    return float(vars(model)["complexity"])


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelModel(Model):
    """A model based on kernel sums, with complexity tr S = Σᵢ K(0) / Σⱼ K(xᵢ − xⱼ)."""

    is_memory_based = True

    sample: Sample
    kernel_sums: KernelSums  # over `sample.scaled`
    # Lazy: it costs as much as the training output, and plots and folds do not need it.
    complexity: Any = field(
        init=False, repr=False, default=cached_property(_compute_degrees_of_freedom)
    )

    @property
    def bandwidths(self) -> Array:
        """The bandwidth along each input, in that input's units."""
        return np.asarray(self.kernel_sums.bandwidth * self.sample.scales)

    def compute_leave_one_out_sums(self) -> KernelSumResult:
        """Return the kernel sums at each training point over all the other points."""
        # Keep only the latest: the sums of every candidate bandwidth would crowd out the fits.
        latest: dict[KernelSums, KernelSumResult] = cache_for_sample(self.sample, KernelModel, dict)
        if self.kernel_sums not in latest:
            latest.clear()
            latest[self.kernel_sums] = KernelSumResult(*self.kernel_sums.evaluate_leave_one_out())
        return latest[self.kernel_sums]

    def compute_leverages(self) -> Array:
        """Return the diagonal of the smoother matrix S: each point's weight in its own output."""
        leverages: Array = 1 / (1 + np.exp(self.compute_leave_one_out_sums().log_total))
        vars(self)["complexity"] = float(leverages.sum())
        return leverages
