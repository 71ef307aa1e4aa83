import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from knothe.core.arrays import training_rows
from knothe.data import read_samples, read_table, samples_to_csv

QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=120)
SHARED = Path(__file__).parents[3] / "shared" / "data"
NAMES = ("Größe", "mass")
VALUES = np.array([[3.6, 79], [-1.8, 5400], [0.333, 74], [2.283, 62], [4.5e-7, 85], [1234.5, 55]])
FRAME = pd.DataFrame(VALUES, columns=NAMES)
CLEAN = FRAME.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines()


def written(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


def joined(*lines):
    return "\n".join(lines)


def read(text, *columns, **options):
    return read_samples(text.encode() if isinstance(text, str) else text, columns or None, **options)


SAME_TABLE = {
    "clean": CLEAN,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "semicolons and decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "tabs and decimal commas": FRAME.to_csv(index=False, sep="\t", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "blanks and decimal commas": FRAME.to_csv(index=False, sep=" ", decimal=","),
    "aligned": FRAME.to_string(index=False, float_format="{:.10g}".format),
    "aligned, with an index": FRAME.to_string(float_format="{:.10g}".format),
    "padded and quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": joined(HEADER, *(f"{line}," for line in LINES)),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a BOM": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": joined("Survey of 2024", "", CLEAN),
    "title with a comma": joined("Geysers, Yellowstone", CLEAN),
    "padded title": joined("Survey,", "rows,6", ",", CLEAN),
    "units": joined(HEADER, "mm,kg", *LINES),
    "empty rows": joined("", HEADER, "", *LINES[:2], ",", "  ", *LINES[2:], "", ""),
    "comments": joined('# a, "b', HEADER, "# 1,2", *LINES[:3], "#9.9,9", *LINES[3:], "# end"),
    "header in a comment": written(np.savetxt, X=VALUES, header=" ".join(NAMES), encoding="utf-8"),
    "header again": joined(HEADER, *LINES[:3], HEADER, *LINES[3:]),
    "pandas index": FRAME.set_axis([7, 3, 90, 1, 4, 12]).to_csv(),
    "R row names": joined(HEADER, *(f'"{k + 1}",{line}' for k, line in enumerate(LINES))),
    "index named #": FRAME.to_csv(index_label="#"),
    "labels with #": joined(
        f"who,{HEADER}", *(f"{n},{x}" for n, x in zip([*"abcd", "#5", "f"], LINES, strict=True))
    ),
    "text over two lines": FRAME.assign(remark=["a\nb", *"cdefg"]).to_csv(index=False),
    "short rows": joined(f"{HEADER},remark", f"{LINES[0]},odd", *LINES[1:]),
    "thousands": CLEAN.replace("5400.0", '"5,400"').replace("1234.5", '"1,234.5"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "brackets": CLEAN.replace("-1.8", "(1.8)"),
    "Fortran": CLEAN.replace("e-07", "D-07"),
    "totals": FRAME.assign(who=list("abcdef")).to_csv(index=False) + "1243.4,5755,Total\nSource: a survey",
    "sums": CLEAN + ",".join(map(str, VALUES.sum(axis=0))),
    "xlsx": written(FRAME.to_excel, index=False),
    "xlsx with margins": written(FRAME.to_excel, startrow=3, startcol=2),
    "parquet": written(FRAME.set_axis(pd.Index([7, 3, 90, 1, 4, 12], name="k")).to_parquet),
    "parquet with lists": written(FRAME.assign(tags=[[1]] * 6, who=list("abcdef")).to_parquet),
    "structured npy": written(np.save, arr=FRAME.to_records(index=False)),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_clean_table(form):
    samples = read(SAME_TABLE[form])
    assert samples.columns == NAMES
    assert np.array_equal(samples.values, VALUES)


@pytest.mark.parametrize(
    "content",
    [
        joined(*LINES),
        joined("A title", *LINES),
        written(np.savetxt, X=VALUES),
        written(np.save, arr=np.asfortranarray(VALUES).astype(">f8")),
        written(FRAME.to_excel, index=False, header=False),
    ],
    ids=["csv", "title", "savetxt", "npy", "xlsx"],
)
def test_without_a_header_no_row_is_lost(content):
    samples = read(content)
    assert samples.columns == ("x1", "x2") and np.array_equal(samples.values, VALUES)


@pytest.mark.parametrize(
    ("first", "columns", "note"),
    [
        ("400,450,500", ("400", "450", "500"), "Took the whole numbers in row 1"),
        ("400.5,450.5,500.5", ("x1", "x2", "x3"), "row 1 is read as data"),
        ("2,3,5", ("x1", "x2", "x3"), "row 1 is read as data"),
    ],
)
def test_a_first_row_of_numbers_is_accounted_for(first, columns, note):
    samples = read(joined(first, "0.1,0.7,0.3", "0.5,0.2,0.9", "0.4,0.8,0.1", "0.6,0.3,0.2"))
    assert samples.columns == columns and note in " ".join(samples.notes)


@pytest.mark.parametrize(
    "text, values",
    [
        ("body mass\n3,6\n1,85\n4\n", [[3.6], [1.85], [4]]),
        ("3,6\n1,05\n", [[3.6], [1.05]]),
        ("3,6\n1,85\n", [[3, 6], [1, 85]]),
        ("0,1\n0.5,2.5\n1.5,3.25\n", [[0.5, 2.5], [1.5, 3.25]]),
        ("0,1\n5,2\n1,3\n", [[0, 1], [5, 2], [1, 3]]),
        ("who,2019,2020\na,5,7\nb,9,4\n", [[5, 7], [9, 4]]),
        ("a;b\n1.234;0,5\n950;1,25\n", [[1234, 0.5], [950, 1.25]]),
        ("a,b\n1.234,5%\n2.345,7.5%\n", [[1.234, 5], [2.345, 7.5]]),
        ("a,b\n#N/A,1\n2.5,3\n4.5,7\n", [[2.5, 3], [4.5, 7]]),
        ("a b c\n1 2 3\n4 5\n7 9 8\n2 1 0\n", [[1, 2, 3], [7, 9, 8], [2, 1, 0]]),
        ("bill length  depth\n1.5  2\n4.5  7\n", [[1.5, 2], [4.5, 7]]),
        ("1.5,oops\n2.5,3\n4.5,7\n", [[2.5, 3], [4.5, 7]]),
    ],
)
def test_small_files_that_could_be_misread(text, values):
    assert read(text).values.tolist() == values


@pytest.mark.parametrize(
    "content, cause",
    [
        ("a\tb\n1,234\t5\n2,345\t7\n", "'1,234' could mean 1234"),
        ("a;b\n1.234;5\n950;7\n", "'1.234' could mean 1234"),
        (joined(HEADER, *LINES, "1,234.5,7", *LINES), "Row 8 has 3 cells"),
        ("a,b\n1,5,2,5\n3,5,4,25\n", "has 2 names, but the rows below have 4"),
        ('a,b,c\n1,2,x\n3,5,"y\n6,4,z\n9,7,w\n', "quote in row 3 is not closed"),
        (joined(CLEAN, "depth,width", *LINES), "second table starts in row 9"),
        ("gain,3\nrate,5\nn,7\n\nwho,x\na,1.5\nb,2.5\nc,0.5\n", "second table starts in row 5"),
        ('{"a": [1, 2, 3]}', "JSON"),
        ("a,b\nx,y\nz,w\n", "no column of samples"),
        (HEADER, "no rows"),
        ("# only this\n", "no table"),
        (b"", "no table"),
        (bytes(range(256)), "Expected text"),
        (b"\x1f\x8b\x08", "gzip"),
        (SAME_TABLE["xlsx"][:900], "cut off"),
        (SAME_TABLE["parquet"][:-20], "cut off"),
        (written(np.save, arr=VALUES)[:-8], "takes 96 bytes, but the file holds 88"),
        (written(np.save, arr=VALUES.astype(object)), "got object"),
        (written(np.save, arr=VALUES * 1j), "got complex128"),
        (written(np.save, arr=np.ones((2, 3, 4))), r"got \(2, 3, 4\)"),
        (written(np.savez, a=VALUES), "not an .xlsx"),
    ],
    ids=lambda value: str(value)[:25],
)
def test_what_cannot_be_read_says_why(content, cause):
    with pytest.raises(ValueError, match=cause):
        read(content)


@pytest.mark.parametrize(
    "name, encoding", [("Δx", "utf-8"), ("温度", "utf-16-le"), ("µ", "cp1252"), ("€", "cp1252")]
)
def test_the_encoding_of_a_tiny_file(name, encoding):
    assert read(f"{name},b\n0.5,0\n1.5,1\n".encode(encoding)).columns == (name, "b")


def test_the_decimal_mark_can_be_given():
    assert read("a\tb\n1,234\t5\n2,345\t7\n", decimal=",").values[:, 0].tolist() == [1.234, 2.345]
    assert read("a\tb\n1,234\t5\n2,345\t7\n", decimal=".").values[:, 0].tolist() == [1234, 2345]


def test_one_slip_does_not_turn_decimals_into_thousands():
    samples = read(joined("a\tb", *(f"{1 + k * k / 1000:.3f}\t{k % 7}" for k in range(30)), "1,5\t2"))
    assert samples.values[:, 0].max() == 1.841 and "'1,5' in row 32" in " ".join(samples.notes)


@pytest.fixture(scope="module", params=["csv", "excel", "parquet"])
def survey(request):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "number": np.arange(40) + 1,
            "species": ["b", "a"] * 20,
            "remark": [f"note {k}" for k in range(40)],
            "day": pd.date_range("1970-01-03", periods=40),
            "year": 2007,
            "lp__": rng.normal(size=40),
            "length": [*map(str, rng.normal(size=4)), "lost", "NA", *map(str, rng.normal(size=34))],
            "rare": [1.5, 2.5, *[np.nan] * 38],
            "grade": rng.integers(3, size=40),
        }
    )
    content = written(getattr(frame, f"to_{request.param}"), index=False)
    return read_table(content, "survey"), 0 if request.param == "parquet" else 1


def test_what_is_left_out_is_named_with_its_reason(survey):
    table, header_rows = survey
    assert {column.name: column.reason for column in table.columns if not column.default} == {
        "number": "a row index",
        "species": "text",
        "remark": "text",
        "day": "dates or times",
        "year": "constant",
        "lp__": "the sampler's own",
        "rare": "mostly empty (95% missing)",
    }
    samples = table.select()
    assert samples.columns == ("length", "grade") and len(samples) == 38
    notes = " ".join(samples.notes)
    assert f"'lost' in row {5 + header_rows}" in notes and "only 3 distinct values" in notes
    assert "Left out 2 of 40 rows" in notes and "Left out 'year': constant." in notes


def test_columns_can_be_asked_for_in_any_order(survey):
    table, _ = survey
    samples = table.select(["day", "species", 0, "year"])
    assert len(samples) == 40 and samples.values[1].tolist() == [3, 0, 2, 2007]
    assert table.preview(2)[1][:3] == ["2", "a", "note 1"]
    assert training_rows(table.select(["grade", "lp__"]))[1] == ("grade", "lp__")
    with pytest.raises(ValueError, match="'remark' cannot be used: text"):
        table.select(["remark"])
    with pytest.raises(ValueError, match="no column 'nope'"):
        table.select(["nope"])


def test_the_sheet_with_the_numbers_is_read_unless_another_is_named():
    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer) as writer:
        pd.DataFrame().to_excel(writer, sheet_name="empty")
        pd.DataFrame({"a": [1.234, None, 2.345]}).to_excel(writer, sheet_name="small", index=False)
        FRAME.to_excel(writer, sheet_name="data", index=False)
    assert read(buffer.getvalue()).columns == NAMES
    assert read(buffer.getvalue(), sheet="small").values.tolist() == [[1.234], [2.345]]


