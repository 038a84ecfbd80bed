"""Draws the headline chart: how many times faster Orrery is than the fastest peer."""

from collections.abc import Sequence
from html import escape

from bench.outcome import Outcome

WIDTH = 760
MARGIN = 20
HEADER_HEIGHT = 66
GROUP_HEIGHT = 81
BAR_HEIGHT = 15
BAR_PITCH = 17
BARS_LEFT = 270
LONGEST_BAR = 390
ORRERY_COLOUR = "#d9730d"
PEER_COLOUR = "#aab4be"
STYLE = """
text { font: 12px system-ui, sans-serif; fill: #57606a }
.title { font-size: 17px; font-weight: 600; fill: #1f2328 }
.name { font-size: 14px; font-weight: 600; fill: #1f2328 }
.engine { text-anchor: end }
"""


def draw(outcomes: Sequence[Outcome], conditions: str) -> str:
    """An SVG image. Each workload has its own scale, on which its slowest engine fills the row."""
    height = HEADER_HEIGHT + GROUP_HEIGHT * len(outcomes) + MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<style>{STYLE}</style>",
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="white"/>',
        _text(MARGIN, 30, "Query time, geometric mean (shorter is better)", "title"),
        _text(MARGIN, 49, conditions),
    ]
    for number, outcome in enumerate(outcomes):
        parts += _group(outcome, HEADER_HEIGHT + GROUP_HEIGHT * number)
    parts.append(_text(MARGIN, height - 12, "> marks a lower bound: slow runs were stopped."))
    return "\n".join([*parts, "</svg>\n"])


def _group(outcome: Outcome, top: int) -> list[str]:
    parts = [
        _text(MARGIN, top + 20, outcome.workload, "name"),
        _text(MARGIN, top + 37, f"{outcome.mean_ratio:.1f}x the fastest peer"),
    ]
    means = outcome.mean_times()
    slowest = max(mean.milliseconds for mean in means.values())
    for number, (engine, mean) in enumerate(means.items()):
        y = top + BAR_PITCH * number
        length = max(1, round(LONGEST_BAR * mean.milliseconds / slowest))
        colour = ORRERY_COLOUR if engine == "Orrery" else PEER_COLOUR
        parts += [
            _text(BARS_LEFT - 8, y + 12, engine, "engine"),
            f'<rect x="{BARS_LEFT}" y="{y}" width="{length}" height="{BAR_HEIGHT}" '
            f'fill="{colour}"/>',
            _text(BARS_LEFT + length + 6, y + 12, f"{mean} ms"),
        ]
    return parts


def _text(x: int, y: int, words: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    return f'<text x="{x}" y="{y}"{attribute}>{escape(words)}</text>'
