"""Contrast and distinguishability of the theme colours."""

from itertools import combinations, product

import numpy as np
import pytest

from fdgui.render.theme import DARK_THEME, LIGHT_THEME

pytestmark = pytest.mark.usefixtures("qapp")


# Machado, Oliveira and Fernandes (2009) at full severity, on linear RGB.
COLOUR_VISION_MATRICES = {
    "normal": np.eye(3),
    "protan": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deutan": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritan": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
RGB_TO_LMS = [[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]]
LMS_TO_OKLAB = [[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
LEARNER_COLOURS = [f"learner{k}" for k in range(6)]
CLASS_COLOURS = [f"class{k}" for k in range(8)]


def to_linear_rgb(theme, name):
    rgb = np.array(theme.get_colour(name).getRgbF()[:3])
    return np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def to_oklab(theme, name, vision):
    rgb = (COLOUR_VISION_MATRICES[vision] @ to_linear_rgb(theme, name)).clip(0, 1)
    return LMS_TO_OKLAB @ np.cbrt(RGB_TO_LMS @ rgb)


@pytest.mark.parametrize("theme", [LIGHT_THEME, DARK_THEME], ids=["light", "dark"])
@pytest.mark.parametrize("vision", COLOUR_VISION_MATRICES)
def test_colours_are_distinguishable_with_colour_vision_deficiency(theme, vision):
    def compute_min_distance(pairs):
        return min(
            np.linalg.norm(to_oklab(theme, a, vision) - to_oklab(theme, b, vision))
            for a, b in pairs
        )

    just_noticeable_difference = 0.02  # in Oklab
    common_pairs = combinations([*LEARNER_COLOURS, "truth", *CLASS_COLOURS[:3]], 2)
    class_pairs = [*combinations(CLASS_COLOURS, 2), *product(LEARNER_COLOURS, CLASS_COLOURS)]
    assert compute_min_distance(combinations(LEARNER_COLOURS, 2)) > 4.5 * just_noticeable_difference
    assert compute_min_distance(common_pairs) > 3 * just_noticeable_difference
    assert compute_min_distance(class_pairs) > 2 * just_noticeable_difference


@pytest.mark.parametrize("theme", [LIGHT_THEME, DARK_THEME], ids=["light", "dark"])
def test_text_colours_meet_wcag_contrast_ratio(theme):
    for name in [*LEARNER_COLOURS, "foreground", "muted", "truth", "warning"]:
        min_luminance, max_luminance = sorted(
            to_linear_rgb(theme, colour_name) @ [0.2126, 0.7152, 0.0722]
            for colour_name in (name, "background")
        )
        assert (max_luminance + 0.05) / (min_luminance + 0.05) >= 4.5


@pytest.mark.parametrize("theme", [LIGHT_THEME, DARK_THEME], ids=["light", "dark"])
def test_learner_colours_differ_in_hue(theme):
    """A thin line's lightness is hard to judge, so two shades of one hue look alike."""
    _, a, b = np.transpose([to_oklab(theme, name, "normal") for name in LEARNER_COLOURS])
    hues = np.sort(np.degrees(np.arctan2(b, a)))
    assert np.diff(hues, append=hues[0] + 360).min() > 25
    assert np.hypot(a, b).min() > 0.08  # none is grey, like the truth