def test_awkward_names_stay_text_in_a_spreadsheet_and_come_back():
    names = ("=1+1", "<b>x</b>", "a\"b'c", "@SUM(A1)", "-x", "a;=1+1", "2", "NA", "#x", "$$x$$", "'=y")
    values = np.random.default_rng(0).normal(size=(4, len(names)))
    text = samples_to_csv(values, names)
    for delimiter in ",;\t":
        cells = next(csv.reader(io.StringIO(text), delimiter=delimiter))
        assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
    samples = read(text)
    assert samples.columns == names and np.array_equal(samples.values, values)


@QUICK
@given(
    st.data(),
    st.lists(
        st.text("ab1 ,;\t\"'=-#é", min_size=1, max_size=5).map(str.strip).filter(bool),
        min_size=1,
        max_size=4,
        unique=True,
    ),
)
def test_written_samples_read_back_exactly(data, names):
    shape = (data.draw(st.integers(2, 5)), len(names))
    values = data.draw(arrays(float, shape, elements=st.floats(allow_nan=False, allow_infinity=False)))
    samples = read(samples_to_csv(values, names), *range(len(names)))
    assert samples.columns == tuple(names) and np.array_equal(samples.values, values)


@QUICK
@given(
    arrays(float, (6, 3), elements=st.integers(-(10**7), 10**7).map(lambda n: n / 100), unique=True),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), (" ", "."), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "Mesures d'été\n", "# note, 1\n\n"]),
    st.booleans(),
)
def test_any_mix_of_habits_gives_the_same_numbers(values, marks, encoding, line_end, top, header):
    assume(header or marks[0] != " " or "été" not in top)  # between blanks, that title is a short header
    frame = pd.DataFrame(values, columns=["é", "b", "c"])
    text = top + frame.to_csv(index=False, sep=marks[0], decimal=marks[1], header=header)
    samples = read(text.replace("\n", line_end).encode(encoding), 0, 1, 2)
    assert np.array_equal(samples.values, values)
    assert samples.columns[0] == "é" or not header


