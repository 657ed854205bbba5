"""A handout's sliders, and the layout that its frames share."""

import pytest

import fdgui
from fdgui.document.reveal import list_steps
from fdgui.export.decks import handout_frames
from fdgui.export.decks.handout_sliders import MAX_FRAMES, allocate_frames, build_controls
from fdgui.export.job_runner import run_synchronously
from fdgui.export.options import ExportOptions


@pytest.fixture
def build_grid(monkeypatch):
    """Return a function that builds a grid whose images are each main plot's geometry."""

    def describe_geometry(slide, _run_job):
        item = slide.figure_items[0]
        return item.area.translated(item.pos()).getRect(), item.figure.x.range, item.figure.y.range

    monkeypatch.setattr(handout_frames, "_encode_image", describe_geometry)

    def build(max_frames, **fields):
        steps = list_steps(fdgui.experiment(**fields))
        options = ExportOptions()
        return handout_frames.build_frame_grid(steps, max_frames, options, run_synchronously)

    return build


def test_plot_does_not_move_between_steps_and_frames(build_grid):
    grid = build_grid(8, controls=["learners.0.family.degree"], reveal=["fits"], data={"n": 15})
    assert (len(grid.steps), len(grid.frames)) == (1, 8)
    assert len({frame.image for frame in (*grid.steps, *grid.frames)}) == 1


def test_much_larger_noise_does_not_flatten_the_scenes_own_frame(build_grid):
    grid = build_grid(4, controls=["data.noise.sigma"])
    assert len({frame.image[0] for frame in grid.frames}) == 1
    assert grid.frames[grid.initial_index].image[2][1] < 3 < grid.frames[-1].image[2][1]


def test_risk_table_is_escaped_html(build_grid):
    learners = [{"name": "<i>Line"}, {"family": {"degree": 0}}]
    table = build_grid(1, learners=learners).frames[0].table
    assert table.count("<th>") == 3 and "<td>True R</td>" in table
    assert "A: &lt;i&gt;Line" in table


def test_sliders_have_the_values_that_the_scene_suggests():
    controls = ["learners.0.family.degree", "data.n"]
    scene = fdgui.experiment(controls=controls, try_this="Raise n to 1,234, and the degree to 7.")
    (degree_slider, size_slider), sample_count = build_controls(scene, 36, 1)
    assert {None, 7} <= set(degree_slider.values) and {30, 1234} <= set(size_slider.values)
    assert len(degree_slider.values) * len(size_slider.values) * sample_count <= 36


@pytest.mark.parametrize("scene_count", [1, 7, 40, 200])
def test_frame_count_is_within_the_stated_limit(scene_count):
    scene = fdgui.experiment(controls=["data.n", "data.noise.sigma"])
    frame_counts = allocate_frames([scene] * scene_count, scene_count)
    sliders, sample_count = build_controls(scene, frame_counts[0], 1)
    for slider in sliders:
        sample_count *= len(slider.values)
    assert 1 <= sample_count <= frame_counts[0] and sum(frame_counts) <= MAX_FRAMES


def test_scenes_with_slow_fits_get_few_frames():
    sampler = {"principle": {"kind": "bayes", "method": "monte_carlo"}}
    scenes = [
        fdgui.experiment(learners=[sampler]),
        fdgui.experiment(data={"n": 50_000}),
        fdgui.experiment(),
    ]
    assert allocate_frames(scenes, 3) == [4, 4, 36]
