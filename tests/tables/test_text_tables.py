"""Text tables: format variants parse to the same points, and parse errors state their cause."""

import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.tables import list_import_notes, parse_points, parse_table, to_points

from engine.core.errors import Refusal
from engine.core.progress import Cancelled, report_progress_to
from engine.core.random_streams import RandomStreams
from engine.core.sample import TASKS
from fdgui.tables import ReadOptions, limits, read_table

BASELINE_CSV = "x,y\n0.5,1200.25\n1.5,-2.5\n2.25,3.75\n3,4\n"
EXPECTED_ROWS = [[0.5, 1200.25], [1.5, -2.5], [2.25, 3.75], [3, 4]]
HEADERLESS_CSV = BASELINE_CSV.removeprefix("x,y\n")
GERMAN_CSV = BASELINE_CSV.replace(",", ";").replace(".", ",")
SPACE_SEPARATED_TEXT = BASELINE_CSV.replace(",", " ")
FORMAT_VARIANTS = {
    "clean": BASELINE_CSV,
    "windows line ends": BASELINE_CSV.replace("\n", "\r\n"),
    "doubled line ends": BASELINE_CSV.replace("\n", "\r\r\n"),
    "old mac line ends": BASELINE_CSV.replace("\n", "\r"),
    "tabs": BASELINE_CSV.replace(",", "\t"),
    "decimal commas": GERMAN_CSV,
    "sep line and spaces": "sep= \n" + GERMAN_CSV.replace(";", " "),
    "decimal commas and tabs": GERMAN_CSV.replace(";", "\t"),
    "decimal commas and spaces": GERMAN_CSV.replace(";", "   "),
    "quoted decimal commas": '"' + GERMAN_CSV.replace(";", '","').replace("\n", '"\n"')[:-1],
    "thousands commas": BASELINE_CSV.replace("1200.25", '"1,200.25"'),
    "thousands points": GERMAN_CSV.replace("1200", "1.200"),
    "thousands spaces": GERMAN_CSV.replace("1200", "1\u202f200"),
    "thousands apostrophes": BASELINE_CSV.replace("1200", "1’200"),
    "sep line": "sep=;\n" + GERMAN_CSV,
    "title": "Lab 3, week 12\n\n" + BASELINE_CSV,
    "padded title": "Results;\n;\n" + GERMAN_CSV,
    "details": "Instrument,A7\nPoints,4\n\n" + BASELINE_CSV,
    "details with numbers": "2024,4\n\n" + BASELINE_CSV,
    "dashes for units": "x,y\n-,-\n" + HEADERLESS_CSV,
    "comments": "# made in 2024, by hand\n" + BASELINE_CSV.replace("3,4", "# 9,9\n3,4"),
    "numpy header": "# " + SPACE_SEPARATED_TEXT,
    "numpy header with commas": "# " + BASELINE_CSV,
    "gnuplot header": "#" + SPACE_SEPARATED_TEXT,
    "two-part title": "Results,by hand\n" + BASELINE_CSV,
    "group names": "Measured,\n" + BASELINE_CSV,
    "units": "x,y\n(s),m/s\n" + HEADERLESS_CSV,
    "some units": "x,y\n,kg\n" + HEADERLESS_CSV,
    "empty rows": "\n" + BASELINE_CSV.replace("\n", "\n,\n \n"),
    "empty columns": "".join(f",{line},,\n" for line in BASELINE_CSV.split()),
    "stray spaces": BASELINE_CSV.replace(",", " ,  ").replace("\n", "\xa0\n "),
    "unicode minus": BASELINE_CSV.replace("-", "−"),
    "accounts": 'x,y\n0.5,"$1,200.25"\n1.5,($2.50)\n2.25,$3.75\n3, $ 4.00\n',
    "euros": "x;y\n0,5;1.200,25 €\n1,5;-2,50 €\n2,25;3,75 €\n3;4 €\n",
    "per cent": "x,y\n50%,1200.25\n150 %,-2.5\n225%,3.75\n300%,4\n",
    "exponents": "x,y\n5e-1,1.20025E+03\n+1.5,-.25e1\n2.25,3.75\n3.,4\n",
    "fortran": "x y\n5.0D-01 1.20025D+03\n1.5d0 -0.25D1\n225D-2 3.75\n3 4\n",
    "doubled tabs": BASELINE_CSV.replace(",", "\t").replace("\t-", "\t\t-"),
    "all tabs doubled": "x\ty\n" + HEADERLESS_CSV.replace(",", "\t\t"),
    "tabs or spaces": BASELINE_CSV.replace(",", "\t").replace("\t-", "  -"),
    "spaces and then a tab": "x y\tname\n"
    + HEADERLESS_CSV.replace(",", " ").replace("\n", '\t"a b"\n'),
    "orange": "x\ty\ncontinuous\tc\n\tclass\n" + HEADERLESS_CSV.replace(",", "\t"),
    "arff": "% it's data\n" * 400
    + "@RELATION r\n@attribute 'x' real\n@attribute y numeric\n\n@data\n% a\n"
    + HEADERLESS_CSV,
    "nist": "Data: 1 Response\n" + "B0 1.5 2.5 3.5\n" * 20 + "Data:  " + SPACE_SEPARATED_TEXT,
    "single-quoted names": "'x','y'\n" + HEADERLESS_CSV,
    "labelled header": "Data: " + BASELINE_CSV,
    "spaces": SPACE_SEPARATED_TEXT,
    "aligned": "   x        y\n----  -------\n 0.5  1200.25\n 1.5     -2.5\n2.25     3.75\n3  4\n",
    "write.csv": '"","x","y"\n'
    + "".join(f'"{i}",{r}\n' for i, r in enumerate(HEADERLESS_CSV.split(), 1)),
    "write.table": '"x" "y"\n'
    + "".join(f'"{i}" {r.replace(",", " ")}\n' for i, r in enumerate(HEADERLESS_CSV.split(), 1)),
    "printed by pandas": "      x        y\n0  0.50  1200.25\n1  1.50    -2.50\n2  2.25     3.75\n"
    "3  3.00     4.00\n\n[4 rows x 2 columns]\n",
    "markdown": "| x | y |\n|---|--:|\n"
    + "".join(f"| {r.replace(',', ' | ')} |\n" for r in HEADERLESS_CSV.split()),
    "code fence": f"```csv\n{BASELINE_CSV}```\n",
    "total": BASELINE_CSV + "Total,1205.5\nMean,301.4\n",
    "footnote": BASELINE_CSV + "\nSource: our lab, 2nd floor\n",
    "repeated header": BASELINE_CSV.replace("2.25", "x,y\n2.25"),
    "other order": 'y,note,x\n1200.25,a,0.5\n-2.5,"b,\nc",1.5\n3.75,5" nail,2.25\n4,,3\n',
}


