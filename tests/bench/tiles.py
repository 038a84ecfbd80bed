"""The dashboard's tiles, with the filters that viewers choose and the changes to its tables."""

import random
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from bench.workload import WORKLOADS, read_queries

FOLDER = WORKLOADS / "dashboard"
SOURCES = ["ssb", "events"]
APPENDED_ROWS = 500

REGIONS = ["AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"]
NATIONS = [
    *("ALGERIA", "ETHIOPIA", "KENYA", "MOROCCO", "MOZAMBIQUE", "ARGENTINA", "BRAZIL", "CANADA"),
    *("PERU", "UNITED STATES", "CHINA", "INDIA", "INDONESIA", "JAPAN", "VIETNAM", "FRANCE"),
    *("GERMANY", "ROMANIA", "RUSSIA", "UNITED KINGDOM", "EGYPT", "IRAN", "IRAQ", "JORDAN"),
]
SEGMENTS = ["AUTOMOBILE", "BUILDING", "FURNITURE", "HOUSEHOLD", "MACHINERY"]
EVENT_TYPES = ["Login", "Browse", "Search", "AddtoCart", "Submit", "Logout"]
UNITS = ["Pound", "Packs", "Bottles"]
ZONES = ["America/New_York", "America/Los_Angeles", "Europe/Berlin", "Asia/Tokyo", "UTC"]


@dataclass(frozen=True)
class Tile:
    name: str
    source: str
    sql: str
    flat_sql: str


class Viewer:
    """Draws filters, and never the same ones twice for a tile."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._asked: set[str] = set()
        self._templates = []
        for source in SOURCES:
            flat = {query.name: query.sql for query in read_queries(FOLDER, f"{source}.flat")}
            self._templates += [
                Tile(query.name, source, query.sql, flat[query.name])
                for query in read_queries(FOLDER, source)
            ]

    def views(self, count: int) -> list[Tile]:
        """All tiles, that many times over."""
        return [self._fill(template) for _ in range(count) for template in self._templates]

    def _fill(self, template: Tile) -> Tile:
        while True:
            filters = self._filters()
            if (sql := template.sql.format_map(filters)) not in self._asked:
                self._asked.add(sql)
                flat_sql = template.flat_sql.format_map(filters)
                return Tile(template.name, template.source, sql, flat_sql)

    def _filters(self) -> dict[str, object]:
        """A period begins in the first half of the data, and ends in the second."""
        draw = self._random
        first_day = date(1992, 1, 1) + timedelta(draw.randrange(1200))
        last_day = date(1998, 8, 2) - timedelta(draw.randrange(1200))
        start = datetime(2022, 1, 1) + timedelta(seconds=draw.randrange(180 * 86400))
        end = datetime(2023, 1, 2) - timedelta(seconds=draw.randrange(180 * 86400))
        return {
            "first_day": first_day,
            "last_day": last_day,
            "first_year": first_day.year,
            "last_year": last_day.year,
            "region": draw.choice(REGIONS),
            "nations": ", ".join(f"'{nation}'" for nation in sorted(draw.sample(NATIONS, 4))),
            "segment": draw.choice(SEGMENTS),
            "maker": f"MFGR#{draw.randint(1, 5)}",
            "start": start,
            "end": end,
            "start_hour": start.replace(minute=0, second=0),
            "end_hour": end.replace(minute=0, second=0),
            "start_day": start.date(),
            "end_day": end.date(),
            "event_type": draw.choice(EVENT_TYPES),
            "event_type_id": draw.randint(1, len(EVENT_TYPES)),
            "unit": draw.choice(UNITS),
            "product_types": ", ".join(map(str, sorted(draw.sample(range(1, 21), 3)))),
            "zone": draw.choice(ZONES),
        }


def append(second: int) -> str:
    """New facts at the end of both tables, with keys that the smallest data has."""
    series = f"FROM generate_series(1, {APPENDED_ROWS}) n(i)"
    return f"""
        INSERT INTO lineorder SELECT 2000000000::bigint + {second * APPENDED_ROWS} + i, 1,
          1 + i * 7 % 1000, 1 + i * 11 % 1000, 1 + i * 13 % 1000, 19980802, '1-URGENT', 1 + i % 50,
          1000 * i, i % 11, 900 * i, 500 * i, i % 9, 19980901, 'AIR' {series};
        INSERT INTO Events SELECT TIMESTAMP '2023-01-01' + {second} * INTERVAL '1 second',
          (1000000 + i % 100)::text, 2 + i % 4, (100001 + i % 100 * 7)::text, 1 + i % 9 {series};
    """


def dimension_change(minute: int) -> str:
    """Changes columns that tiles read, in rows that facts use."""
    return f"""
        UPDATE customer SET c_mktsegment = CASE c_mktsegment
          WHEN 'BUILDING' THEN 'FURNITURE' ELSE 'BUILDING' END WHERE c_custkey = {1 + minute};
        UPDATE Product SET ProductTypeID = 1 + ProductTypeID % 20
          WHERE ProductID = '{100001 + minute * 7}';
    """
