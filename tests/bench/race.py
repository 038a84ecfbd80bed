"""Times the peers on one query, spending little on those that are clearly behind."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

from bench.peer import Peer, PeerError
from bench.reference import LIMIT_SECONDS
from bench.settings import RUNS
from bench.workload import Query
from harness.answers import Rows, ordered_difference

CLEARLY_BEHIND = 1.25
# A first run pays for filling the peer's own caches, so a short one says little.
GRACE_MILLISECONDS = 1000
LONG_RUN_MILLISECONDS = 5000


@dataclass(frozen=True, order=True)
class Timing:
    milliseconds: float
    remark: str = ""
    """Empty after a warm-up, ~ for a single run, > for a stopped one; or why there is no time."""

    def __str__(self) -> str:
        if math.isinf(self.milliseconds):
            return self.remark
        return f"{self.remark}{self.milliseconds:,.1f}"


def race(peers: Sequence[Peer], query: Query, expected: Rows) -> dict[str, Timing]:
    """Each peer's time for its fastest spelling of the query."""
    warm_ups: list[tuple[Timing, Peer, str]] = []
    for peer in peers:
        for sql in query.peer_forms:
            best = min((timing.milliseconds for timing, _, _ in warm_ups), default=math.inf)
            warm_ups.append((_warm_up(peer, sql, expected, _patience(best)), peer, sql))

    best = math.inf
    timings: dict[str, Timing] = {}
    for timing, peer, sql in sorted(warm_ups, key=lambda entry: entry[0]):
        if timing.remark == "~" and timing.milliseconds <= _patience(best):
            count = 1 if timing.milliseconds > LONG_RUN_MILLISECONDS else RUNS
            runs = [_run(peer, sql, _patience(math.inf))[0] for _ in range(count)]
            timing = Timing(statistics.median(runs))
            best = min(best, timing.milliseconds)
        timings[peer.name] = min(timing, timings.get(peer.name, timing))
    return timings


def _patience(best_milliseconds: float) -> float:
    return min(max(CLEARLY_BEHIND * best_milliseconds, GRACE_MILLISECONDS), LIMIT_SECONDS * 1000)


def _warm_up(peer: Peer, sql: str, expected: Rows, limit_milliseconds: float) -> Timing:
    try:
        milliseconds, rows = _run(peer, sql, limit_milliseconds)
    except TimeoutError:
        return Timing(limit_milliseconds, ">")
    except PeerError:
        return Timing(math.inf, "error")
    if ordered_difference(expected, rows):
        return Timing(math.inf, "differs")
    return Timing(milliseconds, "~")


def _run(peer: Peer, sql: str, limit_milliseconds: float) -> tuple[float, Rows]:
    began = time.perf_counter()
    rows = peer.run(sql, limit_milliseconds / 1000)
    return (time.perf_counter() - began) * 1000, rows
