"""What was measured on one workload, and the figures that follow from it."""

import math
import statistics
from dataclasses import dataclass, field

from bench.race import Timing
from bench.workload import Query
from harness.answers import Rows


@dataclass
class Result:
    query: Query
    expected: Rows
    milliseconds: float | None = None
    """Orrery's time, or None if it gave no right answer."""
    joins: str = ""
    peers: dict[str, Timing] = field(default_factory=dict)

    @property
    def ratio(self) -> float | None:
        """None unless Orrery and a peer both gave the right answer."""
        fastest = min(self.peers.values(), default=Timing(math.inf)).milliseconds
        if self.milliseconds is None or math.isinf(fastest):
            return None
        return fastest / self.milliseconds


@dataclass
class Outcome:
    workload: str
    results: list[Result]
    stored_bytes: dict[str, int] = field(default_factory=dict)
    """By engine."""
    load_seconds: dict[str, float] = field(default_factory=dict)
    """By engine, for those that were loaded in this run."""

    @property
    def ratios(self) -> list[float]:
        """Empty unless every query has one, so that a failure cannot raise the mean."""
        ratios = [result.ratio for result in self.results if result.ratio]
        return ratios if len(ratios) == len(self.results) else []

    @property
    def mean_ratio(self) -> float | None:
        return statistics.geometric_mean(self.ratios) if self.ratios else None

    def mean_times(self) -> dict[str, Timing]:
        """The geometric mean of each engine that answered every query."""
        timings: dict[str, list[Timing]] = {}
        for result in self.results:
            own = Timing(result.milliseconds or math.inf)
            for engine, timing in {"Orrery": own, **result.peers}.items():
                timings.setdefault(engine, []).append(timing)
        return {
            engine: Timing(
                statistics.geometric_mean(timing.milliseconds for timing in each),
                ">" if any(timing.remark == ">" for timing in each) else "",
            )
            for engine, each in timings.items()
            if all(math.isfinite(timing.milliseconds) for timing in each)
        }
