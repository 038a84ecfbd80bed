"""One seed's trial: a star, then rounds of changes and queries."""

from collections.abc import Iterator
from itertools import islice
from random import Random

from differential.changes import Changes
from differential.pair import Pair, Query
from differential.queries import contents, random_query
from differential.star import Table, random_star

ROUNDS = 3
CHANGES_PER_ROUND = 12
# Every fourth star fills whole vectors and blocks, which take other paths than a few rows do.
LARGE_EVERY = 4
LARGE_ROWS = 5000


def run_trial(pair: Pair, seed: int, queries_per_round: int) -> list[Query]:
    """Leaves what it finds in `pair.mismatches`, and returns the queries that it made."""
    random = Random(seed)
    large = seed % LARGE_EVERY == 0
    star = random_star(random, LARGE_ROWS if large else random.choice([8, 30, 120]))
    block_sizes = [100, 1024, 3000] if large else [1, 2, 3, 8, 64]

    def restart() -> None:
        pair.restart("--block-rows", str(random.choice(block_sizes)))

    restart()
    changes = load_star(random, pair, star)

    made: list[Query] = []
    for number in range(ROUNDS):
        for _ in range(CHANGES_PER_ROUND if number else 0):
            changes.any_change(random.choice(star))
        if random.random() < 0.3:
            restart()
        earlier = len(pair.mismatches)
        pair.compare([contents(table) for table in star])
        if len(pair.mismatches) > earlier:
            break
        # A generator of its own, so that the number of queries does not change the data.
        queries = list(
            islice(random_queries(Random(random.random()), star, pair), queries_per_round)
        )
        pair.compare(queries)
        made += queries
    return made


def load_star(random: Random, pair: Pair, star: list[Table]) -> Changes:
    for table in star:
        pair.execute(table.definition)
    changes = Changes(random, pair)
    # Facts may come before their dimensions. Only attached rows must wait.
    for table in sorted(random.sample(star, len(star)), key=lambda table: bool(table.parent)):
        for _ in range(3 if table.time_key else 1):
            changes.load(table)
    return changes


def random_queries(random: Random, star: list[Table], pair: Pair) -> Iterator[Query]:
    """Random filters often leave no rows, which proves little, so most such queries are dropped."""
    while True:
        query = random_query(random, star)
        if random.random() < 0.2 or pair.right_answer(query) != []:
            yield query
