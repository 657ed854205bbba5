"""Seeded mutation fuzzer for the file readers, which must load each file or raise `Refusal`.

For a long run with a timeout and, on Linux, a memory limit, from the tests directory:

    uv run python -m support.file_fuzzer READER ROUNDS
"""

import faulthandler
import random
import re
import sys
import zipfile
from contextlib import suppress
from datetime import date
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from support.tables import to_points
from support.workbooks import encode_workbook

from engine.core.errors import Refusal
from engine.core.sample import TASKS
from engine.sources.formula import parse_formula
from fdgui.document.serialization import dumps, load, loads
from fdgui.storage.embedded_scene import encode_scene_element
from fdgui.tables import list_task_hints, read_table

PROJECT_ROOT = Path(__file__).parents[2]
NUMERIC_TOKENS = (
    "0", "-1", "2", "1e308", "1e999", "1e-320", "nan", "inf", "-inf", "65536", "4294967295",
    "9" * 19, "9" * 400, "9" * 5000, "0.5", "٣", "²", "1_0", "31/02/2024", "25:61", "0000-00-00",
)  # fmt: skip
SYNTAX_TOKENS = (*"\"',;\t\n\r\0 .:/=%$€−<>&#[]{}()|^*\\\ufeff\u2028", "[" * 600, "sep=", "Total")
TOML_VALUES = (
    *NUMERIC_TOKENS[:13],
    '""',
    '"x"',
    "true",
    "[]",
    "[[]]",
    "[1]",
    "{}",
    "[{}]",
    "2024-01-02",
)
SEED_ROWS = [["x", "y", "day", "kind"]]
SEED_ROWS += [[i, i * i / 4, date(2024, i, 13), "ab"[i % 2]] for i in range(1, 6)]
SEED_TEXTS = (
    "\n".join(",".join(map(str, row)) for row in SEED_ROWS),
    'sep=;\nNotes\n\n"a; b";Preis\ncm;€\n1,5;1.200,50 €\n2,5;(3,00)\n4;NA\nTotal;1.197,50\n',
    "# run 1\n  t      v    share\n1:02:03  1e-3  5%\n1:02:04  2e-3  7%\n1:02:09  4e-3  9%\n",
    "\tday\tclass\nr1\t13/01/2024 10:00\tyes\nr2\t2 Feb 2024\tno\nr3\t2024-03-04T05:06Z\tno\n",
    "| x | y |\n|---|---|\n| 1 | 2 |\n| 3 | 5 |\n",
)
SEED_FORMULAS = (
    "y = 2 sin(πx) − x²",
    "max(|x1|, √x2)/(1 + e^(-x1))",
    "sin²x ln(x) + mod(x, 0.3)^-1",
)


def mutate_bytes(data, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 1, 1, 4, 40])
        strategy = rng.randrange(8)
        if strategy < 3 and (number_matches := list(re.finditer(rb"\d+", data))):
            (start, end) = rng.choice(number_matches).span()
            replacement = rng.choice(NUMERIC_TOKENS).encode()
        elif strategy < 5:
            replacement = rng.choice(SYNTAX_TOKENS).encode()
        elif strategy == 5:
            replacement = rng.randbytes(end - start)
        elif strategy == 6:
            replacement = data[start:end] * rng.choice([0, 2, 300])
        else:
            replacement, end = b"", rng.choice([end, len(data)])
        data = data[:start] + replacement + data[end:]
    return data


def overwrite_bytes(data, rng):
    """Overwrite random bytes of `data`, keeping its length so that binary offsets stay valid."""
    candidate_offsets = [offset for offset, byte in enumerate(data) if byte not in (0, 255)]
    data = bytearray(data)
    for offset in rng.sample(candidate_offsets, rng.choice([1, 2, 8])):
        data[min(offset + rng.randrange(4), len(data) - 1)] = rng.choice([0, 1, 127, 255])
    return bytes(data)


def mutate_archive_member(archive, rng):
    """Mutate one member of the zip `archive` and repack it, so that its checksums stay valid."""
    buffer = BytesIO()
    with zipfile.ZipFile(BytesIO(archive)) as input_zip, zipfile.ZipFile(buffer, "w") as output_zip:
        names = input_zip.namelist()
        target_name = rng.choice([n for n in names if re.search("sheet|book|content|Strings", n)])
        for name in names:
            data = input_zip.read(name)
            output_zip.writestr(name, mutate_bytes(data, rng) if name == target_name else data)
    return buffer.getvalue()


