"""DuckDB's answers, worked out once for each query and kept beside the data."""

import hashlib
import pickle
from contextlib import closing

from bench.dataset import Dataset
from bench.duckdb_peer import DuckDb
from bench.workload import Query
from harness.answers import Rows

LIMIT_SECONDS = 3600


def right_answer(dataset: Dataset, query: Query, threads: int) -> Rows:
    sql = query.peer_forms[0]
    path = dataset.folder / "answers" / hashlib.sha256(sql.encode()).hexdigest()
    if not path.exists():
        with closing(DuckDb.open(dataset, threads)) as duckdb:
            answer = duckdb.run(sql, LIMIT_SECONDS)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(answer))
    rows: Rows = pickle.loads(path.read_bytes())
    return rows