@settings(QUICK, max_examples=400)
@given(
    st.sampled_from(list(SAME_TABLE)),
    st.lists(
        st.tuples(st.floats(0, 1), st.binary(max_size=2) | st.sampled_from([b'"', b"\n", b",", b"#", b" "])),
        max_size=4,
    ),
)
def test_a_damaged_file_gives_numbers_or_a_value_error(form, edits):
    content = bytearray(SAME_TABLE[form].encode() if isinstance(SAME_TABLE[form], str) else SAME_TABLE[form])
    for place, new in edits:
        content[int(place * len(content)) : int(place * len(content)) + 1] = new
    try:
        samples = read(bytes(content))
    except ValueError as error:
        assert type(error) is ValueError and str(error)[0].isupper()
    else:
        assert np.isfinite(samples.values).all() and samples.shape[1] == len(samples.columns)


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the published files")
@pytest.mark.parametrize(
    "name, options, shape",
    [
        ("geyser.csv", {}, (272, 2)),
        ("winequality-red.csv", {"sep": ";"}, (1599, 12)),
        ("penguins_raw.csv", {}, (330, 6)),
        ("stan_eight_schools_output.csv", {"comment": "#"}, (1000, 10)),
    ],
)
def test_published_files_agree_with_pandas(name, options, shape):
    samples = read_samples(SHARED / name)
    frame = pd.read_csv(SHARED / name, **options)
    assert samples.shape == shape
    assert np.allclose(samples.values, frame[list(samples.columns)].dropna(), rtol=1e-12, atol=0)
    if name.startswith("penguins"):
        assert len(read_samples(SHARED / name, samples.columns[:4])) == 342
