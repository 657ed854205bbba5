"""Nonlinear dimensionality reduction: projection onto a polygonal line through the data."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, NamedTuple

import numpy as np

from engine.core.config import Param
from engine.core.lazy_dataclass import dataclass
from engine.core.progress import checkpoint, iterate_chunks
from engine.core.random_streams import RandomStreams
from engine.core.sample import Array, Sample, SampleShape, Task
from engine.models.base import ProjectionModel
from engine.models.capabilities import (
    ComplexityValue,
    IterationStep,
    IterativeFamily,
    OrderedFamily,
    is_recorded_step,
)
from engine.models.losses import DistortionLoss, Loss
from engine.models.parameters import (
    ModelParameter,
    ParameterContext,
    label_values,
    list_numbered_names,
)

from .principal_component import PrincipalComponents

MAX_POINTS = 100_000
_MAX_STEPS = 200
_TOLERANCE = 1e-4  # on the relative fall of the objective in one step
# A stiff curve that is relaxed gradually ends in a better local minimum than a loose one.
_INITIAL_STIFFNESS, _RELAXATION_FACTOR = 0.01, 0.5
_CHUNK_SIZE = 1 << 17  # points × segments, to fit the CPU cache


class Projection(NamedTuple):
    segment_indices: Array
    fractions: Array  # of the way along each point's segment


def project_onto_polyline(x: Array, vertices: Array) -> Projection:
    """Find the nearest point of the polyline, whose first and last segments extend without end."""
    starts, edges = vertices[:-1] - vertices[0], np.diff(vertices, axis=0)
    squared_lengths = np.maximum(np.vecdot(edges, edges), np.finfo(float).tiny)
    low, high = np.zeros(len(edges)), np.ones(len(edges))
    low[0], high[-1] = -np.inf, np.inf
    blocks = []
    for rows in iterate_chunks(len(x), _CHUNK_SIZE // len(edges)):
        points = x[rows] - vertices[0]
        products = points @ edges.T - np.vecdot(starts, edges)
        fractions = np.clip(products / squared_lengths, low, high)
        # Each squared distance, minus the point's own squared norm.
        distances = fractions * (fractions * squared_lengths - 2 * products)
        distances += np.vecdot(starts, starts) - 2 * points @ starts.T
        indices = distances.argmin(axis=1)
        blocks.append((indices, fractions[np.arange(len(points)), indices]))
    return Projection(*map(np.concatenate, zip(*blocks, strict=True)))


def _interpolate_vertices(vertices: Array, projection: Projection) -> Array:
    indices, fractions = projection
    return np.asarray(vertices[indices] + fractions[:, None] * np.diff(vertices, axis=0)[indices])


@dataclass(frozen=True, eq=False, kw_only=True)
class CurveProjection(ProjectionModel):
    vertices: Array  # (segments + 1, inputs)
    scales: Array  # (inputs,): the divisors of x in the distance to the curve

    def compute_output(self, x: Array) -> Array:
        return _interpolate_vertices(self.vertices, self._project(x))

    def compute_scores(self, x: Array) -> Array:
        """Return the length along the curve, from its first vertex, of each projection."""
        indices, fractions = self._project(x)
        lengths = np.linalg.norm(np.diff(self.vertices, axis=0), axis=1)
        return np.asarray((lengths.cumsum() - lengths)[indices] + fractions * lengths[indices])

    def trace_curve(self, corners: Array) -> Array:
        return self.vertices

    def list_parameters(self, context: ParameterContext) -> list[ModelParameter]:
        names = list_numbered_names("vertex", len(self.vertices))
        return [
            parameter
            for name, vertex in zip(names, self.vertices, strict=True)
            for parameter in label_values(name, context.input_names, vertex)
        ]

    def _project(self, x: Array) -> Projection:
        return project_onto_polyline(x / self.scales, self.vertices / self.scales)


class PrincipalCurve(OrderedFamily, IterativeFamily, tag="principal_curve"):
    """Projects each point onto a curve of straight segments through the middle of the data."""

    title = "Principal curve"
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {"quantization": (DistortionLoss,)}
    complexity_parameter = "segments"
    uses_distances = True
    caveat = "It reaches a local minimum of the distortion plus a penalty on bending."

    segments: Annotated[
        int, Param(1, 50, slider=(1, 30), help="One segment is the first principal component.")
    ] = 8
    stiffness: Annotated[
        float, Param(1e-8, 1, log=True, help="The weight of the penalty on bending.")
    ] = 1e-5

    def get_validation_error(self, shape: SampleShape) -> str | None:
        if shape.n > MAX_POINTS:
            return f"“{self.title}” takes up to {MAX_POINTS:,} points."
        return PrincipalComponents().get_validation_error(shape)

    def list_complexity_values(self, sample: Sample) -> Sequence[ComplexityValue]:
        return 1, 2, 3, 4, 6, 8, 12

    def fit_steps(self, sample: Sample, loss: Loss, streams: RandomStreams) -> list[IterationStep]:
        line = PrincipalComponents().fit(sample, loss, streams)
        scores = line.compute_scores(sample.x)
        positions = np.linspace(scores.min(), scores.max(), self.segments + 1)
        x = (sample.sort_rows().x - line.mean) / sample.scales
        vertices = np.outer(positions, line.directions[0] / sample.scales)
        # With the curve parameterized over [0, 1], this approximates ∫‖curve″‖².
        differences = np.diff(np.eye(self.segments + 1), 2, axis=0)
        bending = self.segments**3 * differences.T @ differences

        def build_step(number: int) -> IterationStep:
            model = CurveProjection(
                vertices=line.mean + _extend_ends(x, vertices) * sample.scales,
                scales=sample.scales,
                complexity=vertices.size - 2,  # each end can slide along its segment
            )
            return IterationStep(number, model)

        steps, stiffness, last_objective = [build_step(0)], _INITIAL_STIFFNESS, np.inf
        for number in range(1, _MAX_STEPS + 1):
            checkpoint(number / _MAX_STEPS)
            stiffness = max(_RELAXATION_FACTOR * stiffness, self.stiffness)
            vertices, objective = _update_vertices(x, vertices, stiffness * bending)
            is_converged = objective >= (1 - _TOLERANCE) * last_objective
            is_last = number == _MAX_STEPS or (stiffness == self.stiffness and is_converged)
            if is_last or is_recorded_step(number):
                steps.append(build_step(number))
            if is_last:
                break
            last_objective = objective if stiffness == self.stiffness else np.inf
        return steps


def _extend_ends(x: Array, vertices: Array) -> Array:
    """Return the same curve, with its ends moved outward to the furthest projections of `x`."""
    fractions = project_onto_polyline(x, vertices).fractions
    end_fractions = np.array([min(fractions.min(), 0), max(fractions.max(), 1)])
    end_segments = np.array([0, len(vertices) - 2])
    ends = _interpolate_vertices(vertices, Projection(end_segments, end_fractions))
    return np.vstack([ends[0], vertices[1:-1], ends[1]])


def _update_vertices(x: Array, vertices: Array, penalty: Array) -> tuple[Array, float]:
    """Project `x`, then return the best vertices for those projections, and their objective."""
    projection = indices, fractions = project_onto_polyline(x, vertices)
    basis = np.zeros((len(x), len(vertices)))
    basis[np.arange(len(x)), indices] = 1 - fractions
    basis[np.arange(len(x)), indices + 1] = fractions
    matrix, moments = basis.T @ basis / len(x) + penalty, basis.T @ x / len(x)
    # Solving for the change leaves a vertex in place if the points do not determine it.
    vertices = vertices + np.linalg.lstsq(matrix, moments - matrix @ vertices)[0]
    distortion = np.square(x - _interpolate_vertices(vertices, projection)).sum() / len(x)
    return vertices, float(distortion + np.vdot(vertices, penalty @ vertices))
