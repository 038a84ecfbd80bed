"""A small shop in a source database, and seeded changes of its rows and definitions."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import count
from random import Random

from databases.servers import MariaDb, Postgres

FIRST_DAY = date(2024, 1, 1)
TEXTS = ["007", "12", "", " x ", "it's", "a\tb\\N\nc", "é語😀"]

# For each type that the changes use: what MariaDB calls it, and the types that it may become.
TYPES = {
    "smallint": ("smallint", ["integer", "bigint"]),
    "integer": ("integer", ["bigint", "text", "numeric(16,4)", "double precision"]),
    "bigint": ("bigint", ["text"]),
    "numeric(8,2)": ("decimal(8,2)", ["numeric(16,4)", "integer", "text"]),
    "numeric(16,4)": ("decimal(16,4)", ["text"]),
    "real": ("float", ["double precision"]),
    "double precision": ("double", []),
    "varchar(9)": ("varchar(9)", ["text"]),
    "text": ("longtext", []),
    "date": ("date", ["timestamp"]),
    "timestamp": ("datetime(6)", ["timestamptz", "date"]),
    "timestamptz": ("timestamp(6) NULL", ["timestamp"]),
    "mood": ("enum", ["text"]),
}

CASCADE = "ON DELETE CASCADE ON UPDATE CASCADE"


@dataclass
class Table:
    name: str
    # The columns that no change of definition touches. The first is an integer.
    fixed: dict[str, str]
    constraints: list[str] = field(default_factory=list)
    free: dict[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, str]:
        return self.fixed | self.free

    @property
    def key(self) -> str:
        return next(iter(self.fixed))


Change = Callable[[Table], list[str]]


class RandomShop:
    def __init__(self, source: Postgres | MariaDb, seed: int) -> None:
        self.source = source
        self.is_postgres = isinstance(source, Postgres)
        self.random = Random(seed)
        self.day = FIRST_DAY
        self.log: list[str] = []
        self.labels = ["sad", "glad"]
        self.numbers = count(1)
        # A wide step spreads the keys over many ranges.
        self.step = self.random.choice([2, 2, 1000, 100_000])
        self.is_partitioned = self.is_postgres and self.random.random() < 0.5
        self.skipped_ids: list[int] = []
        product = f"FOREIGN KEY (product) REFERENCES product (id) {CASCADE}"
        sale = f"FOREIGN KEY (sale) REFERENCES sale (id) {CASCADE}"
        times = {"sold": "timestamp", "updated": "timestamp"}
        self.tables = [
            Table("product", {"id": "integer", "price": "numeric(8,2)"}, ["PRIMARY KEY (id)"]),
            Table(
                "sale",
                {"id": "integer", "product": "integer", **times},
                ["PRIMARY KEY (id)", product],
            ),
            Table(
                "line", {"sale": "integer", "part": "integer"}, ["PRIMARY KEY (sale, part)", sale]
            ),
            Table("visit", {"id": "integer", "updated": "timestamp"}, ["UNIQUE (id)"]),
            Table("note", {"id": "integer"}),
        ]
        self.core = list(self.tables)
        if self.is_postgres:
            self.run(["CREATE TYPE mood AS ENUM ('sad', 'glad')"])
        self.run([sql for table in self.tables for sql in self.create(table)])
        self.run([sql for table in self.tables for _ in range(3) for sql in self.insert(table)])

    def change(self, definitions: int, rows: int) -> None:
        """Makes so many changes of each kind, on the next day."""
        self.day += timedelta(days=1)
        of_rows = [self.insert] * 6 + [self.update] * 5 + [self.delete] * 3
        of_rows += [self.change_key, self.truncate]
        of_definitions: list[Change] = [self.add_column, self.retype_column] * 3
        of_definitions += [self.rename_column] * 2
        of_definitions += [self.drop_column, self.replace_column, self.swap_columns]
        of_definitions += [self.add_table, self.rename_table, self.add_label, self.change_keys]
        of_definitions += [self.drop_table, self.widen_key, self.reattach_partition]
        changes: list[Change] = [
            *self.random.choices(of_rows, k=rows),
            *self.random.choices(of_definitions, k=definitions),
        ]
        self.random.shuffle(changes)
        self.run([sql for change in changes for sql in change(self.random.choice(self.tables))])

    def run(self, statements: list[str]) -> None:
        self.log += statements
        if isinstance(self.source, Postgres):
            with self.source.connect() as connection:
                for sql in statements:
                    connection.execute(sql)
        else:
            self.source.execute(";\n".join(statements))

    def declared(self, kind: str) -> str:
        if self.is_postgres:
            return kind
        return f"enum{tuple(self.labels)}" if kind == "mood" else TYPES[kind][0]

    def literal(self, kind: str) -> str:
        random = self.random
        if kind in ("smallint", "integer", "bigint"):
            return str(random.randrange(-99, 2 ** {"smallint": 14, "integer": 20}.get(kind, 62)))
        if kind in ("numeric(8,2)", "real"):
            return str(random.randrange(-999, 9999) / 4)
        if kind in ("numeric(16,4)", "double precision"):
            return str(random.randrange(10**12) / 10**4)
        if kind == "mood":
            return f"'{random.choice(self.labels)}'"
        if kind == "date":
            return f"'{self.day}'"
        if kind.startswith("timestamp"):
            return f"'{self.day} {random.randrange(1, 23)}:30:00.{random.randrange(99)}'"
        # PostgreSQL stores so long a value outside its row.
        is_long = kind == "text" and random.random() < 0.1
        text = random.randbytes(2500).hex() if is_long else random.choice(TEXTS)
        return "'" + text.replace("'", "''") + "'"

    def value(self, kind: str) -> str:
        return "NULL" if self.random.random() < 0.15 else self.literal(kind)

    def new_id(self) -> int:
        """Sometimes one that was drawn long ago, as by a transaction that commits late."""
        if self.skipped_ids and self.random.random() < 0.15:
            return self.skipped_ids.pop(self.random.randrange(len(self.skipped_ids)))
        number = next(self.numbers) * self.step
        self.skipped_ids.append(number - 1)
        return number

    def some_rows(self, table: Table) -> str:
        divisor = self.random.choice([3, 7, 13])
        return f"{table.key} % {divisor} = {self.random.randrange(divisor)}"

    def create(self, table: Table) -> list[str]:
        for _ in range(3):
            table.free[f"c{next(self.numbers)}"] = self.random.choice(list(TYPES))
        parts = [
            f"{name} {self.declared(kind)}{' NOT NULL' if name in ('id', 'sold') else ''}"
            for name, kind in table.columns.items()
        ]
        create = f"CREATE TABLE {table.name} ({', '.join(parts + table.constraints)})"
        if not self.is_postgres:
            return [create + (" ENGINE Aria" if not table.constraints else "")]
        names, statements = [table.name], [create]
        if table.name == "visit" and self.is_partitioned:
            statements = [create + " PARTITION BY HASH (id)"]
            for part in range(2):
                names.append(f"visit_{part}")
                statements.append(
                    f"CREATE TABLE visit_{part} PARTITION OF visit"
                    f" FOR VALUES WITH (MODULUS 2, REMAINDER {part})"
                )
        if table.name not in ("product", "sale", "line"):
            statements += [f"ALTER TABLE {name} REPLICA IDENTITY FULL" for name in names]
        return statements

    def insert(self, table: Table) -> list[str]:
        into = f"INSERT INTO {table.name} ({', '.join(table.columns)})"

        def row(fixed: dict[str, str]) -> str:
            return ", ".join(
                fixed.get(name) or (self.value if name != "sold" else self.literal)(kind)
                for name, kind in table.columns.items()
            )

        if table.name == "line":
            values = row({"sale": "id", "part": str(next(self.numbers))})
            return [f"{into} SELECT {values} FROM sale WHERE {self.some_rows(self.core[1])}"]
        rows = []
        for _ in range(self.random.randint(1, 6)):
            order = f"id % {self.random.randint(2, 30)}, id"
            product = f"(SELECT id FROM product ORDER BY {order} LIMIT 1)"
            rows.append(f"({row({'id': str(self.new_id()), 'product': product})})")
        twins = rows[:1] if not table.constraints else []
        return [f"{into} VALUES {', '.join(rows + twins)}"]

    def update(self, table: Table) -> list[str]:
        columns = table.free | {n: k for n, k in table.fixed.items() if n == "price"}
        name = self.random.choice(list(columns))
        changes = [f"{name} = {self.value(columns[name])}"]
        if "updated" in table.fixed and self.random.random() < 0.7:
            changes.append(f"updated = {self.literal('timestamp')}")
        return [f"UPDATE {table.name} SET {', '.join(changes)} WHERE {self.some_rows(table)}"]

    def delete(self, table: Table) -> list[str]:
        return [f"DELETE FROM {table.name} WHERE {self.some_rows(table)}"]

    def change_key(self, table: Table) -> list[str]:
        if table.name == "line":
            return self.update(table)
        oldest = f"SELECT id FROM (SELECT min(id) AS id FROM {table.name}) AS oldest"
        return [f"UPDATE {table.name} SET id = {self.new_id()} WHERE id = ({oldest})"]

    def truncate(self, table: Table) -> list[str]:
        if table.name in ("product", "sale"):
            return self.delete(table)
        return [f"TRUNCATE {table.name}", *self.insert(table)]

    def add_column(self, table: Table, name: str = "") -> list[str]:
        name = name or f"c{next(self.numbers)}"
        kind = table.free[name] = self.random.choice(list(TYPES))
        default = f" DEFAULT {self.value(kind)}" if self.random.random() < 0.6 else ""
        return [f"ALTER TABLE {table.name} ADD {name} {self.declared(kind)}{default}"]

    def drop_column(self, table: Table, name: str = "") -> list[str]:
        if not name and len(table.free) < 3:
            return []
        name = name or self.random.choice(list(table.free))
        del table.free[name]
        return [f"ALTER TABLE {table.name} DROP {name}"]

    def replace_column(self, table: Table) -> list[str]:
        name = self.random.choice(list(table.free))
        return self.drop_column(table, name) + self.add_column(table, name)

    def rename_column(self, table: Table, old: str = "", new: str = "") -> list[str]:
        old, new = old or self.random.choice(list(table.free)), new or f"c{next(self.numbers)}"
        table.free[new] = table.free.pop(old)
        return [f"ALTER TABLE {table.name} RENAME COLUMN {old} TO {new}"]

    def swap_columns(self, table: Table) -> list[str]:
        left, right = self.random.sample(list(table.free), 2)
        steps = [(left, "spare"), (right, left), ("spare", right)]
        return [sql for old, new in steps for sql in self.rename_column(table, old, new)]

    def retype_column(self, table: Table) -> list[str]:
        name = self.random.choice(list(table.free))
        if not (choices := TYPES[table.free[name]][1]):
            return []
        kind = table.free[name] = self.random.choice(choices)
        alter = f"ALTER TABLE {table.name}"
        if not self.is_postgres:
            return [f"{alter} MODIFY {name} {self.declared(kind)}"]
        # In another zone, the times that result are not those of a cast in Orrery.
        change = f"{alter} ALTER {name} DROP DEFAULT, ALTER {name} TYPE {kind} USING {name}::{kind}"
        return ["SET timezone = 'Asia/Tokyo'", change, "RESET timezone"]

    def add_table(self, _: Table) -> list[str]:
        table = Table(f"t{next(self.numbers)}", {"id": "integer"}, ["PRIMARY KEY (id)"])
        self.tables.append(table)
        return self.create(table) + self.insert(table)

    def rename_table(self, table: Table) -> list[str]:
        if table.name in ("product", "sale", "line", "visit"):
            table = self.tables[-1]
        old, table.name = table.name, f"t{next(self.numbers)}"
        return [f"ALTER TABLE {old} RENAME TO {table.name}"]

    def add_label(self, _: Table) -> list[str]:
        place, label = self.random.choice(self.labels), f"l{next(self.numbers)}"
        self.labels.insert(self.labels.index(place), label)
        if self.is_postgres:
            return [f"ALTER TYPE mood ADD VALUE '{label}' BEFORE '{place}'"]
        return [
            f"ALTER TABLE {table.name} MODIFY {name} {self.declared(kind)}"
            for table in self.tables
            for name, kind in table.free.items()
            if kind == "mood"
        ]

    def drop_table(self, _: Table) -> list[str]:
        return [f"DROP TABLE {self.tables.pop().name}"] if self.tables != self.core else []

    def widen_key(self, table: Table) -> list[str]:
        if table.name == "visit" and self.is_partitioned:
            return []
        if self.is_postgres:
            return [f"ALTER TABLE {table.name} ALTER {table.key} TYPE bigint"]
        # MariaDB refuses for either end of a foreign key.
        is_tied = table in self.core[:3]
        return [] if is_tied else [f"ALTER TABLE {table.name} MODIFY id bigint NOT NULL"]

    def reattach_partition(self, _: Table) -> list[str]:
        if not self.is_partitioned:
            return []
        return [
            "ALTER TABLE visit DETACH PARTITION visit_0",
            f"DELETE FROM visit_0 WHERE {self.some_rows(self.core[3])}",
            "ALTER TABLE visit ATTACH PARTITION visit_0 FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
        ]

    def change_keys(self, _: Table) -> list[str]:
        visit = self.core[3]
        if "PRIMARY KEY (id)" not in visit.constraints:
            visit.constraints.append("PRIMARY KEY (id)")
            return ["ALTER TABLE visit ADD PRIMARY KEY (id)"]
        visit.constraints.pop()
        key = "CONSTRAINT visit_pkey" if self.is_postgres else "PRIMARY KEY"
        return [f"ALTER TABLE visit DROP {key}"]
