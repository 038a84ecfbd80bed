"""Reads a folder of workloads/: its tables and its named queries."""

import re
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).parent / "workloads"
STARS = ["events", "changing", "orders", "customer", "ssb"]
ALL_WORKLOADS = [*STARS, "tpch", "tpcds", "weblog"]
BORROWED_TABLES = {"behaviour": "events"}


@dataclass(frozen=True)
class Table:
    name: str
    column_types: dict[str, str]
    """As DuckDB spells them."""
    order: list[str]
    """The columns that Orrery sorts the table by, or else its primary key."""


@dataclass(frozen=True)
class Query:
    name: str
    sql: str
    peer_forms: list[str]
    """Spellings for the peers, of which the fastest counts."""


@dataclass(frozen=True)
class Workload:
    name: str

    @property
    def data_name(self) -> str:
        """The workload whose tables this one asks about: as a rule, itself."""
        return BORROWED_TABLES.get(self.name, self.name)

    @property
    def folder(self) -> Path:
        """Holds the schema, and what generates the rows."""
        return WORKLOADS / self.data_name

    @property
    def schema(self) -> str:
        return (self.folder / "schema.sql").read_text()

    @property
    def tables(self) -> list[Table]:
        pattern = r"CREATE TABLE (\w+) \((.*?)\)(?: WITH \((.*?)\))?;"
        return [
            Table(name, _column_types(body), _order(body, options))
            for name, body, options in re.findall(pattern, self.schema, re.DOTALL)
        ]

    def queries(self, stem: str = "queries") -> list[Query]:
        return read_queries(WORKLOADS / self.name, stem)


def read_queries(folder: Path, stem: str) -> list[Query]:
    """The queries of `stem`.sql, with their respellings from `stem`.peer.sql."""
    respelled = _named_statements(folder / f"{stem}.peer.sql")
    return [
        Query(name, forms[0], respelled.get(name, forms))
        for name, forms in _named_statements(folder / f"{stem}.sql").items()
    ]


def _column_types(body: str) -> dict[str, str]:
    items = re.split(r",(?![^(]*\))", body)
    words = [item.split() for item in items]
    return {item[0]: item[1].replace("jsonb", "json") for item in words if item[1] != "KEY"}


def _order(body: str, options: str) -> list[str]:
    option = dict(re.findall(r"(\w+) = '(.*?)'", options))
    if "parent" in option:
        return re.findall(rf"(\w+) \w+ REFERENCES {option['parent']}\b", body)
    if "sort_key" in option:
        return str(option["sort_key"]).split(", ")
    keys = re.findall(r"PRIMARY KEY \((.*?)\)", body) or re.findall(r"(\w+) \w+ PRIMARY KEY", body)
    order = str(keys[0]).split(", ") if keys else []
    return [*order, option["time_key"]] if "time_key" in option else order


def _named_statements(path: Path) -> dict[str, list[str]]:
    statements: dict[str, list[str]] = {}
    if path.exists():
        for name, sql in re.findall(r"^-- name: (\S+)\n(.*?);$", path.read_text(), re.M | re.S):
            statements.setdefault(name, []).append(sql)
    return statements
