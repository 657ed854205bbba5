"""`SampleConfig`, which determines the sample of each repetition."""

from copy import replace
from functools import cached_property, partial

import numpy as np
from msgspec import structs

from engine.core.cache import cache_for_document, cache_for_sample
from engine.core.config import FieldHints
from engine.core.lazy_dataclass import dataclass
from engine.core.random_streams import RandomStreams
from engine.core.sample import MAX_INPUTS, Array, Sample, SampleShape, Task
from engine.core.scaling import ScalingRule
from engine.core.splitting import select_held_out_rows, split_rows

from .base import DataSource, GroundTruth
from .blank import BlankSource
from .irrelevant_inputs import AugmentedTruth, draw_irrelevant_inputs
from .points import Points
from .points_validation import MIN_POINTS
from .sample_edits import SampleEdits
from .synthetic import SyntheticSource

MAX_SEED = 2**31 - 1
HELD_OUT_FRACTION = 0.25  # of real data, in each repetition
_FRESH_BLOCK_SIZE = 1000  # points drawn per random stream
_NO_EDITS = SampleEdits()


@dataclass(frozen=True)
class SampleConfig:
    task: Task
    seed: int
    data: DataSource
    irrelevant_count: int = 0
    training_size: int | None = None  # real data: points per repetition, if not the default
    edits: SampleEdits = _NO_EDITS
    standardize: bool | None = None

    @property
    def is_real(self) -> bool:
        return not isinstance(self.data, SyntheticSource)

    @property
    def has_measured_inputs(self) -> bool:
        """Whether the inputs have their own units, as in imported and bundled data sets."""
        return self.is_real and not isinstance(self.data, BlankSource)

    @property
    def scaling_rule(self) -> ScalingRule:
        if self.standardize is None:
            # The axes of an empty plot share one unit, whatever is drawn on it. In quantization
            # the distance is the loss, so a scaled fit would not minimize the reported risk.
            uses_data_units = isinstance(self.data, BlankSource) or self.task == "quantization"
            return ScalingRule.OFF if uses_data_units else ScalingRule.AUTOMATIC
        return ScalingRule.STANDARD if self.standardize else ScalingRule.OFF

    def without_test_rows(self) -> SampleConfig:
        if isinstance(self.data, Points) and self.data.test_rows:
            return replace(self, data=self.data.without_test_rows())
        return self

    def get_length_unit(self, hints: FieldHints, spread: float) -> float:
        """Return the unit of the slider of a field with `hints`, given the sample's `spread`."""
        is_standardized = hints.is_distance and self.scaling_rule is ScalingRule.STANDARD
        return spread if hints.is_length and not is_standardized else 1.0

    @cached_property
    def shape(self) -> SampleShape:
        shape = self.edits.compute_shape(self._source_shape)
        added_count = min(self.irrelevant_count, max(MAX_INPUTS - shape.input_count, 0))
        return shape._replace(input_count=shape.input_count + added_count)

    @property
    def irrelevant_names(self) -> tuple[str, ...]:
        added_count = self.shape.input_count - self._source_shape.input_count
        return tuple(f"Irrelevant {i + 1}" for i in range(added_count))

    @cached_property
    def _source_shape(self) -> SampleShape:
        return self.data.get_shape(self.task)._replace(is_real=self.is_real)

    def get_validation_error(self) -> str | None:
        """Return why no sample, not even an empty one, can be drawn, or None."""
        return self.data.get_validation_error(self.task) or self.edits.get_validation_error(
            self._source_shape
        )

    def get_insufficiency_error(self, sample: Sample | None = None) -> str | None:
        """Return a message if there are too few points or classes to learn from, or None."""
        if (n := self.shape.n) < MIN_POINTS:
            return f"Learning needs at least {MIN_POINTS} points. Draw {MIN_POINTS - n} more."
        if self.edits and sample and sample.class_count and not np.ptp(sample.y):
            return "Every point is in one class. Draw a point of another."
        return None

    def get_unedited_sample(self, repetition: int = 0) -> Sample:
        """Return the sample before the edits."""
        return self._unedited_config._get_cached_sample(0 if self.is_real else repetition)

    @property
    def _unedited_config(self) -> SampleConfig:
        return replace(self, training_size=None, edits=_NO_EDITS)

    @cached_property
    def repetition_shape(self) -> SampleShape:
        return self.shape._replace(n=self.draw_sample(1).n) if self.shape.is_real else self.shape

    @cached_property
    def truth(self) -> GroundTruth | None:
        truth = self.data.get_truth(self.task)
        if not (truth and self.irrelevant_count):
            return truth
        arguments = truth, self.shape.input_count, self.task
        return cache_for_document((AugmentedTruth, *arguments), partial(AugmentedTruth, *arguments))

    def draw_sample(self, repetitions: int | range = 0) -> Sample:
        """Draw the sample of `repetitions`. For real data, those after 0 are random subsets."""
        if not self.shape.is_real:
            return self._draw_edited_sample(repetitions)
        assert isinstance(repetitions, int)
        sample = self._get_cached_sample(0)
        if not repetitions:
            return sample
        return split_rows(sample, self._select_test_rows(sample, repetitions))[0]

    def get_test_sample(self, repetition: int) -> Sample:
        """Return the points of real data that `repetition` holds out."""
        sample = self._get_cached_sample(0)
        return split_rows(sample, self._select_test_rows(sample, repetition))[1]

    def draw_fresh_points(self, repetition: int, point_count: int, is_test: bool = False) -> Sample:
        """Draw points independent of the sample. A larger `point_count` only appends points.

        Under covariate shift, `is_test` selects the test distribution instead of the training one.
        """
        assert isinstance(self.data, SyntheticSource)
        data = structs.replace(self.data.build_passive_source(is_test), n=_FRESH_BLOCK_SIZE)
        blocks = []
        for block_number in range(1, -(-point_count // _FRESH_BLOCK_SIZE) + 1):
            # These seeds exceed `MAX_SEED`, so no user seed collides with them.
            streams = RandomStreams(self.seed + block_number * (MAX_SEED + 1), repetition)
            order = streams.draw_permutation("order", _FRESH_BLOCK_SIZE)
            blocks.append(self._draw_from_source(data, streams).take_rows(order))
        x = np.concatenate([block.x for block in blocks])
        y = np.concatenate([block.y for block in blocks])
        return replace(blocks[0], x=x[:point_count], y=y[:point_count])

    def _get_cached_sample(self, repetition: int) -> Sample:
        """Return all the points, with the edits, from the document's cache."""
        # Configs that differ only in how real data is split or tested share the points and fits.
        uses_seed = not self.is_real or self.irrelevant_count
        seed = self.seed if uses_seed else 0
        shared_config = replace(self.without_test_rows(), seed=seed, training_size=None)
        return cache_for_document(
            (Sample, shared_config, repetition),
            lambda: self._draw_edited_sample(repetition),
        )

    def _draw_edited_sample(self, repetitions: int | range) -> Sample:
        streams = RandomStreams(self.seed, repetitions)
        if not self.edits:
            return self._draw_from_source(self.data, streams)
        if repetitions == 0:  # a brush stroke requests the displayed sample repeatedly
            sample = self._unedited_config._get_cached_sample(0)
        else:
            sample = self._draw_from_source(self.data, streams)
        fill_values = streams.draw_normal("added", len(self.edits.added), sample.input_count)
        fill_values *= self._get_added_point_spread(sample, streams) if self.irrelevant_count else 0
        return self.edits.apply_to_sample(sample, self._source_shape, fill_values)

    def _get_irrelevant_spread(self, sample: Sample) -> float:
        """Return the standard deviation of the irrelevant inputs."""
        if isinstance(self.data, Points) and self.data.original_spread:
            return self.data.original_spread
        return self.truth.spread if isinstance(self.truth, AugmentedTruth) else sample.spread

    def _get_added_point_spread(self, sample: Sample, streams: RandomStreams) -> float:
        """Return the same for added points. A table's is that of all its original inputs."""
        spread, data = self._get_irrelevant_spread(sample), self.data
        if not (isinstance(data, Points) and data.original_spread and self.irrelevant_names):
            return spread
        row_count, column_count = len(data.build_retained_mask()), len(self.irrelevant_names)
        variances = draw_irrelevant_inputs(streams, row_count, column_count).var(axis=0)
        return spread * float(np.sqrt(1 + (variances - 1).sum() / sample.input_count))

    def _select_test_rows(self, sample: Sample, repetition: int) -> Array:
        fraction = 1 - self.training_size / sample.n if self.training_size else HELD_OUT_FRACTION
        streams = RandomStreams(self.seed, repetition)
        select_rows = partial(select_held_out_rows, sample, fraction, streams, "repetition")
        return cache_for_sample(sample, (select_held_out_rows, fraction, streams), select_rows)

    def _draw_from_source(self, data: DataSource, streams: RandomStreams) -> Sample:
        sample = replace(data.draw_sample(self.task, streams), scaling=self.scaling_rule)
        if not (extra_count := self.shape.input_count - sample.input_count):
            return sample
        spread = self._get_irrelevant_spread(sample)
        names = sample.names.inputs + self.irrelevant_names
        mask = sample.missing_mask
        if isinstance(data, Points) and len(data.deleted_rows):
            is_retained = data.build_retained_mask()
            draws = draw_irrelevant_inputs(streams, len(is_retained), extra_count)[is_retained]
        else:
            draws = draw_irrelevant_inputs(streams, sample.n, extra_count)
        return replace(
            sample,
            missing_mask=None if mask is None else np.pad(mask, [(0, 0), (0, extra_count)]),
            x=np.concatenate([sample.x, spread * draws], axis=-1),
            names=replace(sample.names, inputs=names),
        )
