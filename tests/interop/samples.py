"""Tables that every client reads."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa

from harness.daemon import ROOT

EVERY_TYPE_COLUMNS = """(
  id integer NOT NULL, Flag boolean, small smallint, big bigint, single real,
  wide double precision, price numeric(12,2), huge numeric(38,9), note text, code varchar(5),
  day date, moment timestamp, instant timestamptz)"""

EVERY_TYPE = f"""
CREATE TABLE EveryType {EVERY_TYPE_COLUMNS} WITH (sort_key = 'id');
INSERT INTO EveryType VALUES
  (1, true, 32767, 9223372036854775807, 1.5, 0.1, 1234567890.12,
   99999999999999999999999999999.999999999, 'Grüße, 世界 🪐', 'ab''c', '2024-02-29',
   '2024-02-29 10:20:30.123456', '2024-02-29 10:20:30.5+02'),
  (2, false, -32768, -9223372036854775808, -0.25, -1e300, -0.01, -0.000000001, '', '',
   '1969-12-31', '1969-12-31 23:59:59', '1969-12-31 23:59:59+00');
INSERT INTO EveryType (id) VALUES (3);
"""

EVERY_VALUE = pa.table(
    {
        "id": pa.array([1, 2, 3], pa.int32()),
        "Flag": [True, False, None],
        "small": pa.array([32767, -32768, None], pa.int16()),
        "big": [2**63 - 1, -(2**63), None],
        "single": pa.array([1.5, -0.25, None], pa.float32()),
        "wide": [0.1, -1e300, None],
        "price": pa.array([Decimal("1234567890.12"), Decimal("-0.01"), None], pa.decimal128(12, 2)),
        "huge": pa.array(
            [Decimal("9" * 29 + "." + "9" * 9), Decimal("-1e-9"), None], pa.decimal128(38, 9)
        ),
        "note": ["Grüße, 世界 🪐", "", None],
        "code": ["ab'c", "", None],
        "day": [date(2024, 2, 29), date(1969, 12, 31), None],
        "moment": [
            datetime(2024, 2, 29, 10, 20, 30, 123456),
            datetime(1969, 12, 31, 23, 59, 59),
            None,
        ],
        "instant": [
            datetime(2024, 2, 29, 8, 20, 30, 500000, UTC),
            datetime(1969, 12, 31, 23, 59, 59, 0, UTC),
            None,
        ],
    }
)

EVERY_ROW = [tuple(row.values()) for row in EVERY_VALUE.to_pylist()]

SHOP = """
CREATE TABLE Office (Country text, OfficeNo integer, Region text, PRIMARY KEY (Country, OfficeNo));
CREATE TABLE Product (ProductID integer PRIMARY KEY, Name text);
CREATE TABLE Sales (
  Time timestamp, ProductID integer REFERENCES Product, Land text, OfficeNo integer,
  Quantity integer, FOREIGN KEY (Land, OfficeNo) REFERENCES Office) WITH (sort_key = 'Time');
CREATE VIEW Named AS SELECT ProductID.Name AS Name, Quantity FROM Sales;
INSERT INTO Product VALUES (1, 'Tea'), (2, 'Rice');
INSERT INTO Sales VALUES ('2024-01-01', 1, 'NO', 1, 5), ('2024-01-02', 2, 'NO', 1, 7),
  ('2024-02-01', 1, NULL, NULL, 1);
"""

MILLION = "SELECT i, 'row ' || i AS label FROM generate_series(1, 1000000) s(i)"
MILLION_SUM = 500_000_500_000
MILLION_LABEL_BYTES = 9_888_896


def load_sample_shop(daemon):
    """The tables of the manual's examples."""
    sample = ROOT / "deploy" / "sample"
    daemon.run("sql", "-f", sample / "schema.sql")
    for table in ("Category", "Product", "Store", "Sales"):
        daemon.run("load", table, sample / f"{table.lower()}.csv")
