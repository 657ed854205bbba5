"""Size limits on tables, formulas, documents and embedded scenes."""

import pytest
from support.tables import parse_table, to_points

from engine.core.errors import Refusal
from engine.sources.formula import parse_formula
from fdgui.document import serialization
from fdgui.storage.embedded_scene import encode_scene_element, extract_scene_text
from fdgui.tables import limits, read_table


@pytest.mark.parametrize(
    ("read", "limit"),
    [
        (lambda count: parse_table(",".join(["1"] * count)), 1000),
        (lambda count: parse_table("x" * count + "\n1\n2"), 100_000),
        (lambda size: to_points(parse_table(f"x\n1\n{size}"), "density"), 10**15),
        (lambda count: parse_formula("x".ljust(count)), 200),
        (lambda count: parse_formula("(" * count + "x" + ")" * count), 15),
        (lambda count: serialization.loads("[[scenes]]\n" * count), 200),
        (lambda size: extract_scene_text(encode_scene_element("x" * size).encode(), 500), 500),
    ],
    ids=["columns", "line", "value", "formula", "nesting", "scenes", "embedded scene"],
)
def test_limit_is_inclusive(read, limit):
    read(limit)
    with pytest.raises(Refusal):
        read(limit + 1)


@pytest.mark.parametrize(
    ("read", "limit"),
    [(read_table, limits.MAX_BYTES), (serialization.load, serialization.MAX_DOCUMENT_BYTES)],
)
def test_oversized_file_is_rejected(read, limit, tmp_path):
    with (path := tmp_path / "large").open("wb") as file:
        file.truncate(limit + 1)
    with pytest.raises(Refusal, match=rf"{limit:,} bytes|{limit // 10**6} MB"):
        read(path)