@pytest.mark.parametrize("text", FORMAT_VARIANTS.values(), ids=FORMAT_VARIANTS)
def test_format_variants_parse_to_same_points(text):
    assert parse_points(text) == parse_points(BASELINE_CSV)
    assert parse_points(text).rows.array.tolist() == EXPECTED_ROWS


@pytest.mark.parametrize("preamble", ["", "My results\n", "Results,\n\n", "# from the lab\n"])
def test_headerless_table_gets_default_column_names(preamble):
    points = parse_points(preamble + HEADERLESS_CSV)
    assert (points.inputs, points.output) == (("Column 1",), "Column 2")
    assert points.rows.array.tolist() == EXPECTED_ROWS


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Body mass\n1\n2\n3\n", ("Body mass",)),
        ("Body mass  Bill length\n      1.5          2.5\n      3.5          4.5\n", None),
        ("country,2019,2020\nPeru,1.5,2\nChad,3,4\n", ("country", "2019", "2020")),
        (",0,1\n0,1.5,2\n1,3.5,4\n", ("0", "1", "Row names")),
        ("#,v\n1,1.5\n2,3.5\n", ("#", "v")),
        ("v,,v\n1,2,3\n4,5,6\n", ("v (1)", "Column 2", "v (3)")),
        ('"Mass,\n(g)",<b>y</b>\n1,2\n3,4\n', ("Mass, (g)", "<b>y</b>")),
    ],
)
def test_column_names_are_parsed_from_header(text, names):
    assert parse_table(text).names == (names or ("Body mass", "Bill length"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encoding_is_detected(tmp_path, encoding):
    path = tmp_path / "Größen.CSV"
    path.write_bytes(GERMAN_CSV.replace("x;y", "Größe;Preis (€)").encode(encoding))
    points = to_points(read_table(path), "regression", ["größe "], "2")
    assert (points.name, points.inputs, points.output) == ("Größen.CSV", ("Größe",), "Preis (€)")
    assert points.rows.array.tolist() == EXPECTED_ROWS


def test_utf8_is_preferred_where_windows_1252_looks_more_like_prose(tmp_path):
    rows = "".join(f"{4 + i / 10}\t−{i / 4}\toak\n" for i in range(1, 5))
    (path := tmp_path / "t.tsv").write_bytes(f"length\twidth\tspecies\n{rows}".encode())
    assert read_table(path).find_column("width").numbers.values.tolist() == [-0.25, -0.5, -0.75, -1]


def test_encoding_option_overrides_detection(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(BASELINE_CSV.replace("x", "рост").encode("cp1251"))
    assert read_table(path, ReadOptions(encoding="cp1251")).names == ("рост", "y")
    with pytest.raises(Refusal, match="not text in utf-8"):
        read_table(path, ReadOptions(encoding="utf-8"))


@pytest.mark.parametrize("missing_token", ["", "NA", "NaN", "#N/A", "n/a", "?", "–"])
@pytest.mark.parametrize("row", [1, 3, 5])
def test_rows_with_missing_values_are_dropped_and_counted(missing_token, row):
    lines = BASELINE_CSV.split()
    lines.insert(row, f"{missing_token},7")
    points = parse_points("\n".join(lines))
    assert (points.rows.array.tolist(), points.left_out) == (EXPECTED_ROWS, 1)
    assert parse_points("\n".join(lines), "density", ["y"]).left_out == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASELINE_CSV.replace("-2.5", "about 2"), "Row 3, column “y”: “about 2” is not a number"),
        (BASELINE_CSV.replace("0.5", "O.5"), "Row 2, column “x”: “O.5” is not a number"),
        (BASELINE_CSV.replace("3,4", "three,4"), "Row 5, column “x”: “three” is not a number"),
        (BASELINE_CSV.replace("-2.5", "#DIV/0!"), "Row 3, column “y”: “#DIV/0!”"),
        (BASELINE_CSV.replace("1.5", "#VALUE!"), "Row 3, column “x”: “#VALUE!”"),
        (BASELINE_CSV.replace("-2.5", "inf"), "Row 3, column “y”: “inf”"),
        (BASELINE_CSV.replace("-2.5", "1e999"), "Row 3, column “y”: “1e999” is beyond the limit"),
        (BASELINE_CSV.replace("1200", "1,200"), "Row 2 has 3 cells, but the header in row 1 has 2"),
        (BASELINE_CSV.replace("1.5", '"1.5'), "Row 3 opens a quotation mark"),
        (BASELINE_CSV + "\nu,v\n1,2\n3,4\n", "Row 7, column “x”: “u”"),
        (SPACE_SEPARATED_TEXT.replace(" -2.5", ""), "Row 3 has 1 cell.*write NA"),
        (
            GERMAN_CSV.replace("3,75", "3.75"),
            "Row 4.*“3.75” needs a decimal point, but “1200,25” in",
        ),
        ('x,y\n1,"1,234"\n2,"2,500"\n', "Row 2, column “y”: “1,234” could have a decimal comma"),
        ("x;y\n1;1.234\n2;2.500\n", "“1.234” could have a decimal point or be in the thousands"),
        ("x\ty\n1\t950\n2\t1.200\n", "Row 3, column “y”: “1.200” could have a decimal point"),
        ("x,y\n1,5%\n2,0\n3,7\n", "Row 4, column “y”: “7” is not in the same unit as “5%”"),
        ("x,y\n1,$5\n2,€7\n", "Row 3, column “y”: “€7” is not in the same unit as “.5”"),
        ("x,y\n1,5 kg\n2,7 kg\n", "Row 2, column “y”: “5 kg” is not a number"),
        ("x,y\n01/02/2024,1\n01/03/2024,2\n", "Row 2.*the day or the month first"),
        ("x,y\n13/02/2024,1\n14/02/2024,1\n02/15/2024,2\n", "Row 4.*“02/15/2024” is not a date"),
        ("x,y\n2023-02-28,1\n2023-02-29,2\n", "Row 3, column “x”: “2023-02-29” is not a date"),
        ("Mass\n1,5\n2,25\n3\n", "Row 2 .“1,5”. could be one number or two"),
        ("1,5\n2,25\n3\n4,5\n", "Row 1 .“1,5”. could be one number or two"),
        ("Lab 3, week 12\n0,5;1,5\n1,5;2,5\n2,5;3,5\n", "could be split at its commas"),
        ("1,5\n2,05\n3,5\n", "could be one number or two"),
        ("1,5 2,5\n3,5 4,5\n", "could be split at its commas or in another way"),
        ("x,y\n1,âˆ’2\n2,3\n", "garbled, choose the encoding UTF-8"),
        ("x,y\n1,2,5\n2,3,5\n3,4,5\n", "Row 2 has 3 cells"),
        ("dose,1\n2,3\n4,5\n6,7\n", "Row 1 has both numbers and text"),
        ("x,y\n1,\n2,\n", "The column “y” has no values"),
        ("x,y\n", "no rows of data"),
        (" \n", "empty"),
        ("<html><table>", "web page"),
        ("a\n1\n2\n", "Regression needs an input and an output"),
    ],
)
def test_parse_error_reports_cause(text, message):
    with pytest.raises(Refusal, match=message):
        parse_points(text)


