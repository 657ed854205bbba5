"""Times every valid combination at its defaults, from the scene to its last view update."""

import re
from contextlib import suppress
from copy import replace
from time import thread_time
from typing import NamedTuple

from engine.core.config_paths import replace_at_path
from engine.core.progress import Cancelled, report_progress_to
from engine.experiments.experiment import Learner
from engine.experiments.registry import iterate_combinations
from engine.experiments.runner import ExperimentRunner
from engine.sources.datasets import Penguins
from engine.sources.patterns import BlobMixturesSource
from fdgui.document.schema import Scene
from fdgui.figures.view_updates import generate_view_updates


class SceneTiming(NamedTuple):
    """CPU times in ms. A stage that was not reached before the timeout is infinite."""

    first_update_ms: float
    total_ms: float
    max_gap_ms: float  # between consecutive checkpoints


# "real" has a fixed sample size. "wider" has eight classes, or one more input.
DATA_VARIANTS = {
    "usual": lambda scene, n: replace_at_path(scene, "data.n", n),
    "real": lambda scene, n: replace(scene, data=Penguins()),
    "wider": lambda scene, n: (
        replace(scene, data=BlobMixturesSource(n=n, classes=8))
        if scene.task == "classification"
        else replace(replace_at_path(scene, "data.n", n), irrelevant=1)
    ),
}


def generate_scenes(n, name_pattern="", data_variant="usual"):
    """Yield (name, scene) for each valid combination whose name matches `name_pattern`."""
    for combination in iterate_combinations():
        name = " ".join([combination.task, *(config.get_kind() for config in combination[1:4])])
        if not combination.refusal and re.search(name_pattern, name):
            learner = Learner(combination.family, combination.loss, combination.principle)
            scene = Scene(task=combination.task, seed=11, learners=(learner,))
            yield name, DATA_VARIANTS[data_variant](scene, n)


def measure_scene(scene, timeout):
    """Return the timing of `scene`, or None if it is refused. `timeout` is in seconds."""
    start = last_checkpoint = thread_time()
    first_update_time, total_time, max_gap = float("inf"), float("inf"), 0.0

    def on_progress(_=0.0):
        nonlocal last_checkpoint, max_gap
        now = thread_time()
        last_checkpoint, max_gap = now, max(max_gap, now - last_checkpoint)
        if now - start > timeout:
            raise Cancelled

    with suppress(Cancelled), report_progress_to(on_progress):
        for update in generate_view_updates(scene, (600, 400), ExperimentRunner()):
            if update.snapshot.learner_results[0].refusal:
                return None
            first_update_time = min(first_update_time, thread_time() - start)
            on_progress()
        total_time = last_checkpoint - start
    return SceneTiming(1000 * first_update_time, 1000 * total_time, 1000 * max_gap)


def measure_combinations(n, name_pattern, timeout, data_variant):
    """Return the timings by combination name, omitting scenes that are refused at size `n`."""
    cases = generate_scenes(n, name_pattern, data_variant)
    return {name: timing for name, scene in cases if (timing := measure_scene(scene, timeout))}
