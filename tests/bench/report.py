"""Prints results as Markdown, which reads well in a terminal and pastes into the manual."""

import statistics
from collections.abc import Mapping, Sequence


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print()
    for name, *cells in (header, rule, *rows):
        print("|", " | ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]), "|")
    print(flush=True)


def print_ratios(
    names: tuple[str, str], first: Mapping[str, float], second: Mapping[str, float]
) -> None:
    """Two sets of times for the same queries, and how much longer the first takes."""
    ratios = {query: first[query] / second[query] for query in first}
    rows = [
        [query, f"{first[query]:,.1f}", f"{second[query]:,.1f}", f"{ratio:.2f}x"]
        for query, ratio in ratios.items()
    ]
    rows.append(["geometric mean", "", "", f"{statistics.geometric_mean(ratios.values()):.2f}x"])
    print_table(["query", f"{names[0]}, ms", f"{names[1]}, ms", "ratio"], rows)


def megabytes(size_in_bytes: int) -> str:
    return f"{size_in_bytes / 2**20:,.0f} MiB"


def times(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio:.{2 if ratio < 10 else 1}f}x"