@cache
def build_seed_workbook(extension):
    """Return a valid workbook of `SEED_ROWS` that uses the features of its format."""
    if extension == "xlsx":
        rows = [*SEED_ROWS, [6, "=A2", "#N/A", "a"]]
        return encode_workbook("xlsx", {"Data": rows}, merged_ranges=["D2:D3"])
    repeated_rows = SEED_ROWS[-1:] if extension == "ods" else []
    return encode_workbook(extension, {"Data": SEED_ROWS + repeated_rows})


@cache
def load_seed_documents():
    lesson_paths = sorted((PROJECT_ROOT / "assets/fdgui_assets/lessons").glob("*.toml"))
    all_kinds_document = (PROJECT_ROOT / "tests/document/format-1.toml").read_text("utf-8")
    return [*(path.read_text("utf-8") for path in lesson_paths), *[all_kinds_document] * 8]


def generate_corrupt_document(rng):
    text = rng.choice(load_seed_documents())
    if rng.random() < 0.3:
        return mutate_bytes(text.encode(), rng)
    # Replace one value and keep the TOML syntax valid, so that field validation is exercised.
    assignment = rng.choice(list(re.finditer(r'\w+ = ("[^"\n]+"|[-\w.]+|\[[^][\n]*\])', text)))
    start, end = assignment.span(1)
    return (text[:start] + rng.choice(TOML_VALUES) + text[end:]).encode()


def read_every_column(path):
    table = read_table(path)
    for task in TASKS:
        list_task_hints(table, task)
        for column_selection in [(), *(([name], table.names[0]) for name in table.names[1:4])]:
            with suppress(Refusal):
                assert not np.isinf(to_points(table, task, *column_selection).rows.array).any()


def check_document_round_trip(path):
    document = load(path)
    assert loads(dumps(document)) == document
    for scene in document.scenes:
        assert scene.sample_config.get_validation_error() or scene.shape.input_count


def evaluate_formula_file(path):
    formula = parse_formula(path.read_bytes().decode(errors="replace"))
    assert not np.isinf(formula(np.tile([[-1.0], [0], [0.5]], formula.input_count))).any()


def _generate_corrupt_text(rng):
    text = rng.choice(SEED_TEXTS)
    if rng.random() < 0.8:
        return mutate_bytes(text.encode(), rng)
    return mutate_bytes(text.encode(rng.choice(["utf-16", "cp1252"])), rng)


def _generate_corrupt_archive(extension, rng):
    corrupt = mutate_archive_member if rng.random() < 0.8 else overwrite_bytes
    return corrupt(build_seed_workbook(extension), rng)


def _generate_corrupt_formula(rng):
    return mutate_bytes(rng.choice(SEED_FORMULAS).encode(), rng)


def _generate_corrupt_svg(rng):
    element = encode_scene_element(generate_corrupt_document(rng).decode(errors="replace"))
    svg = f"<svg><metadata>{element}</metadata></svg>".encode()
    return mutate_bytes(svg, rng) if rng.random() < 0.6 else svg


# File extension -> (generator of a corrupt file, reader).
READERS = {
    "csv": (_generate_corrupt_text, read_every_column),
    "xlsx": (partial(_generate_corrupt_archive, "xlsx"), read_every_column),
    "ods": (partial(_generate_corrupt_archive, "ods"), read_every_column),
    "xls": (lambda rng: overwrite_bytes(build_seed_workbook("xls"), rng), read_every_column),
    "formula": (_generate_corrupt_formula, evaluate_formula_file),
    "toml": (generate_corrupt_document, check_document_round_trip),
    # PNG files use the same search for the embedded scene.
    "svg": (_generate_corrupt_svg, check_document_round_trip),
}


def try_load_corrupt_file(reader, seed, output_directory):
    """Return whether `reader` loads the corrupt file generated from `seed`.

    A `Refusal` must have a complete sentence as its message. Any other exception propagates.
    """
    generate, read = READERS[reader]
    path = output_directory / f"corrupt.{reader}"
    path.write_bytes(generate(random.Random(f"{reader} {seed}")))
    try:
        read(path)
    except Refusal as refusal:
        assert str(refusal).endswith((".", "?")), f"seed {seed}: {refusal}"
        return False
    except BaseException as error:
        error.add_note(f"seed {seed}")
        raise
    return True


if __name__ == "__main__":
    if sys.platform == "linux":  # no other system enforces RLIMIT_AS
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    with TemporaryDirectory() as temporary_directory:
        for seed in range(int(sys.argv[2])):
            faulthandler.dump_traceback_later(10, exit=True)
            print(seed, end="\r", flush=True)  # identifies the seed if a limit kills the process
            try_load_corrupt_file(sys.argv[1], seed, Path(temporary_directory))
