"""A random star that has every kind of table, and so needs every join method."""

from dataclasses import dataclass, field
from random import Random

from differential.dialect import either, only_orrery, only_postgres
from differential.values import COLUMN_TYPES, Kind, random_keys, random_value

Key = tuple[object, ...]

# Orrery computes in 64 bits whatever a column's width.
WIDENED = {"smallint": "bigint", "integer": "bigint", "real": "double precision"}


@dataclass
class Column:
    name: str
    type: str
    samples: list[object]
    """The values that its rows draw from."""
    null_share: float = 0
    comparable: bool = True
    """False once it holds the time of a commit, which differs between the engines."""

    @property
    def kind(self) -> Kind:
        return COLUMN_TYPES[self.type]

    @property
    def definition(self) -> str:
        return f"{self.name} {either(self.type, WIDENED.get(self.type, self.type))}"


@dataclass
class Link:
    """Columns that hold another table's key."""

    columns: list[Column]
    target: "Table"
    time: Column | None
    declared: bool


@dataclass(eq=False)
class Table:
    name: str
    rows_per_load: int
    columns: list[Column] = field(default_factory=list)
    key: list[Column] = field(default_factory=list)
    possible_keys: list[Key] = field(default_factory=list)
    """Only some of them have a row at any moment."""
    attributes: list[Column] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    sort_key: list[Column] = field(default_factory=list)
    time_key: Column | None = None
    parent: Link | None = None

    @property
    def stored_name(self) -> str:
        """PostgreSQL keeps every version and row of a snapshot in a table, behind views."""
        return either(self.name, f"{self.name}_versions") if self.time_key else self.name

    @property
    def stored_key(self) -> list[Column]:
        return [*self.key, self.time_key] if self.time_key else self.key

    @property
    def definition(self) -> str:
        items = [column.definition for column in self.columns]
        if self.key:
            items.append(f"PRIMARY KEY ({either(names(self.key), names(self.stored_key))})")
        constraints = "".join(self._constraint(link) for link in self.links if link.declared)
        sql = f"CREATE TABLE {self.stored_name} ({', '.join(items)}{constraints})"
        return sql + only_orrery(self._options()) + only_postgres(self._versions())

    def _constraint(self, link: Link) -> str:
        if link.time:
            columns, key = names([*link.columns, link.time]), names(link.target.stored_key)
        else:
            columns, key = names(link.columns), names(link.target.key)
        sql = f", FOREIGN KEY ({columns}) REFERENCES {link.target.name} ({key})"
        if link is self.parent:
            return sql + only_postgres(" ON DELETE CASCADE")
        return only_orrery(sql)

    def _options(self) -> str:
        if self.parent:
            return f" WITH (parent = '{self.parent.target.name}')"
        if self.time_key:
            return f" WITH (time_key = '{self.time_key.name}')"
        return f" WITH (sort_key = '{names(self.sort_key)}')" if self.sort_key else ""

    def _versions(self) -> str:
        if not self.time_key:
            return ""
        return f"; ALTER TABLE {self.name}_versions ADD COLUMN from_snapshot boolean; {self.views}"

    @property
    def views(self) -> str:
        assert self.time_key
        name, time = self.name, self.time_key.name
        values = f"ROW({names([c for c in self.columns if c is not self.time_key])})::text"
        by_time = f"OVER (PARTITION BY {names(self.key)} ORDER BY {time})"
        return f"""
            CREATE VIEW {name}_history AS SELECT {names(self.columns)}, {time} AS valid_from,
              lead({time}, 1, 'infinity') {by_time} AS valid_to
              FROM (SELECT *, {values} = lag({values}) {by_time} AS repeats FROM {name}_versions) v
              WHERE (from_snapshot AND repeats) IS NOT TRUE;
            CREATE VIEW {name} AS
              SELECT {names(self.columns)} FROM {name}_history WHERE valid_to = 'infinity';
            CREATE VIEW {name}_current AS SELECT * FROM {name}"""


