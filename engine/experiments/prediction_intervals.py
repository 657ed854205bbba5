"""Intervals for a new y: Bayesian, or the classical one of a least-squares linear fit."""

import numpy as np

from engine.core.errors import Refusal
from engine.core.progress import iterate_chunks
from engine.core.sample import Array, Sample
from engine.linear.design_matrix import DesignMatrix
from engine.models.bases import CHUNK_SIZE
from engine.models.linear_model import LinearModel
from engine.posteriors.student_mixture import StudentMixture
from engine.principles.bayes import BayesResult
from engine.selection.principle import PrincipleResult

_TOLERANCE = 1e-6  # relative
_UNSUPPORTED_FIT_ERROR = (
    "This fit has no prediction interval. Use Bayesian inference, or an unpenalized least-squares "
    "fit of a family that is linear in its parameters, such as a polynomial."
)


def compute_prediction_interval(
    result: PrincipleResult, sample: Sample, x: Array, level: float
) -> Array:
    """Return the (m, 2) central `level` intervals at `x`, of the `result` fitted to `sample`."""
    if sample.task != "regression":
        raise Refusal(f"Prediction intervals are defined for regression, not for {sample.task}.")
    if isinstance(result, BayesResult):
        return result.predict_interval(x, level)
    if not isinstance(result.model, LinearModel):
        raise Refusal(_UNSUPPORTED_FIT_ERROR)
    return _compute_least_squares_interval(result.model, sample, x, level)


def _compute_least_squares_interval(
    model: LinearModel, sample: Sample, x: Array, level: float
) -> Array:
    """Return f(x) ± t·s·√(1 + leverage(x)), where s² = RSS/(n − rank)."""
    design = DesignMatrix(model.basis, sample)
    is_independent = design.orthonormal.independent_mask
    q = design.orthonormal.q[:, is_independent]
    to_orthonormal = design.orthonormal.transform[:, is_independent].T
    # A penalty, another loss or early stopping leaves residuals that the basis could still fit.
    residuals = sample.y - model.compute_output(sample.x)
    squares = float(residuals @ residuals)
    min_squares = design.min_residual_squares[0] + np.square(design.z - design.z @ q @ q.T).sum()
    if squares > (1 + _TOLERANCE) * min_squares + sample.n * sample.rounding_error:
        raise Refusal(_UNSUPPORTED_FIT_ERROR)
    if (degrees_of_freedom := sample.n - len(to_orthonormal)) < 1:
        raise Refusal(
            f"A prediction interval needs more points than terms, to estimate the noise: there "
            f"are {sample.n} points and {model.basis.size} terms."
        )
    leverages = np.empty(len(x))
    for rows in iterate_chunks(len(x), CHUNK_SIZE // model.basis.size):
        features = model.basis.compute_features(x[rows])
        coordinates = to_orthonormal @ features
        # f(x) is determined only if the dependent terms are related at x as in the sample.
        mismatch = (design.r.T @ q @ coordinates - features)[~is_independent]
        if (np.abs(mismatch) > _TOLERANCE * np.abs(features).max(axis=0)).any():
            raise Refusal(
                "The terms are linearly dependent on the sample, which does not determine f at "
                "every point of x, so there is no prediction interval. Use fewer terms."
            )
        leverages[rows] = np.square(coordinates).sum(axis=0)
    scales = np.sqrt(squares / degrees_of_freedom * (1 + leverages))
    return StudentMixture(
        np.ones(1), model.compute_output(x)[None], scales[None], degrees_of_freedom
    ).compute_interval(level)
