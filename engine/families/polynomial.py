"""Polynomial models, nested by degree."""

from collections.abc import Sequence
from copy import replace
from itertools import pairwise
from math import comb
from typing import Annotated, ClassVar, Literal

from engine.core.config import Param
from engine.core.errors import Refusal
from engine.core.random_streams import RandomStreams
from engine.core.sample import Sample, SampleShape, Task
from engine.linear.design_matrix import DesignMatrix
from engine.linear.family import NestedLinearFamily
from engine.linear.penalties import compute_roughness_extent
from engine.linear.support import subsample_with_extremes
from engine.models.base import Model
from engine.models.bases import Basis, BoundingBox, list_polynomial_terms
from engine.models.capabilities import ParameterPlane, Penalty, TwoParameterFamily
from engine.models.linear_model import build_coding_matrix
from engine.models.losses import Loss, ZeroOneLoss
from engine.models.shattering import (
    Realizations,
    ShatteringFamily,
    compute_cover_count,
    list_labellings,
)
from engine.solvers.separability import find_separating_weights
from engine.solvers.zero_one_loss import minimize_zero_one_loss

from .legendre_basis import LegendreBasis
from .line_plane import HardLinearClassifier, LinePlane
from .monomial_basis import MonomialBasis
from .newton_basis import NewtonBasis

MAX_EXHAUSTIVE_POINTS = 5000  # limit for the exhaustive 0/1-loss search in two inputs
_DEFAULT_CLASSIFIER_DEGREE = 2

_NON_UNIQUE_NOTE = (
    "No boundary of this form makes fewer training errors, but many make as few: this is one with "
    "a wide margin."
)


class Polynomial(NestedLinearFamily, TwoParameterFamily, ShatteringFamily, tag="polynomial"):
    """Polynomials up to a given degree; for classification, a polynomial decision function."""

    title = "Polynomial"
    complexity_parameter = "degree"
    penalties = ("l2", "l1", "roughness")
    default_order = 3
    can_be_centred = True
    has_divergent_tails = True
    losses: ClassVar[dict[Task, tuple[type[Loss], ...]]] = {
        **NestedLinearFamily.losses,
        "classification": (*NestedLinearFamily.losses["classification"], ZeroOneLoss),
    }

    degree: (
        Annotated[
            int,
            Param(
                0, 30, slider=(0, 15),
                help="The highest power of x; left out, 3, or 2 for classes, or 1 for a local "
                "fit; less if the data cannot support that, and more under a penalty if it can.",
            ),
        ]
        | None
    ) = None  # fmt: skip
    penalty_basis: Annotated[
        Literal["auto", "legendre"],
        Param(
            hidden=True,
            help="With legendre, penalties and priors are defined on Legendre polynomials over "
            "exactly the sample's range, as in the first release.",
        ),
    ] = "auto"

    def select_order(self, shape: SampleShape, is_regularized: bool) -> int:
        order = super().select_order(shape, is_regularized)
        return min(order, _DEFAULT_CLASSIFIER_DEGREE) if shape.class_count else order

    def format_caption(self) -> str:
        return f"Polynomial, degree {self.order}"

    def get_loss_error(self, loss: Loss, shape: SampleShape) -> str | None:
        if isinstance(loss, ZeroOneLoss) and (
            self.order > 1 or self.count_distinct_terms(shape) > 3 or shape.class_count != 2
        ):
            return (
                "The 0/1 loss has no useful gradient, so every boundary must be tried. That is "
                "done for two classes at degree 0 or 1, in one or two inputs; otherwise use a "
                "surrogate, such as the logistic or the hinge loss."
            )
        return None

    def count_terms(self, input_count: int) -> int:
        return comb(self.order + input_count, input_count)

    def count_distinct_terms(self, shape: SampleShape) -> int:
        """A distinct term has at most one indicator of each column, to the first power."""
        if not (sizes := shape.indicator_counts):
            return self.count_terms(shape.input_count)
        counts = [1] + [0] * self.order  # of the products of k indicators
        for size in sizes:
            counts = [1, *(same + size * lower for lower, same in pairwise(counts))]
        numeric_count = shape.input_count - sum(sizes)
        return sum(
            count * comb(self.order - k + numeric_count, numeric_count)
            for k, count in enumerate(counts)
        )

    def build_basis(self, sample: Sample) -> LegendreBasis:
        terms = list_polynomial_terms(self.order, sample.input_count, sample.names.table_columns)
        degree = int(terms[-1].sum())  # below `order` if all the inputs are indicators
        return LegendreBasis(terms, BoundingBox.from_sample(sample), degree)

    def build_interpolation_basis(self, sample: Sample) -> Basis:
        return NewtonBasis.from_points(
            subsample_with_extremes(sample).x, self.order, sample.names.table_columns
        )

    def build_prefix_basis(self, design: DesignMatrix) -> Basis:
        if isinstance(design.basis, NewtonBasis):
            return design.basis.truncate_to_degree(self.order)
        return super().build_prefix_basis(design)

    def build_penalized_basis(self, sample: Sample, penalty: Penalty) -> Basis:
        if self.penalty_basis == "legendre":
            return replace(self.build_basis(sample), has_roughness_margin=False)
        if penalty == "roughness":  # on any other range, the penalty matrix is ill-conditioned
            basis = self.build_basis(sample)
            return replace(basis, box=basis.box.widen(compute_roughness_extent(basis, sample)))
        if sample.input_count > 1:
            return MonomialBasis.from_points(sample.x, self.order, sample.names.table_columns)
        return self.build_basis(sample)

    def describe_l2_penalty(self, input_count: int) -> str:
        is_legendre = input_count == 1 or self.penalty_basis == "legendre"
        return self.l2_description if is_legendre else "with each term scaled to variance 1"

    def list_complexity_values(self, sample: Sample) -> Sequence[int]:
        return self.list_orders(sample, 0, 15)

    def fit(self, sample: Sample, loss: Loss, streams: RandomStreams) -> Model:
        if not isinstance(loss, ZeroOneLoss):
            return super().fit(sample, loss, streams)
        basis = self.build_basis(sample)
        if basis.size == 3 and sample.n > MAX_EXHAUSTIVE_POINTS:
            raise Refusal(
                f"Trying every line takes n² log n steps, so it is done for up to "
                f"{MAX_EXHAUSTIVE_POINTS:,} points. Use fewer, or the logistic or the hinge loss."
            )
        weights = minimize_zero_one_loss(basis.compute_features(sample.x)[1:].T, sample.y == 1)
        return HardLinearClassifier(
            basis=basis,
            weights=build_coding_matrix(2, ZeroOneLoss) * weights,
            complexity=basis.size,
            notes=(_NON_UNIQUE_NOTE,) if weights[1:].any() else (),
        )

    def find_realizations(self, sample: Sample) -> Realizations:
        basis = self.build_basis(sample)
        features = basis.compute_features(sample.x).T
        is_separable, weights = find_separating_weights(features, list_labellings(sample.n))
        return Realizations(is_separable, lambda x: weights @ basis.compute_features(x))

    def compute_vc_dimension(self, input_count: int) -> float:
        return self.count_terms(input_count)

    def compute_growth(self, n: int, input_count: int) -> float:
        return compute_cover_count(n, self.count_terms(input_count))

    def build_parameter_plane(self, sample: Sample, loss: Loss) -> ParameterPlane | None:
        is_line = self.order == sample.input_count == 1 and sample.class_count <= 2
        return LinePlane(sample, self.build_basis(sample), loss) if is_line else None
