"""Split a sample's rows into folds, or into a training and a held-out part."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from .cache import scope_sample_entries
from .errors import Refusal
from .memory import release_free_memory
from .random_streams import RandomStreams
from .sample import Array, FoldOrigin, Sample

_LARGE_SAMPLE_BYTES = 2**23


def shuffle_rows(sample: Sample, streams: RandomStreams, stream_name: str) -> Array:
    """Return shuffled row indices, grouped by class so that every k-th forms a stratified fold."""
    # Shuffling the sorted rows makes the result independent of the order of a file's rows.
    order: Array = sample.sorted_row_order[streams.draw_permutation(stream_name, sample.n)]
    if not sample.class_count:
        return order
    return order.take(np.argsort(sample.y[order].astype(np.uint16), kind="stable"))  # a radix sort


def split_folds(
    sample: Sample, fold_count: int, streams: RandomStreams, stream_name: str
) -> list[Array]:
    """Return the row indices of each of up to `fold_count` folds."""
    order, fold_count = shuffle_rows(sample, streams, stream_name), min(fold_count, sample.n)
    return [order[fold::fold_count] for fold in range(fold_count)]


def split_blocks(sample: Sample, block_count: int, streams: RandomStreams) -> list[Array]:
    """Return the rows of up to `block_count` contiguous blocks along the first input."""
    return np.array_split(_sort_by_first_input(sample, streams), min(block_count, sample.n))


def split_forward_blocks(sample: Sample, fold_count: int, streams: RandomStreams) -> list[Array]:
    """Return an initial training block, then up to `fold_count` validation blocks of equal size."""
    fold_count = min(fold_count, sample.n - 1)
    starts = sample.n - sample.n // (fold_count + 1) * np.arange(fold_count, 0, -1)
    return np.split(_sort_by_first_input(sample, streams), starts)


def _sort_by_first_input(sample: Sample, streams: RandomStreams) -> Array:
    """Return the rows in order of the first input. Ties are shuffled, so y has no influence."""
    order: Array = sample.sorted_row_order[streams.draw_permutation("ties", sample.n)]
    return np.asarray(order.take(np.argsort(sample.x[order, 0], kind="stable")))


def select_held_out_rows(
    sample: Sample, fraction: float, streams: RandomStreams, stream_name: str = "split"
) -> Array:
    """Return the indices of about `fraction` of the rows: at least one, and never all."""
    row_count = min(max(round(fraction * sample.n), 1), sample.n - 1)
    positions = (np.arange(row_count) + 0.5) * sample.n / row_count
    return shuffle_rows(sample, streams, stream_name).take(positions.astype(int))


def split_rows(sample: Sample, rows: Array) -> tuple[Sample, Sample]:
    """Return the training part, and the held-out `rows` as the training part encodes them."""
    return _split_origin(_build_origin(sample, rows))


def _build_origin(sample: Sample, held_out_rows: Array) -> FoldOrigin:
    is_retained = np.ones(sample.n, bool)
    is_retained[held_out_rows] = False
    if not len(training_rows := np.flatnonzero(is_retained)):
        raise Refusal("There are too few points to hold any out.")
    return FoldOrigin(sample, training_rows, held_out_rows)


def _split_origin(origin: FoldOrigin) -> tuple[Sample, Sample]:
    sample = origin.sample
    training, held_out = sample.take_rows(origin.rows), sample.take_rows(origin.held_out_rows)
    if not sample.has_encoded_inputs:
        return training, held_out
    return training.encode_with(training.encoder), held_out.encode_with(training.encoder)


@contextmanager
def open_fold(sample: Sample, rows: Array) -> Iterator[tuple[Sample, Sample]]:
    """Yield `split_rows(sample, rows)`, with the `origin` of the training part set.

    What the block caches for `sample` and its ancestors is kept for the other folds.
    """
    if sample.x.nbytes > _LARGE_SAMPLE_BYTES:  # or the copies of past folds accumulate in the heap
        release_free_memory()
    training, held_out = _split_origin(origin := _build_origin(sample, rows))
    object.__setattr__(training, "origin", origin)
    with scope_sample_entries(list(sample.iterate_lineage())):
        yield training, held_out


def keeps_scales_without(sample: Sample, rows: Array) -> bool:
    """Return whether the fold that holds out `rows` has the `scales` of `sample`."""
    return np.array_equal(split_rows(sample, rows)[0].scales, sample.scales)


def find_metric_ancestor(sample: Sample) -> Sample:
    """Return the oldest of `sample` and its ancestors in which its rows have the same distances."""
    if sample.has_encoded_inputs:
        return sample
    *_, oldest = (a for a in sample.iterate_lineage() if np.array_equal(a.scales, sample.scales))
    return oldest
