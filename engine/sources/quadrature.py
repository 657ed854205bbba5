"""Nodes and weights for integrals over p(x).

Evenly spaced points integrate a smooth periodic function to many digits, and one with jumps
better than random points do. Each transform here makes the integrand periodic: it maps u in (0, 1)
to x, and returns a Jacobian dx/du that vanishes, by itself or times p(x), at both ends.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.core.sample import Array

# The extent of the nodes in a normal tail, in standard deviations. No draw lies beyond it.
NORMAL_TAIL_SIGMAS = 9.0

# By log₂ m, the generator z of a rank-1 lattice (i, i·z mod m). The continued fractions of z/m and
# z/(m/8) have no term above 6, so both the lattice and every eighth point of it are evenly spread.
_LATTICE_GENERATORS = {
    10: 303, 11: 437, 12: 1831, 13: 1773, 14: 4845, 15: 14783, 16: 26775, 17: 54109, 18: 72631,
}  # fmt: skip


class QuadratureNodes(NamedTuple):
    """Quadrature nodes for p(x) and their unnormalized weights."""

    x: Array  # (m, inputs)
    weights: Array  # (m,)


def build_lattice(level: int, input_count: int, component_count: int = 1) -> Array:
    """Return (m, input_count) evenly spread points in the unit interval or square.

    At level 0, m is 1,024 or 4,096, or less for a mixture with `component_count` above one.
    """
    log2_size = 8 + 2 * (input_count + level) - min(component_count.bit_length() - 1, 2)
    index = np.arange(2**log2_size)
    columns = [index]
    if input_count > 1:
        columns.append(index * _LATTICE_GENERATORS[log2_size] % 2**log2_size)
    points: Array = (np.stack(columns, axis=-1) + 0.5) / 2**log2_size
    return points


def transform_to_interval(u: Array, low: float, high: float) -> tuple[Array, Array]:
    """Map `u` to [`low`, `high`]; also return the unnormalized Jacobian, zero at both ends."""
    x = low + (high - low) * (u - np.sin(2 * np.pi * u) / (2 * np.pi))
    return np.clip(x, low, high), np.square(np.sin(np.pi * u))


def transform_to_tails(u: Array, low: float, high: float, core_width: float) -> tuple[Array, Array]:
    """Map `u` to [`low`, `high`]; also return the unnormalized Jacobian.

    The spacing is nearly uniform within `core_width` of zero, and increases beyond it.
    """
    t_low, t_high = np.arcsinh(np.arcsinh(np.array([low, high]) / core_width) / 3)
    t = t_low + (t_high - t_low) * u
    stretched = 3 * np.sinh(t)
    return core_width * np.sinh(stretched), np.cosh(stretched) * np.cosh(t)


def build_spherical_nodes(
    u: Array,
    log_density: Callable[[Array], Array],
    tail_extent: float = NORMAL_TAIL_SIGMAS,
    radius: float = 0.0,
) -> QuadratureNodes:
    """Return nodes for a density of |x| alone that decays on a scale of 1 away from `radius`.

    `u` comes from `build_lattice`, and `log_density` takes |x|.
    """
    if u.shape[1] == 1:
        x, jacobian = transform_to_tails(u[:, 0], -tail_extent, tail_extent, core_width=2)
        return QuadratureNodes(x[:, None], jacobian * np.exp(log_density(np.abs(x))))
    # Polar coordinates. The Jacobian must vanish at the inner end; the density does at the outer.
    radial_u, radial_jacobian = transform_to_interval(u[:, 0] / 2, 0, 2)
    min_offset = -min(radius, tail_extent)
    offset, jacobian = transform_to_tails(radial_u, min_offset, tail_extent, core_width=1)
    r, angle = np.abs(radius + offset), 2 * np.pi * u[:, 1]
    x = np.stack([r * np.cos(angle), r * np.sin(angle)], axis=-1)
    return QuadratureNodes(x, radial_jacobian * jacobian * r * np.exp(log_density(r)))


def build_standard_normal_nodes(u: Array) -> QuadratureNodes:
    """Return nodes for N(0, I) with weights that sum to one. `u` comes from `build_lattice`."""
    x, weights = build_spherical_nodes(u, lambda r: -r * r / 2)
    return QuadratureNodes(x, weights / weights.sum())