@pytest.mark.parametrize(
    ("names", "task", "x", "y"),
    [
        ("a,b", "regression", ("a",), "b"),
        ("Y,z,X", "regression", ("X",), "Y"),
        ("x1,x2,y", "regression", ("x1", "x2"), "y"),
        ("x,y,class", "classification", ("x", "y"), "class"),
        ("y,x,class", "classification", ("x", "y"), "class"),
        ("x,y", "quantization", ("x", "y"), ""),
        ("id,mass", "density", ("mass",), ""),
    ],
)
def test_default_columns_are_inferred_from_names(names, task, x, y):
    rows = (",".join([str(i)] * len(names.split(","))) for i in range(3))
    points = parse_points("\n".join([names, *rows]), task)
    assert (points.inputs, points.output) == (x, y)


def test_invalid_column_selection_is_rejected():
    with pytest.raises(Refusal, match=r"output column that holds classes.*1 “x”, 2 “y”"):
        parse_points(BASELINE_CSV, "classification")
    with pytest.raises(Refusal, match=r"no column “z”\. The columns are 1 “x”, 2 “y”"):
        parse_points(BASELINE_CSV, x=["z"])
    with pytest.raises(Refusal, match="“x” is chosen twice"):
        parse_points(BASELINE_CSV, x=["x"], y="1")
    with pytest.raises(Refusal, match="“y” has more than 8 different values"):
        parse_points("x,y\n" + "".join(f"{i},{i}\n" for i in range(9)), "classification", y="y")


