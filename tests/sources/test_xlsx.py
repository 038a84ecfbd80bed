"""A sheet gives the values that the person who saved it sees."""

import io
import struct
import zipfile
from xml.sax.saxutils import escape, quoteattr

import pytest

from harness.daemon import CommandError
from sources.loading import load, rows

# A cell's style is its format's place here. Numbers stand for built-in formats.
FORMATS = [
    0,
    14,
    22,
    21,
    46,
    10,
    'dd" of "mmm\\ yyyy',
    "yyyy-mm-dd hh:mm",
    "00000",
    '[Red]0.0" days"',
    '"$"#,##0.00',
    "#,##0.00 [$€-407]",
]


class Cell(str):
    """The XML of a cell after its address."""


def number(text, code=0):
    return Cell(f' s="{FORMATS.index(code)}"><v>{text}</v>')


def workbook(sheets, *, date1904=False, merged=(), hidden=()):
    """Takes the rows of one sheet, or those of each by its name."""
    sheets = sheets if isinstance(sheets, dict) else {"Data": sheets}
    strings = []

    def cell(value):
        if isinstance(value, Cell):
            return value
        if isinstance(value, str):
            strings.append(f"<si><t>{escape(value)}</t><rPh><t>reading</t></rPh></si>")
            return f' t="s"><v>{len(strings) - 1}</v>'
        return number(value)

    def sheet(lines):
        text = ""
        for row, values in enumerate(lines, 1):
            cells = [(chr(65 + i), value) for i, value in enumerate(values) if value is not None]
            text += f'<row r="{row}">'
            text += "".join(f'<c r="{letter}{row}"{cell(value)}</c>' for letter, value in cells)
            text += "</row>"
        ranges = "".join(f'<mergeCell ref="{area}"/>' for area in merged)
        return (
            f"<worksheet><sheetData>{text}</sheetData><mergeCells>{ranges}</mergeCells></worksheet>"
        )

    def links(targets):
        each = (f'<Relationship Id="{to}" Type="x/{kind}" Target="{to}"/>' for to, kind in targets)
        return f"<Relationships>{''.join(each)}</Relationships>"

    files = [f"sheet{i}.xml" for i in range(len(sheets))]
    tabs = "".join(
        f'<sheet name="{name}" r:id="{file}" state="{"hidden" if name in hidden else "visible"}"/>'
        for name, file in zip(sheets, files, strict=True)
    )
    ids = [code if isinstance(code, int) else 200 + i for i, code in enumerate(FORMATS)]
    codes = "".join(
        f'<numFmt numFmtId="{200 + i}" formatCode={quoteattr(code)}/>'
        for i, code in enumerate(FORMATS)
        if isinstance(code, str)
    )
    styles = "".join(f'<xf numFmtId="{style}"/>' for style in ids)
    shared = [("styles.xml", "styles"), ("/xl/strings.xml", "sharedStrings")]
    parts = {
        "_rels/.rels": links([("xl/workbook.xml", "officeDocument")]),
        "xl/_rels/workbook.xml.rels": links([(file, "worksheet") for file in files] + shared),
        "xl/workbook.xml": f'<workbook><workbookPr date1904="{date1904:d}"/>{tabs}</workbook>',
        "xl/styles.xml": f"<s><numFmts>{codes}</numFmts><cellXfs>{styles}</cellXfs></s>",
        **{f"xl/{file}": sheet(lines) for file, lines in zip(files, sheets.values(), strict=True)},
        "xl/strings.xml": f"<sst>{''.join(strings)}</sst>",
    }
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, '<?xml version="1.0"?>\n' + text)
    return data.getvalue()


CELLS = [
    (number(45296, 14), "date", "2024-01-05"),
    (number(59, FORMATS[6]), "date", "1900-02-28"),
    (number(61, 14), "date", "1900-03-01"),
    (number(45296.5, 14), "timestamp", "2024-01-05 12:00:00"),
    (number(45296.430555555555, 22), "timestamp", "2024-01-05 10:20:00"),
    (number(45296, FORMATS[7]), "timestamp", "2024-01-05 00:00:00"),
    (number(0.4305555555555556, 21), "time", "10:20:00"),
    (number(1.5, 46), "interval", "36:00:00"),
    (number(0.25, 46), "interval", "06:00:00"),
    ("10:20:00", "text", "10:20:00"),
    (number(0.125, 10), "numeric(18,3)", "0.125"),
    (number(1234, "00000"), "text", "01234"),
    (number(2.5, FORMATS[9]), "numeric(18,1)", "2.5"),
    (number("0.30000000000000004"), "numeric(18,1)", "0.3"),
    (number("0.33333333333333331"), "double precision", "0.3333333333333333"),
    (number("1.5E-5"), "numeric(18,6)", "0.000015"),
    (number(1234567890123456789), "bigint", "1234567890123456789"),
    (number("1.23456789012345E+18"), "bigint", "1234567890123450000"),
    (Cell("><f>1+1</f><v>2</v>"), "bigint", "2"),
    (Cell(' t="str"><f>A1</f><v>x</v>'), "text", "x"),
    (Cell(' t="b"><v>1</v>'), "boolean", "true"),
    (Cell(' t="d"><v>2024-01-05</v>'), "date", "2024-01-05"),
    (Cell(' t="inlineStr"><is><r><t>a</t></r><r><t> &amp; b</t></r></is>'), "text", "a & b"),
    ('say "a,b"_x000D_\n_x005F_x000D_', "text", 'say "a,b"\r\n_x000D_'),
    ("#N/A", "text", "#N/A"),
    ("007", "text", "007"),
    ("1.10", "text", "1.10"),
    ("12-", "text", "12-"),
    (number(3, FORMATS[10]), "bigint", "3"),
    (number(1.234), "numeric(18,3)", "1.234"),
]


