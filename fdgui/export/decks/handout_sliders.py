"""Choose a handout's sliders, their values and the number of samples, within a frame budget."""

import re
from collections.abc import Sequence
from copy import replace
from typing import NamedTuple

import numpy as np

from engine.core.config_paths import get_value_at_path, is_within_path
from engine.principles.bayes import BayesianInference
from engine.studies.sweep import SweepParameter, list_sweep_parameters, list_sweep_values
from fdgui.document.schema import Scene
from fdgui.figures.number_format import format_compact

MAX_FRAMES, MAX_SCENE_FRAMES, MAX_SLOW_SCENE_FRAMES = 600, 36, 4
_MAX_FAST_SAMPLE_SIZE = 10_000
_USUAL_FRAME_COUNT = 144  # in a whole handout, which then has about 5 MB
_MIN_FRAMES_BY_SLIDER = 4, 18  # for a first and a second slider
_MIN_VALUE_COUNT, _MAX_SAMPLES = 3, 3
_ONE_SLIDER_FRAMES, _MIN_ONE_SLIDER_FRAMES = 24, 10
_SUGGESTED_VALUE_PATTERN = re.compile(r"\bto \$?(\d+(?:,\d{3})*(?:\.\d+)?)")
_MAX_RANGE_FACTOR = 2  # by which a suggested value may exceed the usual range


class Slider(NamedTuple):
    path: str
    label: str
    values: Sequence[float | None]  # None is the automatic value
    initial_index: int

    def list_value_texts(self) -> list[str]:
        return ["automatic" if value is None else format_compact(value) for value in self.values]


def allocate_frames(scenes: Sequence[Scene], page_count: int) -> list[int]:
    """Return each scene's maximum frame count, in proportion to the count that it can use."""
    bounds = [_get_frame_count_bounds(scene) for scene in scenes]
    scale = min(_USUAL_FRAME_COUNT / sum(high for _, high in bounds), 1)
    limit = min(max((MAX_FRAMES - page_count) // len(scenes), 1), MAX_SCENE_FRAMES)
    return [min(max(int(scale * high), low), limit) for low, high in bounds]


def _get_frame_count_bounds(scene: Scene) -> tuple[int, int]:
    parameter_count = len(_select_parameters(scene))
    if _has_slow_frames(scene):
        return MAX_SLOW_SCENE_FRAMES, MAX_SLOW_SCENE_FRAMES
    if parameter_count > 1:
        return _MIN_FRAMES_BY_SLIDER[1], MAX_SCENE_FRAMES
    return (_MIN_ONE_SLIDER_FRAMES, _ONE_SLIDER_FRAMES) if parameter_count else (_MAX_SAMPLES,) * 2


def _has_slow_frames(scene: Scene) -> bool:
    """Return whether a frame may take seconds, from settings so that exports are reproducible."""
    uses_sampler = any(
        isinstance(learner.principle, BayesianInference)
        and learner.principle.uses_sampler(learner.family)
        for learner in scene.learners
    )
    return scene.view.repeat or uses_sampler or scene.shape.n > _MAX_FAST_SAMPLE_SIZE


def build_controls(scene: Scene, max_frames: int, spread: float) -> tuple[list[Slider], int]:
    """Return the sliders and the sample count, with at most `max_frames` combinations."""
    slider_count = sum(max_frames >= count for count in _MIN_FRAMES_BY_SLIDER)
    parameters = _select_parameters(scene)[:slider_count]
    sample_count = 1
    if not (scene.shape.is_real or scene.view.repeat):
        # Finer sliders are worth more than a third sample.
        sample_count = min(2 if parameters else _MAX_SAMPLES, max_frames // 4 ** bool(parameters))
    sliders, remaining_frames = list[Slider](), max_frames // sample_count
    for parameter in reversed(parameters):  # so that the first slider gets the remainder
        is_first = parameter is parameters[0]
        count = remaining_frames if is_first else max(int(remaining_frames**0.5), _MIN_VALUE_COUNT)
        sliders.insert(0, _build_slider(scene, parameter, count, spread))
        remaining_frames //= len(sliders[0].values)
    if sample_count > 1:  # a slider with few valid values leaves frames for another sample
        sample_count = min(sample_count * remaining_frames, _MAX_SAMPLES)
    return sliders, sample_count


def _select_parameters(scene: Scene) -> list[SweepParameter]:
    """Return the numeric settings among the scene's controls, or else the learner's own."""
    parameters = list_sweep_parameters(scene)
    parameters.pop(scene.view.vary, None)  # the panels already show its values
    if scene.shape.is_real:
        parameters.pop("data.n", None)
    controls = scene.controls or (f"learners.{scene.focused_learner_index}", "data.n")
    paths = [path for control in controls for path in parameters if is_within_path(path, control)]
    return [
        parameters[path]
        for path in dict.fromkeys(paths)
        if scene.is_shown("truth") or path == "data.n" or not is_within_path(path, "data")
        if path in controls or not parameters[path].hints.is_advanced
    ]


def _build_slider(scene: Scene, parameter: SweepParameter, count: int, spread: float) -> Slider:
    """Return a slider of up to `count` values, including the scene's own and its suggestions."""
    study = replace(scene.study, sweep=parameter.path, low=None, high=None, values=())
    sweep_values = list_sweep_values(replace(scene, study=study), spread)
    current = get_value_at_path(scene, parameter.path)
    suggested = _parse_suggested_values(scene.try_this, parameter, sweep_values)
    values = list(dict.fromkeys([current, *suggested]))[:count]
    candidates = [_round_value(value, parameter, sweep_values) for value in sweep_values]
    indices = np.arange(len(candidates))
    while len(values) < count and candidates:
        # Add the candidate that is farthest, in grid steps, from every value so far.
        positions = [np.interp(v, candidates, indices) for v in values if v is not None]
        distances = np.abs(indices[:, None] - np.array(positions or [np.inf])).min(axis=1)
        if distances.max() < 0.5:
            break
        values.append(candidates[distances.argmax()])
    values = [None] * (current is None) + sorted({v for v in values if v is not None})
    return Slider(parameter.path, parameter.label, values, values.index(current))


def _round_value(value: float, parameter: SweepParameter, sweep_values: Sequence[float]) -> float:
    """Round `value` to the fewest digits that keep it in range and nearer than its neighbours."""
    gap = min((abs(other - value) for other in sweep_values if other != value), default=0)
    for digit_count in range(1, 4):
        rounded = float(f"{value:.{digit_count}g}")
        if abs(rounded - value) < gap / 2 and sweep_values[0] <= rounded <= sweep_values[-1]:
            return round(rounded) if parameter.is_integer else rounded
    return value


def _parse_suggested_values(
    text: str, parameter: SweepParameter, sweep_values: Sequence[float]
) -> list[float]:
    """Return the numbers in phrases like "raise n to 200" that `parameter` can take."""
    if not sweep_values:
        return []
    high = _MAX_RANGE_FACTOR * sweep_values[-1]
    high = high if parameter.hints.high is None else min(high, parameter.hints.high)
    numbers = (float(match.replace(",", "")) for match in _SUGGESTED_VALUE_PATTERN.findall(text))
    return [
        round(number) if parameter.is_integer else number
        for number in numbers
        if sweep_values[0] <= number <= high and (number.is_integer() or not parameter.is_integer)
    ]
