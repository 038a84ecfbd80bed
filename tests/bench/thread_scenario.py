"""How each workload uses more threads, as far as a machine with few cores can tell."""

import statistics
from dataclasses import dataclass, replace
from pathlib import Path

from bench import orrery
from bench.report import megabytes, print_table, times
from bench.settings import Settings
from bench.workload import ALL_WORKLOADS
from harness.memory import PeakMemory

MANY_THREADS = 32


@dataclass(frozen=True)
class Run:
    milliseconds: dict[str, float]
    peak_bytes: int


def threads(settings: Settings, _scratch: Path) -> None:
    cores = settings.threads
    rows = []
    for name in ALL_WORKLOADS:
        one, each, many = (_run(name, settings, count) for count in (1, cores, MANY_THREADS))
        speed_up = statistics.geometric_mean(_ratios(one, each).values())
        # With no more cores, the extra time is the work that more threads make, such as merging.
        growth = _ratios(many, each)
        worst = max(growth, key=growth.__getitem__)
        rows.append(
            [
                name,
                times(speed_up),
                f"{_serial_share(speed_up, cores):.0%}" if cores > 1 else "",
                times(statistics.geometric_mean(growth.values())),
                f"{worst} {times(growth[worst])}",
                megabytes(each.peak_bytes),
                megabytes(many.peak_bytes),
            ]
        )
    header = ["workload", f"speed-up on {cores}", "serial share", f"time on {MANY_THREADS}"]
    print_table([*header, "worst", f"peak on {cores}", f"peak on {MANY_THREADS}"], rows)


def _run(workload: str, settings: Settings, thread_count: int) -> Run:
    dataset = settings.dataset(workload)
    folder, _ = orrery.loaded_folder(dataset, settings)
    with (
        orrery.start(folder, replace(settings, threads=thread_count)) as daemon,
        PeakMemory(daemon.process.pid) as peak,
    ):
        milliseconds = orrery.times_on(daemon, dataset, settings)
    return Run(milliseconds, peak.bytes)


def _ratios(first: Run, second: Run) -> dict[str, float]:
    return {name: time / second.milliseconds[name] for name, time in first.milliseconds.items()}


def _serial_share(speed_up: float, cores: int) -> float:
    """Amdahl's law, solved for the share of the work that one thread does alone."""
    return (cores / speed_up - 1) / (cores - 1)