def test_skipped_rows_are_reported_in_notes():
    assert list_import_notes(parse_table(f"Title\n{BASELINE_CSV}Total,9\n"), "regression") == [
        "1 row of titles, units or comments skipped.",
        "Row 7 (“Total”) skipped as totals or notes.",
    ]


@pytest.mark.parametrize(
    ("limit", "unit"),
    [
        ("MAX_ROWS", "rows"),
        ("MAX_LINES", "lines"),
        ("MAX_COLUMNS", "columns"),
        ("MAX_CELLS", "cells"),
        ("MAX_BYTES", "bytes"),
        ("MAX_LINE_LENGTH", "characters in a line"),
    ],
)
def test_exceeded_limit_is_reported_with_unit(tmp_path, monkeypatch, limit, unit):
    (tmp_path / "t.csv").write_text(BASELINE_CSV)
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(Refusal, match=f"more than 1 {unit},"):
        read_table(tmp_path / "t.csv")


def test_binary_or_missing_file_is_rejected(tmp_path):
    (tmp_path / "picture.csv").write_bytes(bytes(range(256)))
    for name, message in [("picture.csv", "not read as text"), ("gone.csv", "cannot be read")]:
        with pytest.raises(Refusal, match=message):
            read_table(tmp_path / name)


def test_large_table_reports_progress_and_can_be_cancelled():
    values = np.random.default_rng(0).normal(size=(10_000, 2))
    text = "x,y\r\n" + "".join(f"{x!r},{y!r}\r\n" for x, y in values.tolist())
    progress_values = []
    with report_progress_to(progress_values.append):
        table = parse_table(text)
    assert np.array_equal(to_points(table, "regression").rows.array, values)
    assert progress_values == sorted(progress_values)
    assert progress_values[-1] > 0.8
    with pytest.raises(Refusal, match="Row 10002, column “y”: “oops”"):
        parse_points(text + "1,oops\r\n")

    def cancel_after_half(fraction):
        if fraction > 0.5:
            raise Cancelled

    with report_progress_to(cancel_after_half), pytest.raises(Cancelled):
        parse_table(text)


