"""The `orrery://` dialect."""

import os
import subprocess
import sys
from contextlib import suppress
from datetime import time

import pandas as pd
import pytest
import sqlalchemy as sa

from harness.access import Credentials
from interop.samples import EVERY_ROW, EVERY_TYPE, EVERY_VALUE, MILLION, MILLION_SUM, SHOP
from interop.tools import OLD_SQLALCHEMY_VERSION, old_sqlalchemy_folder


@pytest.fixture
def engine(daemon):
    daemon.execute(EVERY_TYPE + SHOP)
    engine = sa.create_engine(f"orrery://{daemon.address}")
    yield engine
    engine.dispose()


def reflect(engine, name):
    return sa.Table(name, sa.MetaData(), autoload_with=engine)


def test_every_type_is_reflected_copied_and_read(engine):
    table = reflect(engine, "EveryType")
    assert table.columns.keys() == EVERY_VALUE.column_names
    assert [column.name for column in table.columns if not column.nullable] == ["id"]
    assert [column.type.compile(engine.dialect) for column in table.columns] == [
        "INTEGER",
        "BOOLEAN",
        "SMALLINT",
        "BIGINT",
        "REAL",
        "DOUBLE PRECISION",
        "NUMERIC(12, 2)",
        "NUMERIC(38, 9)",
        "TEXT",
        "VARCHAR(5)",
        "DATE",
        "TIMESTAMP WITHOUT TIME ZONE",
        "TIMESTAMP WITH TIME ZONE",
    ]
    copy = table.to_metadata(sa.MetaData(), name="100% a copy")
    copy.create(engine)
    with engine.begin() as connection:
        connection.execute(copy.insert(), EVERY_VALUE.to_pylist())
        assert connection.execute(copy.select().order_by(copy.c.id)).all() == EVERY_ROW


def test_tables_views_and_keys(engine):
    inspector = sa.inspect(engine)
    assert "public" in inspector.get_schema_names()
    assert inspector.get_table_names() == ["EveryType", "Office", "Product", "Sales"]
    assert inspector.get_view_names() == ["Named"]
    assert "ProductID.Name" in inspector.get_view_definition("Named")
    assert inspector.has_table("sales")
    assert not inspector.has_table("Sal%")
    assert inspector.get_pk_constraint("Office")["constrained_columns"] == ["Country", "OfficeNo"]
    assert {
        key["referred_table"]: (key["constrained_columns"], key["referred_columns"])
        for key in inspector.get_foreign_keys("Sales")
    } == {
        "Office": (["Land", "OfficeNo"], ["Country", "OfficeNo"]),
        "Product": (["ProductID"], ["ProductID"]),
    }
    with pytest.raises(sa.exc.NoSuchTableError):
        reflect(engine, "Missing")


def test_a_join_follows_a_reflected_key(engine):
    metadata = sa.MetaData()
    metadata.reflect(engine, views=True)
    sales, product = metadata.tables["Sales"], metadata.tables["Product"]
    month = sa.func.date_trunc("month", sales.c.Time)
    query = (
        sa.select(product.c.Name, sa.extract("month", month), sa.func.sum(sales.c.Quantity))
        .join_from(sales, product)
        .where(product.c.Name.in_(["Tea", "Rice"]), product.c.Name.ilike("%E%"))
        .group_by(product.c.Name, month)
        .order_by(product.c.Name, month)
    )
    with engine.connect() as connection:
        assert connection.execute(query.limit(5).offset(1)).all() == [("Tea", 1, 5), ("Tea", 2, 1)]
        assert connection.execute(sales.select().where(sales.c.Land.in_([]))).all() == []


def test_a_star_is_declared_in_python(engine):
    metadata = sa.MetaData()
    sa.Table("Page", metadata, sa.Column("id", sa.Integer, primary_key=True))
    columns = [sa.Column("at", sa.DateTime), sa.Column("page", sa.ForeignKey("Page.id"))]
    sa.Table("Visit", metadata, *columns, orrery_sort_key="at")
    metadata.create_all(engine)
    with engine.connect() as connection:
        assert (
            connection.scalar(
                sa.text("SELECT sort_key FROM system.tables WHERE table_name = 'Visit'")
            )
            == "at"
        )
    metadata.drop_all(engine)
    assert not sa.inspect(engine).has_table("Page")


def test_pandas_writes_and_reads(engine):
    frame = pd.DataFrame({"name": ["a", None], "size": [1.5, None], "count": [1, 2]})
    frame.to_sql("frame", engine, index=False)
    pd.testing.assert_frame_equal(pd.read_sql_table("frame", engine), frame)


def test_to_sql_with_its_defaults(engine):
    frame = pd.DataFrame({"id": pd.array([2**53 + 1, None]), "at": [time(1, 2), None]})
    assert frame.to_sql("frame", engine) == 2
    assert frame.set_index("id", append=True).to_sql("frame", engine, if_exists="replace") == 2
    table = sa.Table("frame", sa.MetaData(), sa.Column("id"), sa.Column("at", sa.Time))
    with engine.connect() as connection:
        rows = connection.execute(table.select().order_by("id")).all()
    assert rows == [(2**53 + 1, time(1, 2)), (None, None)]
    indexes = sa.inspect(engine).get_indexes("frame")
    assert [index["name"] for index in indexes] == ["ix_frame_id", "ix_frame_level_0"]


