"""The headline rows as an SVG image: a pair of bars for each, on a scale of its own."""

from html import escape

from .results import Results
from .rows import HEADLINES, Standing, standing

_WIDTH = 880
_TOP = 70
_ROW_HEIGHT = 50
_BAR_LEFT = 330
_BAR_WIDTH = 360
_OURS = "#0b6e99"
_THEIRS = "#b4b9c0"
_FAINT = "#59636e"


def _text(x: float, y: float, content: str, size: int = 13, colour: str = "#1f2328") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}" fill="{colour}">{escape(content)}</text>'


def _pair(entry: Standing, top: int) -> list[str]:
    direction = "more" if entry.row.more_is_better else "less"
    parts = [_text(20, top + 13, entry.row.title), _text(20, top + 30, f"{direction} is better", 11, _FAINT)]
    bars = ((entry.ours or 0, "Escrow", _OURS), (entry.theirs or 0, f"RocketMQ {entry.version}", _THEIRS))
    longest = max(value for value, _, _ in bars) or 1
    for index, (value, name, colour) in enumerate(bars):
        y = top + 18 * index
        width = max(1, _BAR_WIDTH * value / longest)
        parts.append(f'<rect x="{_BAR_LEFT}" y="{y}" width="{width:.1f}" height="15" fill="{colour}"/>')
        parts.append(_text(_BAR_LEFT + width + 6, y + 12, f"{entry.show(value)}, {name}", 12))
    return parts


def svg(results: Results) -> str:
    entries = [entry for row in HEADLINES if (entry := standing(row, results)).lead is not None]
    height = _TOP + _ROW_HEIGHT * len(entries)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        _text(20, 28, "1 KiB transactions: Escrow, syncing before every reply, and Apache RocketMQ", 16),
        _text(20, 48, results.machine, 12, _FAINT),
    ]
    for index, entry in enumerate(entries):
        parts += _pair(entry, _TOP + _ROW_HEIGHT * index)
    return "\n".join([*parts, "</svg>\n"])