def names(columns: list[Column], alias: str = "") -> str:
    return ", ".join(f"{alias}.{column.name}" if alias else column.name for column in columns)


def random_column(random: Random, name: str, sql_type: str) -> Column:
    count = random.choice([1, 2, 5, 5, 30, 30, 2000])
    samples = [random_value(random, COLUMN_TYPES[sql_type]) for _ in range(count)]
    return Column(name, sql_type, samples, random.choice([0, 0, 0.1, 0.1, 0.3, 0.95]))


def random_star(random: Random, fact_rows: int) -> list[Table]:
    """Each table comes after those that it references."""
    builder = _Builder(random)
    few = 4 + int(fact_rows**0.5)

    region = builder.table("region", few // 2, key_columns=1)
    builder.link(region, "within", region)
    shop = builder.table("shop", few, key_columns=random.choice([1, 1, 2]))
    builder.link(shop, "region", region)

    item = builder.table("item", few, key_columns=1)
    item.time_key = builder.time(item, "since")
    item.time_key.null_share = 0
    builder.link(item, "region", region)

    part = builder.table("part", 2 * few, key_columns=random.choice([1, 1, 2]))
    part.sort_key = part.key
    builder.link(part, "region", region)

    sale = builder.table("sale", fact_rows // 2, key_columns=random.choice([1, 1, 1, 2]))
    sale.sort_key = sale.key
    builder.link(sale, "shop", shop)

    line = builder.table("line", fact_rows)
    line.parent = builder.link(line, "sale", sale)
    builder.link(line, "part", part)
    builder.link(line, "item", item, time=builder.time(line, "moment"))
    note = builder.table("note", fact_rows // 8)
    note.parent = builder.link(note, "sale", sale)

    refund = builder.table("refund", fact_rows // 3)
    refund.sort_key = builder.link(refund, "sale", sale).columns
    builder.link(refund, "part", part)

    event = builder.table("event", fact_rows)
    moment = builder.time(event, "moment")
    builder.link(event, "item", item, time=moment)
    for name, target in (("shop", shop), ("other_shop", shop), ("part", part), ("sale", sale)):
        builder.link(event, name, target)
    builder.link(event, "region", region).declared = False
    event.sort_key = random.choice([[], [moment], [moment], random.sample(event.columns, 2)])
    return [region, shop, item, part, sale, line, note, refund, event]


class _Builder:
    def __init__(self, random: Random) -> None:
        self.random = random

    def table(self, name: str, rows: int, key_columns: int = 0) -> Table:
        random = self.random
        table = Table(name, max(rows, 2))
        key_types = ["integer", "integer", "bigint", "text", "text", "date", "numeric(12,2)"]
        for key_name in ["id", "id2"][:key_columns]:
            sql_type = random.choice(key_types)
            count = 2 if table.key else table.rows_per_load * 3 // 2
            samples = random_keys(random, COLUMN_TYPES[sql_type], count)
            table.key.append(Column(key_name, sql_type, samples))
            starts = table.possible_keys or [()]
            table.possible_keys = [(*start, value) for start in starts for value in samples]
        types = ["integer", "text", *random.sample(list(COLUMN_TYPES), 3)]
        for number, sql_type in enumerate(types):
            table.attributes.append(random_column(random, f"{name[0]}{number}", sql_type))
        table.columns = [*table.key, *table.attributes]
        return table

    def time(self, table: Table, name: str) -> Column:
        sql_type = self.random.choice(["timestamp", "timestamp", "date"])
        samples = [random_value(self.random, COLUMN_TYPES[sql_type]) for _ in range(200)]
        table.columns.append(Column(name, sql_type, samples, self.random.choice([0, 0.05])))
        return table.columns[-1]

    def link(self, table: Table, name: str, target: Table, time: Column | None = None) -> Link:
        null_share = self.random.choice([0, 0.1])
        columns = [
            Column(f"{name}_{key.name}", key.type, key.samples, null_share) for key in target.key
        ]
        table.columns += columns
        table.links.append(Link(columns, target, time, declared=True))
        return table.links[-1]