def test_constraints_are_created_enforced_and_reflected(engine):
    table = sa.Table(
        "member",
        sa.MetaData(),
        sa.Column("email", sa.Text, unique=True),
        sa.Column("age", sa.Integer),
        sa.CheckConstraint("age >= 0", name="born"),
    )
    adults = table.c.age >= 18
    sa.Index("adult", sa.func.lower(table.c.email), unique=True, postgresql_where=adults)
    table.create(engine)
    with engine.connect() as connection:
        connection.execute(table.insert().values([("a", 30), ("A", 10)]))
        for row, name in ((("a", 1), "member_email_key"), (("b", -1), "born")):
            with pytest.raises(sa.exc.IntegrityError, match=name):
                connection.execute(table.insert().values([row]))

    inspector = sa.inspect(engine)
    assert inspector.get_check_constraints("member") == [{"name": "born", "sqltext": "age >= 0"}]
    assert inspector.get_unique_constraints("member") == [
        {"name": "member_email_key", "column_names": ["email"], "dialect_options": {}}
    ]
    (index,) = reflect(engine, "member").indexes
    ddl = str(sa.schema.CreateIndex(index).compile(engine))
    assert ddl == "CREATE UNIQUE INDEX adult ON member (lower(email)) WHERE age >= 18"


def test_returning(engine):
    table = sa.Table("tally", sa.MetaData(), sa.Column("n", sa.Integer))
    table.create(engine)
    with engine.connect() as connection:
        inserted = connection.execute(table.insert().returning(table.c.n), [{"n": 1}, {"n": 2}])
        assert inserted.all() == [(1,), (2,)]
        raised = table.update().where(table.c.n == 2).values(n=table.c.n + 5).returning(table)
        assert connection.execute(raised).all() == [(7,)]
        assert sorted(connection.scalars(table.delete().returning(table.c.n))) == [1, 7]


def test_to_sql_takes_more_than_parameters_can_hold(engine):
    frame = pd.DataFrame({"a b": ["x" * 1000] * 70_000, "n": 2})
    assert frame.to_sql("frame", engine) == 70_000
    with engine.connect() as connection:
        totals = connection.execute(sa.text('SELECT sum(n), sum(length("a b")) FROM frame'))
        assert totals.all() == [(140_000, 70_000_000)]


@pytest.mark.parametrize(
    ("sql_type", "value"),
    [
        ("integer", 2.7),
        ("integer", 2.5),
        ("integer", "2.0"),
        ("real", 2**24 + 1),
        ("numeric(18,2)", 12345678901234.56),
        ("timestamp", pd.Timestamp("2024-01-01 10:00+02:00")),
        ("timestamptz", "2024-01-01 10:00 UTC+2"),
    ],
)
def test_to_sql_is_an_insert_at_any_size(daemon, engine, sql_type, value):
    def outcome(table, count):
        daemon.execute(f"CREATE TABLE {table} (v {sql_type})")
        frame = pd.DataFrame({"v": [value] * count})
        with suppress(pd.errors.DatabaseError, sa.exc.DataError):
            frame.to_sql(table, engine, index=False, if_exists="append")
        return daemon.query(f"SELECT DISTINCT v FROM {table}")

    few = outcome("few", 2)
    assert bool(few) == (value != "2.0")
    assert outcome("many", 2000) == few


def test_a_large_insert_overwrites_no_key(engine):
    frame = pd.DataFrame({"ProductID": range(2000), "Name": "New"})
    with pytest.raises(Exception, match="already"):
        frame.to_sql("Product", engine, index=False, if_exists="append")
    assert sorted(pd.read_sql_table("Product", engine)["Name"]) == ["Rice", "Tea"]


def test_a_million_rows(engine):
    with engine.connect() as connection:
        assert sum(connection.scalars(sa.text(MILLION))) == MILLION_SUM


def test_errors_have_their_classes(engine):
    with engine.connect() as connection:
        with pytest.raises(sa.exc.ProgrammingError, match="Quantiti"):
            connection.execute(sa.text("SELECT Quantiti FROM Sales"))
        with pytest.raises(sa.exc.IntegrityError):
            connection.execute(sa.text("INSERT INTO Product VALUES (:id, 'Tea')"), {"id": 1})
    with pytest.raises(sa.exc.ArgumentError, match="sslmode"):
        sa.create_engine(engine.url.update_query_dict({"sslmode": "require"}))


def test_a_url_carries_a_token_and_an_authority(start_daemon, tmp_path):
    credentials = Credentials(tmp_path)
    daemon = start_daemon(*credentials.daemon_flags)
    engine = sa.create_engine(
        f"orrery://:{credentials.reader}@{daemon.address}?tls_ca={credentials.ca}"
    )
    with engine.connect() as connection:
        assert connection.scalar(sa.select(1)) == 1
    engine.dispose()


def test_the_version_that_superset_uses_reflects_and_queries(engine):
    program = f"""
import sqlalchemy as sa
engine = sa.create_engine("{engine.url}")
table = sa.Table("EveryType", sa.MetaData(), autoload_with=engine)
count = engine.scalar(sa.select(sa.func.count()).select_from(table))
print(sa.__version__, sa.inspect(engine).get_schema_names()[0], len(table.columns), count)
"""
    environment = {**os.environ, "PYTHONPATH": str(old_sqlalchemy_folder())}
    output = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    shape = [str(EVERY_VALUE.num_columns), str(EVERY_VALUE.num_rows)]
    assert output.split() == [OLD_SQLALCHEMY_VERSION, "public", *shape]
