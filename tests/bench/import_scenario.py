"""The first copy of a PostgreSQL database, against the time that COPY TO alone takes."""

import subprocess
import time
from pathlib import Path
from urllib.parse import urlencode

from bench import orrery
from bench.report import megabytes, print_table
from bench.settings import Settings
from harness.csv_text import parse_csv
from harness.memory import PeakMemory
from harness.postgres import postgres_server

REPEATS = 3
TABLES = ["product", "customer", "sale"]
SHOP = """
CREATE UNLOGGED TABLE product AS
  SELECT n AS id, 'Product ' || n AS name, 'Brand ' || n % 100 AS brand
  FROM generate_series(1, 10000) n;
CREATE UNLOGGED TABLE customer AS
  SELECT n AS id, md5(n::text) AS name, chr(65 + n % 26)::char(2) AS country
  FROM generate_series(1, {customers}) n;
CREATE UNLOGGED TABLE sale AS
  SELECT n::bigint AS id, timestamptz '2020-01-01' + n * interval '1.5 s' AS sold,
         1 + floor(random() * 10000)::integer AS product,
         1 + floor(random() * {customers})::integer AS customer,
         1 + n % 9 AS quantity, (random() * 500)::numeric(10,2) AS price,
         (ARRAY['web', 'store', 'phone'])[1 + n % 3] AS channel, n % 20 = 0 AS returned
  FROM generate_series(1, {rows}) n;
ALTER TABLE product ADD PRIMARY KEY (id);
ALTER TABLE customer ADD PRIMARY KEY (id);
ALTER TABLE sale ADD PRIMARY KEY (id), ADD FOREIGN KEY (product) REFERENCES product NOT VALID,
  ADD FOREIGN KEY (customer) REFERENCES customer NOT VALID;
VACUUM FREEZE ANALYZE;
"""
CHECK = """SELECT country, count(*), sum(quantity * price), max(sold), min(brand) FROM sale
    JOIN customer ON customer = customer.id JOIN product ON product = product.id
    GROUP BY 1 ORDER BY 1"""


def _psql(server: str, script: str, output: int = subprocess.PIPE) -> str:
    command = ["psql", server, "--no-psqlrc", "--quiet", "--csv", "--set=ON_ERROR_STOP=1"]
    return subprocess.run(command, input=script, stdout=output, check=True, text=True).stdout


def first_copy(settings: Settings, scratch: Path) -> None:
    with postgres_server() as server:
        _psql(server, SHOP.format(rows=settings.rows, customers=max(settings.rows // 50, 1)))
        url = "postgresql://?" + urlencode(dict(part.split("=") for part in server.split()))
        expected = parse_csv(_psql(server, CHECK))[1:]
        times: dict[str, list[float]] = {}
        peaks: dict[str, int] = {}
        for repeat in range(REPEATS):
            began = time.perf_counter()
            copies = "".join(f"COPY {table} TO STDOUT;" for table in TABLES)
            _psql(server, copies, subprocess.DEVNULL)
            times.setdefault("COPY TO alone", []).append(time.perf_counter() - began)
            for number, flags in enumerate([[], ["--watermark", "sale.id"]]):
                with orrery.start(scratch / f"{repeat}-{number}", settings) as daemon:
                    for run in ("first", "next"):
                        name = " ".join([run, "import", *flags[:1]])
                        with PeakMemory(daemon.process.pid) as peak:
                            began = time.perf_counter()
                            daemon.run("import", url, *flags)
                            times.setdefault(name, []).append(time.perf_counter() - began)
                        peaks[name] = peak.bytes
                    if daemon.query(CHECK) != expected:
                        raise orrery.WrongAnswerError("The copy differs from PostgreSQL.")
    best = {name: min(seconds) for name, seconds in times.items()}
    print_table(
        [f"{settings.rows:,} sales", "seconds", "rows/s", "against COPY TO", "peak"],
        [
            [
                name,
                f"{seconds:.2f}",
                f"{settings.rows / seconds:,.0f}",
                f"{seconds / best['COPY TO alone']:.2f}x",
                megabytes(peaks[name]) if name in peaks else "",
            ]
            for name, seconds in best.items()
        ],
    )
