import gzip
import json

import pytest

from harness.daemon import CommandError
from sources.loading import load, rows

LINES = (
    '{"id": 1, "price": 12345678901234567890.25, "code": "42", "at": "2022-06-01T10:20:00"}\n'
    "\n"
    '{"code":"\\u00e9\\n","id":2,"price":null,"ok":true,"tags":["a", {"b": 1}] }\n'
)
ROWS = [
    ("1", "12345678901234567890.25", "42", "2022-06-01 10:20:00", None, None),
    ("2", None, "é\n", None, "true", '["a", {"b": 1}]'),
]


@pytest.mark.parametrize("pipe", [False, True])
@pytest.mark.parametrize(
    "saved",
    [
        [LINES],
        ["\ufeff" + LINES.replace("\n", "\r\n").rstrip()],
        [gzip.compress(LINES.encode())],
        [LINES.encode("utf-16")],
        ["[" + LINES.replace("\n\n", ",").strip() + "]"],
        ["\n[\r\n" + LINES.replace("\n\n", " ,\r\n") + "]\n\n"],
    ],
)
def test_ways_of_saving(daemon, saved, pipe):
    report = load(daemon, *saved, "--create")
    assert "tags jsonb" in report
    assert rows(daemon) == ROWS
    daemon.execute("TRUNCATE t")
    load(daemon, *saved, pipe=pipe)
    assert rows(daemon) == ROWS


def test_strings_of_digits_stay_text(daemon):
    assert "code text" in load(daemon, '{"code": "42"}\n', "--create")


def test_a_member_of_the_last_line_is_a_column(daemon):
    text = "".join(json.dumps({"id": number}) + "\n" for number in range(200_000))
    load(daemon, text + '{"late": 1.5}\n', "--create", pipe=True)
    assert daemon.query("SELECT count(*), max(id), sum(late) FROM t") == [
        ("200001", "199999", "1.5")
    ]


def test_numbers_keep_their_point_beside_decimal_commas(daemon):
    daemon.execute("CREATE TABLE t (v numeric(8,3))")
    load(daemon, '{"v": 1.234}\n{"v": "2,5"}\n', "--decimal", "comma")
    assert rows(daemon) == [("1.234",), ("2.500",)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"id": "x"}', 'line 3, column id: .*"x"'),
        ('{"id": 1.5}', "line 3.*--round"),
        ('{"id": 1, "id": 2}', 'line 3: The object has "id" twice'),
        ('{"id": 1', "line 3: .*not one whole JSON object"),
        ("[1]", "line 3: .*not one whole JSON object"),
        ('{"id": 1} {"id": 2}', "line 3: Text follows"),
        ('{"id" 1}', "line 3: .*not valid JSON"),
        ('{"note": 1x}', "line 3: .*not valid JSON"),
        ('{"note": nul}', "line 3: .*not valid JSON"),
        ('{"note": "open}', "line 3: .*not valid JSON"),
        ('{"other": 1}', '"other", which table "t" lacks'),
    ],
)
def test_refusals(daemon, line, message):
    daemon.execute("CREATE TABLE t (id integer, note text)")
    with pytest.raises(CommandError, match=message):
        load(daemon, f'{{"id": 7, "note": "a"}}\n\n{line}\n')
    assert rows(daemon) == []


def test_a_document_is_refused_with_a_remedy(daemon):
    with pytest.raises(CommandError, match=r"line 1: .*jq -c"):
        load(daemon, json.dumps({"rows": [{"id": 1}]}, indent=2), "--create")


@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_longer_than_a_row_may_be(daemon, indent):
    note = '"},] \\' * 500
    objects = [{"id": number, "note": note} for number in range(5000)]
    load(daemon, json.dumps(objects, indent=indent), "--create")
    assert daemon.query("SELECT count(DISTINCT id), min(note), max(note) FROM t") == [
        ("5000", note, note)
    ]


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("", "line 4: The JSON array is never closed"),
        ('{"id": 2}', "line 3: The JSON array is never closed"),
        ('{"id": 2}]\n[{"id": 3}]', "line 4: Text follows the JSON array"),
        ("7]", "line 3: .*not one whole JSON object"),
        ('{"id": "x"}]', "line 3, column id"),
    ],
)
def test_faults_of_an_array(daemon, ending, message):
    daemon.execute("CREATE TABLE t (id integer)")
    with pytest.raises(CommandError, match=message):
        load(daemon, f'[\n{{"id": 1}},\n{ending}\n')
    assert rows(daemon) == []


def test_names_that_differ_only_in_case(daemon):
    report = load(daemon, '{"id": 1, "e": 2, "E": 3}\n{"ID": 4, "E": 5}\n', "--create")
    assert "is the column E_2" in report
    assert rows(daemon) == [("1", "2", "3"), ("4", None, "5")]


def test_a_wide_id_beside_an_exponent(daemon):
    load(daemon, '{"id":9007199254740993}\n{"id":1e3}\n', "--create")
    assert rows(daemon) == [("1000",), ("9007199254740993",)]


def test_a_file_named_as_json_lines_is_never_read_as_csv(daemon, tmp_path):
    (tmp_path / "t.jsonl").write_text('// exported on Monday\n{"id":1,"name":"a"}\n')
    with pytest.raises(CommandError, match=r"line 1: .*JSON"):
        daemon.run("load", "t", tmp_path / "t.jsonl", "--create")
