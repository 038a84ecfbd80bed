"""A row policy through a dimension, against the same filter written out."""

import shutil
import statistics
from pathlib import Path

from bench import orrery
from bench.report import print_ratios
from bench.settings import RUNS, Settings
from harness.access import add_token

POLICY = "lineorder.lo_custkey.c_region = upper(current_user)"
FILTER = "lineorder.lo_custkey.c_region = 'ASIA'"
QUERIES = {
    "total": "SELECT sum(lo_revenue) FROM lineorder WHERE {}",
    "same dimension": """SELECT lo_custkey.c_nation, lo_orderdate.d_year, sum(lo_revenue)
        FROM lineorder WHERE {} GROUP BY 1, 2 ORDER BY 1, 2""",
    "joins": """SELECT d_year, p_category, sum(lo_revenue - lo_supplycost)
        FROM lineorder, dates, part
        WHERE {} AND lo_orderdate = d_datekey AND lo_partkey = p_partkey AND p_mfgr = 'MFGR#1'
        GROUP BY 1, 2 ORDER BY 1, 2""",
    "conditions that may fail": """SELECT lo_shipmode, count(*) FROM lineorder
        WHERE {} AND lo_partkey.p_brand1 LIKE '%22%' AND lo_revenue / lo_quantity > 1000
        GROUP BY 1 ORDER BY 1""",
}


def policy(settings: Settings, scratch: Path) -> None:
    folder, _ = orrery.loaded_folder(settings.dataset("ssb"), settings)
    shutil.copytree(folder / "data", scratch / "data")
    file = scratch / "tokens"
    tokens = add_token(file, "ops", "admin"), add_token(file, "asia", "limited")
    with orrery.start(scratch, settings, "--tokens", str(file)) as daemon:
        admin, limited = map(daemon.signed_in, tokens)
        admin.execute(
            "GRANT SELECT ON ALL TABLES IN SCHEMA public TO asia;"
            f"CREATE POLICY own ON lineorder USING ({POLICY})"
        )
        by_policy, by_filter = {}, {}
        for name, query in QUERIES.items():
            bare, filtered = query.format("true"), query.format(FILTER)
            if limited.query(bare) != admin.query(filtered):
                raise orrery.WrongAnswerError(f"{name}: the policy and the filter disagree")
            by_policy[name] = statistics.median(orrery.statement_times(limited, [bare] * RUNS))
            by_filter[name] = statistics.median(orrery.statement_times(admin, [filtered] * RUNS))
    print_ratios(("policy", "filter"), by_policy, by_filter)
