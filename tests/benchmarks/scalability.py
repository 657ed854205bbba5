"""Measures each family's ERM fit and side plot at 100,000 and 1,000,000 points."""

from multiprocessing import get_context

from benchmarks import all_combinations
from support.memory_usage import read_memory_mb

SAMPLE_SIZES = 100_000, 1_000_000


def _measure_case(name, n, timeout):
    """Return the timing of the case `name` and this process's peak memory in MB."""
    (_, scene), *_ = all_combinations.generate_scenes(n, name)
    timing = all_combinations.measure_scene(scene, timeout)
    return timing, read_memory_mb("VmHWM")  # `ru_maxrss` would include the parent's peak


def measure_families(name_pattern, timeout):
    """Yield each family's name and, under its default loss, `_measure_case` at each sample size."""
    default_cases = {}
    erm_pattern = f"(?=.*({name_pattern})).* erm$"
    for name, _ in all_combinations.generate_scenes(SAMPLE_SIZES[0], erm_pattern):
        default_cases.setdefault(" ".join(name.split()[:2]), name)
    # A new process for each case, since a peak cannot be reset.
    with get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for family, name in default_cases.items():
            yield family, [pool.apply(_measure_case, (name, n, timeout)) for n in SAMPLE_SIZES]
