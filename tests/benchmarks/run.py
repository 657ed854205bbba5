"""Times fdgui and the reference libraries in one run, and prints the ratios as Markdown.

uv run --group benchmarks python tests/benchmarks/run.py [PART]... [--orange SCRIPT]
"""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import click

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"  # as in the app
os.environ["FDGUI_HOME"] = (_HOME := tempfile.TemporaryDirectory()).name
sys.path.insert(0, str(Path(__file__).parents[1]))


def print_table(titles, rows):
    click.echo(f"\n| {' | '.join(titles)} |\n|---{'|--:' * (len(titles) - 1)}|")
    for row in rows:
        click.echo(f"| {' | '.join(row)} |")


def measure_min_ms(function):
    """Return the minimum time of `function` over about one second of runs, and at least two."""
    first_duration = timeit.timeit(function, number=1)
    repeat_count = min(int(1 / first_duration) + 1, 200)
    return 1000 * min(first_duration, *timeit.repeat(function, number=1, repeat=repeat_count))


def generate_window_rows(orange_script, name_filter):
    from benchmarks import window

    orange_times = {}
    if orange_script:
        command = ["uv", "run", "--no-project", "--compile-bytecode", orange_script]
        orange_times = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    for case, fdgui_ms in window.measure_cases(name_filter).items():
        orange_cells = "", ""
        if orange_ms := orange_times.get(case):
            orange_cells = f"{orange_ms:.0f}", f"{orange_ms / fdgui_ms:.1f}×"
        yield case, f"{fdgui_ms:.1f}", *orange_cells


def generate_engine_rows(name_filter):
    import numpy as np
    from benchmarks import reference_libraries

    for case in reference_libraries.generate_cases():
        if name_filter.lower() not in case.name.lower():
            continue
        engine_result = np.asarray(case.run_engine(), float)
        engine_ms = measure_min_ms(case.run_engine)
        for name, run_reference in case.references.items():
            error = np.linalg.norm(engine_result - run_reference()) / np.linalg.norm(engine_result)
            if not error <= case.tolerance:
                raise click.ClickException(f"{case.name}: {name} differs by {error:.2g}.")
            target = case.target_speedup
            if isinstance(target, dict):
                target = target[name]
            reference_ms = measure_min_ms(run_reference)
            times = f"{engine_ms:.2f}", f"{reference_ms:.2f}"
            speedups = f"{reference_ms / engine_ms:.1f}×", f"{target}×" if target else ""
            yield case.name, name, *times, *speedups


def generate_table_rows(seed, name_filter):
    from benchmarks import table_fits

    results = table_fits.measure_cases(seed, name_filter, measure_min_ms)
    for name, peer_name, engine_ms, peer_ms, target in sorted(results, key=lambda r: r[3] / r[2]):
        times = f"{engine_ms:,.1f}", f"{peer_ms:,.1f}"
        yield name, peer_name, *times, f"{peer_ms / engine_ms:.1f}×", f"{target}×"


def format_ms(elapsed_ms):
    return f"{elapsed_ms:,.0f}" if elapsed_ms < float("inf") else "over the cap"


def generate_combination_rows(sizes, slowest_count, name_pattern, timeout, data_variant):
    import numpy as np
    from benchmarks import all_combinations

    for n in sizes:
        times = all_combinations.measure_combinations(n, name_pattern, timeout, data_variant)
        if not times:
            continue
        median_times = np.median(list(times.values()), axis=0)
        yield f"Median of {len(times)}", f"{n:,}", *map(format_ms, median_times)
        slowest = sorted(times, key=times.get, reverse=True)[:slowest_count]
        max_gap_name = max(times, key=lambda name: times[name].max_gap_ms)
        for name in dict.fromkeys([*slowest, max_gap_name]):
            yield name, f"{n:,}", *map(format_ms, times[name])


def generate_scalability_rows(name_pattern, timeout):
    from benchmarks import scalability

    for family, measurements in scalability.measure_families(name_pattern, timeout):
        if all(timing for timing, _ in measurements):
            rows = [(t.first_update_ms, t.total_ms, memory_mb) for t, memory_mb in measurements]
            columns = zip(*rows, strict=True)
            yield family, *(" → ".join(map(format_ms, column)) for column in columns)
        else:
            yield family, "refused", "", ""


PARTS = (
    "window",
    "tables",
    "engine",
    "smoothness",
    "lessons",
    "files",
    "panning",
    "endurance",
    "wide",
    "growth",
)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option(
    "--orange",
    type=click.Path(exists=True),
    help="A script for `uv run` that prints Orange's times for the same cases, as JSON.",
)
@click.option("--only", default="", help="Only the cases with this in their name.")
@click.option("--cap", default=30.0, help="Seconds allowed for a wide or a growth case.")
@click.option("--n", "sizes", multiple=True, default=[30, 1000], help="Sizes for the wide part.")
@click.option(
    "--data",
    type=click.Choice(["usual", "real", "wider"]),
    default="usual",
    help="For the wide part. Wider data has eight classes, or one more input.",
)
@click.option("--worst", default=3, help="How many of the slowest combinations to list.")
@click.option("--seed", default=0, help="Draws the shapes and settings of the tables part.")
def main(parts, orange, only, cap, data, sizes, worst, seed):
    from benchmarks import files, frame_time, lessons, memory_growth

    tables = {
        "window": (
            ("Window", "fdgui (ms)", "Orange (ms)", "Ratio"),
            generate_window_rows(orange, only),
        ),
        "engine": (
            ("Work", "Peer", "fdgui (ms)", "Peer (ms)", "Ratio", "Target"),
            generate_engine_rows(only),
        ),
        "tables": (
            ("Fit and validation", "Peer", "fdgui (ms)", "Peer (ms)", "Ratio", "Target"),
            generate_table_rows(seed, only),
        ),
        "smoothness": (
            ("Busy with", "Idle frame (ms)", "Busy frame (ms)", "Ratio", "Longest wait (ms)"),
            frame_time.generate_rows(only),
        ),
        "lessons": (("Lessons", "First picture (ms)"), lessons.generate_rows(only, worst)),
        "files": (
            ("Work (ms)", *(f"n = {n:,}" for n in files.SAMPLE_SIZES)),
            files.generate_rows(),
        ),
        "panning": (
            ("A frame of a pan (ms)", *(f"n = {n:,}" for n in files.PAN_SAMPLE_SIZES)),
            files.generate_pan_rows(),
        ),
        "endurance": (
            ("Edits", "Memory (MB)", "QObjects", "Widgets", "Python objects"),
            memory_growth.generate_rows(),
        ),
        "wide": (
            ("Combination", "n", "First picture (ms)", "All (ms)", "Longest gap (ms)"),
            generate_combination_rows(sizes, worst, only, cap, data),
        ),
        "growth": (
            ("100,000 → 1,000,000 points", "First picture (ms)", "All (ms)", "Peak memory (MB)"),
            generate_scalability_rows(only, cap),
        ),
    }
    for part in parts or tables:
        print_table(*tables[part])


if __name__ == "__main__":
    main()
