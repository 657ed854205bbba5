"""Round trips and backward compatibility of the document format."""

from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from sklearn.neighbors import KernelDensity
from support.config_strategies import build_config_strategy

import fdgui
from fdgui.document.schema import Document
from fdgui.document.serialization import dumps, loads

TEST_DIRECTORY = Path(__file__).parent
EXPECTED_RISKS = [
    0.8519520378,
    0.6481137091,
    0.7315475509,
    0.1428571429,
    0.4285714286,
    2.509341034,
    2.815491209,
    0.575934799,
]


@settings(suppress_health_check=list(HealthCheck))
@given(build_config_strategy(Document))
def test_any_document_round_trips_through_toml(document):
    assert loads(dumps(document)) == document


def test_format_1_document_reproduces_recorded_risks():
    """Never edit format-1.toml: it represents documents that users have already saved."""
    scenes = fdgui.load(TEST_DIRECTORY / "format-1.toml").scenes
    risks = [fit.empirical_risk for scene in scenes for fit in fdgui.fit(scene).learners]
    assert risks == pytest.approx(EXPECTED_RISKS, rel=1e-7)
    assert scenes[0].notes == "With $\\lambda$." and scenes[0].ghost and scenes[0].edits
    assert scenes[1].data.classes == ("früh", "spät") and scenes[1].other_tasks[0].seed == 9
    drawn_dataset, imported_dataset = scenes[1].own_data
    assert (
        len(drawn_dataset.edits.added) == 2
        and imported_dataset.data.name == "old.csv"
        and imported_dataset.edits
    )


def test_format_1_document_keeps_scaling_off_and_bandwidth_in_data_units():
    scenes = fdgui.load(TEST_DIRECTORY / "format-1.toml").scenes
    assert [scene.standardize for scene in scenes[:2]] == [False, True]
    fields = {
        "task": "density",
        "data": {"kind": "penguins", "x2": "body_mass"},
        "standardize": scenes[0].standardize,
        "learners": [{"family": {"kind": "kde", "bandwidth": 50}}],
    }
    (scene,) = loads(dumps(Document(scenes=(fdgui.experiment(**fields),)))).scenes
    (fit,) = fdgui.fit(scene).learners
    log_densities = KernelDensity(bandwidth=50).fit(fit.sample.x).score_samples(fit.sample.x)
    assert fit.empirical_risk == pytest.approx(-log_densities.mean())
