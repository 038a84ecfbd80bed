"""SQLAlchemy's own postgresql dialect reflects what it reflects of PostgreSQL."""

import pytest
import sqlalchemy as sa
from psycopg.conninfo import conninfo_to_dict

KINDS = sa.engine.ObjectKind.ANY
MULTIPLE = ["columns", "pk_constraint", "foreign_keys", "indexes", "unique_constraints"]
MULTIPLE += ["check_constraints", "table_comment"]
LISTS = ["table_names", "view_names", "materialized_view_names", "sequence_names", "enums"]
LISTS += ["domains", "foreign_table_names"]


def engine_of(dsn, driver):
    return sa.create_engine(f"postgresql+{driver}://", connect_args=conninfo_to_dict(dsn))


@pytest.fixture(scope="module", params=["psycopg", "psycopg2"])
def engines(catalog_twins, request):
    both = [engine_of(dsn, request.param) for dsn in catalog_twins.dsns]
    yield both
    for engine in both:
        engine.dispose()


@pytest.mark.parametrize("schema", [None, "Crm"])
def test_reflection_is_that_of_postgres(engines, schema):
    def reflect(engine):
        inspector = sa.inspect(engine)
        found = {name: getattr(inspector, f"get_{name}")(schema=schema) for name in LISTS}
        found["table_names"].sort()
        for name in MULTIPLE:
            tables = getattr(inspector, f"get_multi_{name}")(schema=schema, kind=KINDS)
            found |= {(name, table): repr(facts) for table, facts in tables.items()}
        return found

    ours, theirs = map(reflect, engines)
    assert len(theirs) > 20
    assert ours == theirs


def test_names_keep_their_spelling(engines):
    inspector = sa.inspect(engines[0])
    assert inspector.get_schema_names() == ["Crm", "information_schema", "public", "system"]
    assert inspector.has_table("Customer", "Crm")
    assert inspector.has_table("customer", "crm")
    assert not inspector.has_table("Customer")
    assert inspector.has_index("sale", "sale_by_land")
    assert inspector.has_type("Tier", "Crm")
    assert inspector.get_view_definition("regions", "Crm") == " SELECT region FROM placed;"


def test_a_parameter_of_each_reflected_type_finds_its_row(engines):
    def found(engine):
        table = sa.Table("every_type", sa.MetaData(), autoload_with=engine)
        with engine.connect() as connection:
            rows = connection.execute(table.select().order_by(table.c.id)).all()
            # json has no equality, and a NULL in an array of jsonb comes back as a JSON null.
            tests = [
                column == sa.literal(value, column.type).cast(column.type)
                for column, value in zip(table.c, rows[0], strict=True)
                if not repr(column.type).startswith(("JSON(", "ARRAY(JSON"))
            ]
            return rows, connection.scalars(sa.select(table.c.id).where(*tests)).all()

    ours, theirs = map(found, engines)
    assert ours == theirs
    assert ours[1] == [0]


def test_the_join_along_a_reflected_key_with_a_time_is_as_of(daemon):
    daemon.execute("""
        CREATE TABLE Product (ID integer PRIMARY KEY, Since date, Price integer)
          WITH (time_key = 'Since');
        CREATE TABLE Sale (Day date, Item integer, Units integer,
          FOREIGN KEY (Item, Day) REFERENCES Product (ID, Since));
        INSERT INTO Product VALUES (1, '2024-01-01', 5), (1, '2024-02-01', 7);
        INSERT INTO Sale VALUES ('2024-01-15', 1, 10), ('2024-02-15', 1, 100)""")
    engine = engine_of(daemon.dsn, "psycopg")
    tables = sa.MetaData()
    tables.reflect(engine)
    sale, product = tables.tables["Sale"], tables.tables["Product"]
    revenue = sa.select(sa.func.sum(sale.c.Units * product.c.Price))
    with engine.connect() as connection:
        for join in (sale.join(product), product.join(sale), sale.outerjoin(product)):
            assert connection.scalar(revenue.select_from(join)) == 750
    engine.dispose()
