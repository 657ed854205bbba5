"""The note on input scaling, for the Data panel and for distance-based learners."""

from engine.core.sample import Array, Sample
from engine.core.scaling import ScalingRule, compute_scales

from .blank import BlankSource
from .sample_config import SampleConfig

_QUANTIZATION_NOTE = (
    "The fit minimizes the distortion of the scaled inputs. The distortion shown is in the data's "
    "units; to minimize that one, turn input scaling off."
)


def format_scaling_note(config: SampleConfig, sample: Sample) -> str:
    """Return how the inputs of `sample` are scaled, a warning if they should be, or ""."""
    if sample.task == "quantization" and sample.is_scaled and sample.input_count > 1:
        return _QUANTIZATION_NOTE
    if config.scaling_rule is ScalingRule.STANDARD:
        return "Distances and bandwidths are in standard deviations of each input."
    if sample.is_scaled:
        return (
            "Distances scale each input to the spread of "
            f"“{_get_widest_input_name(sample, sample.scales)}”, and are in its units."
        )
    if config.scaling_rule is ScalingRule.AUTOMATIC or isinstance(config.data, BlankSource):
        return ""
    scales = compute_scales(sample.x, ScalingRule.AUTOMATIC)
    if scales.min() == 1:
        return ""
    is_quantization = sample.task == "quantization"
    cause = "The distortion is in the data's units" if is_quantization else "Input scaling is off"
    return (
        f"{cause}, and “{sample.names.inputs[int(scales.argmin())]}” hardly counts in "
        f"distances: the spread of “{_get_widest_input_name(sample, scales)}” is "
        f"{1 / scales.min():,.0f} times as large."
    )


def _get_widest_input_name(sample: Sample, relative_scales: Array) -> str:
    lows, highs = sample.bounds.T  # a constant input also has a scale of 1
    return sample.names.inputs[int(((relative_scales == 1) * (highs - lows)).argmax())]
