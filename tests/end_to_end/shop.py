"""A small shop that grows by one batch at a time, and whose contents tell which batches it has."""

from pathlib import Path

from harness.csv_text import Row
from harness.daemon import Daemon

SCHEMA = """
CREATE TABLE product (id text PRIMARY KEY, batch integer, price integer);
CREATE TABLE sale (id bigint PRIMARY KEY, batch integer, remark text) WITH (sort_key = 'id');
CREATE TABLE line (
  sale_id bigint REFERENCES sale, product_id text REFERENCES product, batch integer, units integer
) WITH (parent = 'sale');
CREATE TABLE visit (
  product_id text REFERENCES product, batch integer, visitor text
) WITH (sort_key = 'visitor')
"""
PRODUCTS, SALES, LINES, VISITS = 50, 2000, 6000, 5000

TOTALS = """
SELECT 'product', batch, count(*), sum(price) FROM product GROUP BY batch
UNION ALL
SELECT 'sale', batch, count(*), sum(length(remark)) FROM sale GROUP BY batch
UNION ALL
SELECT 'line', s.batch, count(*), sum(l.units * p.price)
FROM line l JOIN sale s ON l.sale_id = s.id JOIN product p ON l.product_id = p.id
WHERE l.batch = s.batch AND p.batch = s.batch GROUP BY s.batch
UNION ALL
SELECT 'visit', batch, count(*), sum(product_id.price) FROM visit GROUP BY batch
"""


def load_arguments(folder: Path, batch: int) -> list[str | Path]:
    """The arguments of `orrery` that commit one batch to all four tables at once."""

    def product(number: int) -> str:
        return f"p{batch}-{number % PRODUCTS}"

    def sale(number: int) -> int:
        # Batches interleave, so that compaction has to merge them.
        return number % SALES * 1000 + batch

    files = {
        "product": ["id,batch,price", *(f"{product(i)},{batch},{i}" for i in range(PRODUCTS))],
        "sale": ["id,batch,remark", *(f"{sale(i)},{batch},{_remark(i)}" for i in range(SALES))],
        "line": [
            "sale_id,product_id,batch,units",
            *(f"{sale(i * 7)},{product(i)},{batch},{i % 9}" for i in range(LINES)),
        ],
        "visit": [
            "product_id,batch,visitor",
            *(f"{product(i)},{batch},v{i * batch % 997}" for i in range(VISITS)),
        ],
    }
    arguments: list[str | Path] = []
    for table, lines in files.items():
        path = folder / f"{table}-{batch}.csv"
        path.write_text("\n".join(lines) + "\n")
        arguments += ["--and", table, path]
    return ["load", *arguments[1:], "--batch-id", f"batch-{batch}"]


def whole_batches(daemon: Daemon) -> set[int]:
    """Fails unless every batch is there entirely, and once, or not at all."""
    totals = daemon.query(TOTALS)
    batches = {int(str(row[1])) for row in totals}
    assert sorted(totals) == sorted(row for batch in batches for row in _totals(batch))
    return batches


def _remark(number: int) -> str:
    return f"remark {number**3}"


def _totals(batch: int) -> list[Row]:
    totals = [
        ("product", PRODUCTS, sum(range(PRODUCTS))),
        ("sale", SALES, sum(len(_remark(i)) for i in range(SALES))),
        ("line", LINES, sum(i % 9 * (i % PRODUCTS) for i in range(LINES))),
        ("visit", VISITS, sum(i % PRODUCTS for i in range(VISITS))),
    ]
    return [(table, str(batch), str(rows), str(total)) for table, rows, total in totals]
