"""Added inputs that are independent of the output, and the ground truth that includes them."""

from functools import cached_property

import numpy as np

from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Task

from .base import SUBRULE_COUNT, GroundTruth, QuadratureRule

_SOBOL_BITS = 30
_NODE_SEED = 2**40  # larger than any sample seed


def draw_irrelevant_inputs(streams: RandomStreams, n: int, column_count: int) -> Array:
    """Use one stream per column, so that adding an input leaves the others unchanged."""
    return np.concatenate(
        [streams.draw_normal(f"irrelevant {i}", n, 1) for i in range(column_count)], -1
    )


def _build_normal_nodes(node_count: int, column_count: int) -> Array:
    """Return (node_count, column_count) quasi-random nodes of N(0, I).

    Each subrule gets the Sobol' sequence under its own random digital shift, so the subrules are
    independent estimates of an integral.
    """
    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    scale = 2**_SOBOL_BITS
    sequence = Sobol(column_count, scramble=False, bits=_SOBOL_BITS)
    point_count = node_count // SUBRULE_COUNT
    points = sequence.random_base2((point_count - 1).bit_length())[:point_count, None]
    shifts = RandomStreams(_NODE_SEED).draw_uniform("shift", column_count, SUBRULE_COUNT).T
    digits = (points * scale).astype(np.int64) ^ (shifts * scale).astype(np.int64)
    return np.asarray(ndtri((digits + 0.5) / scale).reshape(node_count, column_count))


@dataclass(eq=False)
class AugmentedTruth(GroundTruth):
    """A ground truth with added irrelevant inputs: normal, with the spread of the base inputs."""

    base_truth: GroundTruth
    input_count: int
    task: Task

    def __post_init__(self) -> None:
        self._base_input_count = len(self.base_truth.bounds)
        self._added_count = self.input_count - self._base_input_count
        self._rules: dict[int, QuadratureRule] = {}
        rule = (self.base_truth.training_truth or self.base_truth).get_quadrature_rule(0)
        self.spread = float(np.mean(rule.weights @ (rule.x - rule.weights @ rule.x) ** 2) ** 0.5)

    @property
    def bounds(self) -> Array:
        irrelevant_bounds = np.tile([-2.8 * self.spread, 2.8 * self.spread], (self._added_count, 1))
        return np.vstack([self.base_truth.bounds, irrelevant_bounds])

    @cached_property
    def training_truth(self) -> GroundTruth | None:
        truth = self.base_truth.training_truth
        return truth and AugmentedTruth(truth, self.input_count, self.task)

    @property
    def irreducible_risk(self) -> float:
        entropy = self._added_count * float(np.log(self.spread * np.sqrt(2 * np.pi * np.e)))
        return self.base_truth.irreducible_risk + entropy * (self.task == "density")

    @property
    def output_bounds(self) -> tuple[float, float]:
        return self.base_truth.output_bounds

    def compute_output(self, x: Array) -> Array:
        return self._add_irrelevant_log_density(
            self.base_truth.compute_output(x[:, : self._base_input_count]),
            x[:, self._base_input_count :],
        )

    def get_quadrature_rule(self, level: int) -> QuadratureRule:
        if level not in self._rules:
            # No lattice is uniform in this many inputs. Use more nodes.
            rule = self.base_truth.get_quadrature_rule(level + (self._base_input_count == 1))
            irrelevant_inputs = self.spread * _build_normal_nodes(len(rule.x), self._added_count)
            truth = self._add_irrelevant_log_density(rule.true_output, irrelevant_inputs)
            self._rules[level] = QuadratureRule(
                np.hstack([rule.x, irrelevant_inputs]), rule.weights, truth
            )
        return self._rules[level]

    def _add_irrelevant_log_density(self, output: Array, irrelevant_inputs: Array) -> Array:
        if self.task in ("regression", "classification"):
            return output
        log_normalizer = np.log(self.spread * np.sqrt(2 * np.pi))
        log_densities = -0.5 * np.square(irrelevant_inputs / self.spread) - log_normalizer
        return np.asarray(output + log_densities.sum(axis=-1))
