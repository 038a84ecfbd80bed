"""CSV that tells NULL (an empty field) from empty text (""), which Python 3.11's csv cannot."""

import re
from collections.abc import Iterable

Row = tuple[str | None, ...]

_FIELD = re.compile(r'(?:"((?:[^"]+|"")*+)"|([^,\r\n]*))(,|\r?\n)')


def parse_csv(text: str) -> list[Row]:
    rows: list[Row] = []
    row: list[str | None] = []
    for field in _FIELD.finditer(text):
        quoted, bare, separator = field.groups()
        row.append((bare or None) if quoted is None else quoted.replace('""', '"'))
        if separator != ",":
            rows.append(tuple(row))
            row = []
    return rows


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    def field(value: object) -> str:
        return "" if value is None else '"' + str(value).replace('"', '""') + '"'

    return "".join(",".join(map(field, row)) + "\n" for row in rows)
