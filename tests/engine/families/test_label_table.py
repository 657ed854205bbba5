"""Label tables, compared with an exhaustive search of the codebook."""

import itertools
import math

import numpy as np
import pytest
from scipy import stats
from support.fitting import fit_with_default_loss
from support.synthetic_samples import make_labelled_sample

from engine.core.sample import ColumnNames, Sample, SampleShape
from engine.families.label_table import LabelTable


@pytest.mark.parametrize(("input_count", "cells", "class_count"), [(1, 5, 3), (2, 3, 2), (3, 2, 2)])
def test_fit_minimizes_errors_over_codebook(input_count, cells, class_count):
    sample, family = make_labelled_sample([20] * class_count, input_count), LabelTable(cells=cells)
    binning = stats.binned_statistic_dd(sample.x, None, "count", cells, expand_binnumbers=True)
    cell_indices = np.ravel_multi_index(
        binning.binnumber.reshape(input_count, -1) - 1, (cells,) * input_count
    )
    codebook = np.array(list(itertools.product(range(class_count), repeat=cells**input_count)))
    error_count = (
        fit_with_default_loss(family, sample).compute_output(sample.x).argmax(axis=1) != sample.y
    ).sum()
    assert error_count == (codebook[:, cell_indices] != sample.y).sum(axis=1).min()
    assert family.count_model_bits(sample) == math.ceil(math.log2(len(codebook)))


def test_empty_and_out_of_range_cells_use_nearest_label():
    x, y = np.array([[0.0], [0.1], [0.1], [10]]), np.array([0, 0, 0, 1])
    model = fit_with_default_loss(
        LabelTable(cells=10), Sample("classification", x, y, ColumnNames.build_default(1, 2))
    )
    query_points = np.array([[-99], [2.5], [7.5], [99]])
    assert model.compute_output(query_points).argmax(1).tolist() == [0, 0, 1, 1]
    assert "fewer cells" in LabelTable(cells=10).get_validation_error(
        SampleShape("classification", 100, 20, 2)
    )
