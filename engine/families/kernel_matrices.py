"""A sample's kernel matrix, from squared distances that its folds and bandwidths share."""

from collections.abc import Callable, Hashable

import numpy as np

from engine.core.cache import cache_for_sample
from engine.core.progress import iterate_chunks
from engine.core.sample import Array, Sample
from engine.core.splitting import find_metric_ancestor
from engine.solvers.dense_gaussian_sums import factorize_exponents

from .mercer_kernels import (
    GAUSSIAN_KERNEL,
    KernelBasis,
    MercerKernel,
    RadialKernel,
    compute_gram_matrix,
)

# For each sample, so that the folds of a bandwidth search can slice them: at most 96 MiB.
_MAX_CACHED_MATRICES, _MAX_CACHED_ENTRIES = 12, 12 << 20
_BLOCK_ENTRY_COUNT = 1 << 15  # so that a block and its temporaries fit in the CPU cache
_MAX_BLOCK_ROWS = 48  # the blocks on the diagonal gain nothing from symmetry
# In squared bandwidths from the mean. Up to it, a product gives K a relative error of about 1e-14.
_MAX_SQUARED_NORM = 50

type _BlockFunction = Callable[[slice], Array]  # gives those rows, from their diagonal block on


def build_kernel_basis(kernel: MercerKernel, sample: Sample, bandwidth: float) -> KernelBasis:
    """Return the basis with a centre on each row of `sample`, as in `get_kernel_matrix`."""

    def compute_origin() -> Array:
        return np.asarray(np.unique(sample.x, axis=0).mean(axis=0))

    # A radial kernel does not depend on the origin, which then only limits rounding error.
    is_radial = isinstance(kernel, RadialKernel)
    origin = (
        sample.x.mean(axis=0)
        if is_radial
        else cache_for_sample(sample, build_kernel_basis, compute_origin)
    )
    bandwidths = bandwidth * sample.scales
    return KernelBasis(kernel, origin, bandwidths, (sample.x - origin) / bandwidths)


def get_kernel_matrix(kernel: MercerKernel, sample: Sample, bandwidth: float) -> Array:
    """Return the read-only (n, n) kernel matrix of `sample`, at `bandwidth` × `sample.scales`.

    A fold may slice an ancestor's matrix, if that is exact. The latest computed ones are cached.
    """
    key = kernel, bandwidth
    if key in (recent := _get_recent_matrices(sample)):
        return recent[key]
    compute_block = (
        _prepare_gaussian_blocks(sample, bandwidth) if kernel == GAUSSIAN_KERNEL else None
    )
    if isinstance(kernel, RadialKernel) and not compute_block:
        ancestor = find_metric_ancestor(sample)
        for source in sample.iterate_lineage():
            shared = _get_recent_matrices(source).get(key)
            if shared is not None and find_metric_ancestor(source) is ancestor:
                return _take_submatrix(shared, sample.locate_rows(source))
        compute_block = _prepare_radial_blocks(kernel, sample, bandwidth)
    while recent and len(recent) >= min(_MAX_CACHED_MATRICES, _MAX_CACHED_ENTRIES // sample.n**2):
        del recent[next(iter(recent))]
    matrix = recent[key] = (
        _assemble_symmetric_matrix(sample.n, compute_block)
        if compute_block
        else compute_gram_matrix(kernel, build_kernel_basis(kernel, sample, bandwidth).centres)
    )
    matrix.flags.writeable = False
    return matrix


def _get_recent_matrices(sample: Sample) -> dict[Hashable, Array]:
    return cache_for_sample(sample, _get_recent_matrices, dict)


def _prepare_gaussian_blocks(sample: Sample, bandwidth: float) -> _BlockFunction | None:
    """Take the exponents from a matrix product, which is as fast as slicing a shared matrix.

    Return None if a point is so far from the mean that the product would lose precision.
    """
    centres = build_kernel_basis(GAUSSIAN_KERNEL, sample, bandwidth).centres
    if not (factors := factorize_exponents(centres, centres, _MAX_SQUARED_NORM)):
        return None

    def compute_block(rows: slice) -> Array:
        block: Array = factors[0][rows] @ factors[1][:, rows.start :]
        return np.asarray(np.exp(block, out=block))

    return compute_block


def _prepare_radial_blocks(
    kernel: RadialKernel, sample: Sample, bandwidth: float
) -> _BlockFunction:
    # A search over bandwidths repays a fold's own copy of its distances.
    source = sample if _get_recent_matrices(sample) else find_metric_ancestor(sample)
    distances, indices = _get_squared_distances(source), sample.locate_rows(source)

    def compute_block(rows: slice) -> Array:
        if source is sample:
            return kernel.profile(distances[rows, rows.start :] * bandwidth**-2)
        block = distances.take(indices[rows], axis=0).take(indices[rows.start :], axis=1)
        block *= bandwidth**-2
        return kernel.profile(block)

    return compute_block


def _assemble_symmetric_matrix(n: int, compute_block: _BlockFunction) -> Array:
    """Return the (n, n) matrix of a radial kernel, whose diagonal is exactly 1."""
    matrix = np.empty((n, n))
    for rows in iterate_chunks(n, min(_BLOCK_ENTRY_COUNT // n, _MAX_BLOCK_ROWS)):
        matrix[rows, rows.start :] = block = compute_block(rows)
        matrix[rows.start :, rows] = block.T
    np.fill_diagonal(matrix, 1)
    return matrix


def _get_squared_distances(sample: Sample) -> Array:
    """Return the (n, n) squared distances of `sample.scaled`."""

    def compute_distances() -> Array:
        from scipy.spatial.distance import cdist

        if (ancestor := find_metric_ancestor(sample)) is not sample:
            return _take_submatrix(_get_squared_distances(ancestor), sample.locate_rows(ancestor))
        # Weights apply after the subtraction, so a large offset in x loses no precision.
        weights = sample.scales**-2 if sample.is_scaled else None
        return np.asarray(cdist(sample.x, sample.x, "sqeuclidean", w=weights))

    return cache_for_sample(sample, _get_squared_distances, compute_distances)


def _take_submatrix(matrix: Array, indices: Array) -> Array:
    """Return `matrix[np.ix_(indices, indices)]`, which is several times slower."""
    submatrix = np.empty((len(indices), len(indices)))
    for rows in iterate_chunks(len(indices), _BLOCK_ENTRY_COUNT // len(matrix)):
        matrix.take(indices[rows], axis=0).take(indices, axis=1, out=submatrix[rows], mode="clip")
    submatrix.flags.writeable = False
    return submatrix