@pytest.mark.parametrize("pipe", [False, True])
def test_every_kind_of_cell(daemon, pipe):
    names = [f"c{i}" for i in range(len(CELLS))]
    report = load(daemon, workbook([names, [cell for cell, *_ in CELLS]]), "--create", pipe=pipe)
    for name, (_, kind, _) in zip(names, CELLS, strict=True):
        assert f" {name} {kind}" in report
    assert rows(daemon) == [tuple(value for *_, value in CELLS)]
    assert "more than 15 digits" in report


def test_numbers_stored_as_text_fill_a_column_of_numbers(daemon):
    daemon.execute("CREATE TABLE t (v numeric(9,1))")
    load(daemon, workbook([["v"], ["1.234,5"]]))
    assert rows(daemon) == [("1234.5",)]


def test_the_epoch_of_1904(daemon):
    load(
        daemon, workbook([["day"], [number(0, 14)], [number(43834, 14)]], date1904=True), "--create"
    )
    assert rows(daemon) == [("1904-01-01",), ("2024-01-05",)]


def test_currencies_that_differ_stay_text(daemon):
    load(daemon, workbook([["v"], [number(1, FORMATS[10])], [number(2, FORMATS[11])]]), "--create")
    assert rows(daemon) == [("$1",), ("€2",)]


@pytest.mark.parametrize("total", ["<f>SUM(D4:D6)</f><v>6</v>", "<f>SUM(D4:D6)</f><v/>"])
def test_a_report_with_a_title_merged_labels_and_totals(daemon, total):
    lines = [
        [None, "Sales report"],
        [],
        [None, "region", "city", "amount"],
        [None, "North", "Oslo", 1],
        [None, None, "Umeå", 2],
        [None, "South", "Rome", 3],
        [None, "Total", None, Cell(f">{total}")],
    ]
    assert "row of totals" in load(daemon, workbook(lines, merged=["B4:B5", "B1:D1"]), "--create")
    assert sorted(rows(daemon)) == [
        ("North", "Oslo", "1"),
        ("North", "Umeå", "2"),
        ("South", "Rome", "3"),
    ]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (Cell(' t="e"><f>1/0</f><v>#DIV/0!</v>'), "--null '#DIV/0!'"),
        (Cell("><f>1+1</f><v></v>"), "no saved result"),
        (number(60, 14), "#####"),
    ],
)
def test_a_cell_without_a_value_is_named(daemon, cell, message):
    data = workbook([["id", "v"], [1, "two\nlines"], [], [2, cell]])
    with pytest.raises(CommandError, match=f'sheet "Data", row 4, column v: .*{message}'):
        load(daemon, data, "--create")


def test_error_cells_as_null(daemon):
    data = workbook([["id", "v"], [1, 5], [2, Cell(' t="e"><v>#N/A</v>')], [3]])
    assert "v bigint" in load(daemon, data, "--create", "--null", "#N/A")
    assert rows(daemon) == [("1", "5"), ("2", None), ("3", None)]


def test_choosing_a_sheet(daemon):
    sheets = {"Notes": [["Read me"]], "Jan": [["a", "b"], [1, 2]], "Feb": [["a", "b"], [3, 4]]}
    with pytest.raises(CommandError, match='--sheet: "Notes", "Jan", "Feb"'):
        load(daemon, workbook(sheets), "--create")
    with pytest.raises(CommandError, match='no sheet "Mar"'):
        load(daemon, workbook(sheets), "--create", "--sheet", "Mar")
    assert "only this sheet" in load(daemon, workbook(sheets, hidden=["Feb"]), "--create")
    load(daemon, workbook(sheets), "--sheet", "feb")
    load(daemon, workbook(sheets), "--sheet", "3")
    assert rows(daemon) == [("1", "2"), ("3", "4"), ("3", "4")]


def test_damage_and_limits(daemon):
    data = workbook([["a"], [12345]])
    size_at = data.rindex(b"xl/sheet0.xml") - 22
    for content, message in [
        (data[:-30], "cut short"),
        (data.replace(b"12345", b"12346"), "damaged workbook"),
        (data.replace(b"_rels/.rels", b"other/thing"), "not an Excel workbook"),
        (workbook([[Cell("><v")]]), "not XML"),
        (workbook([]), "is empty"),
        (data[:size_at] + struct.pack("<I", 2**31) + data[size_at + 4 :], "limit of 1024 MiB"),
    ]:
        with pytest.raises(CommandError, match=message):
            load(daemon, content, "--create")