@given(
    cents=st.lists(st.tuples(*[st.integers(-(10**8), 10**8)] * 2), min_size=3, max_size=12),
    style=st.sampled_from(
        [(",", ".", ""), (", ", ".", ""), (";", ",", "."), ("\t", ",", " "), ("\t", ".", ",")]
    ),
    preamble=st.sampled_from(["", "Results\n\n", "# one, two; three\n", "Lab 3, week 12\n"]),
    has_header=st.booleans(),
    line_ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
)
def test_any_numbers_round_trip_in_any_number_format(
    cents, style, preamble, has_header, line_ending
):
    separator, decimal, thousands = style
    translation_table = str.maketrans({".": decimal, ",": thousands})
    rows = [[f"{cent / 100:,.2f}".translate(translation_table) for cent in row] for row in cents]
    lines = [separator.join(row) for row in [["Mass (g)", "Price"]] * has_header + rows]
    # With no header, a few rows such as 0,00;0,00 can be split in two ways, and are refused.
    explicit_separator = separator if decimal == "," and not has_header else None
    text = preamble * has_header + line_ending.join(lines)
    points = parse_points(text, separator=explicit_separator, missing=("none",))  # keeps 999.99
    assert points.rows.array.tolist() == (np.array(cents) / 100).tolist()


@given(
    st.lists(st.sampled_from([*'0159.,;\t "\n\n\n-#%$/:e(', "x", "NA", "Total"]), max_size=40),
    st.sampled_from(TASKS),
)
def test_any_text_parses_to_finite_points_or_raises_refusal(tokens, task):
    with suppress(Refusal):
        sample = parse_points("".join(tokens), task).draw_sample(task, RandomStreams(0))
        assert np.isfinite(sample.x).all()
        assert np.isfinite(sample.y).all()


def test_import_does_not_load_heavy_dependencies():
    heavy_modules = "{'clevercsv', 'charset_normalizer', 'python_calamine', 'PySide6', 'scipy'}"
    code = f"import sys, fdgui.tables; assert not {heavy_modules} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_empty_cells_between_tabs_stay_in_their_columns():
    table = parse_table("a\tb\tc\n1\t\t3\n4\t5\n7\t\t9\n")
    assert list(table.find_column("b").iterate_cells()) == ["", "5", ""]


@pytest.mark.parametrize(
    "text",
    [
        "@relation r\n@attribute 'leaf size' real\n@attribute site {1,2}\n"
        "@attribute kind {'red oak',elm}\n@data\n1.5,1,'red oak'\n?, 2, elm\n2.5,1,elm\n",
        "kind\tleaf size\tsite\tw\nd\tc\t1 2\tc\nclass\t\t\tmeta\n"
        "red oak\t1.5\t1\t3\nelm\t?\t2\t4\nelm\t2.5\t1\t6\n",
        "cD#kind,leaf size,D#site,mC#w\nred oak,1.5,1,3\nelm,?,2,4\nelm,2.5,1,6\n",
    ],
    ids=["arff", "orange", "orange prefixes"],
)
def test_declared_names_types_and_roles_are_used(text):
    points = parse_points(text, "classification")
    assert (points.inputs, points.categories) == (("leaf size", "site"), ((), ("1", "2")))
    assert (points.output, points.classes) == ("kind", ("elm", "red oak"))


def test_headerless_numbers_aligned_by_spaces_may_end_in_tab_and_quoted_name():
    text = "".join(f'{x}   {y}\t"model {x:.0f}"\n' for x, y in EXPECTED_ROWS)
    assert parse_points(text, x=["1"], y="2").rows.array.tolist() == EXPECTED_ROWS


@pytest.mark.parametrize(("header", "encoding"), [("Длина;Масса", "cp1251"), ("长度;重量", "gbk")])
def test_short_file_that_is_not_unicode_shows_its_names(header, encoding, tmp_path):
    rows = "".join(f"{i};{20 + 3 * i},6\n" for i in range(18))
    (path := tmp_path / "table.csv").write_bytes(f"{header}\n{rows}".encode(encoding))
    table = read_table(path)
    assert len(table) == 18
    assert "not Unicode" in table.notes[0] and table.names[0] in table.notes[0]
