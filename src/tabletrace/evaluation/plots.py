"""Plots as inline SVG. Their colours come from the page's style sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

_WIDTH = 520
_ROW = 32
_TOP = 32
"""The height of a table's header and of its rows, so that each dot stands about level with its figures."""
_LABEL_CHARACTERS = 22


@dataclass(frozen=True)
class Estimate:
    label: str
    value: float
    low: float
    high: float


def span_plot(spans: Sequence[Estimate], ticks: Sequence[float], axis: str) -> str:
    """A dot and its interval for each label. The axis runs from the first tick to the last."""
    left, right, bottom = 150, _WIDTH - 20, _TOP + _ROW * len(spans)

    def x(value: float) -> float:
        return left + (right - left) * (value - ticks[0]) / (ticks[-1] - ticks[0])

    parts = [_text((left + right) / 2, bottom + 36, axis, "middle")]
    for tick in ticks:
        parts.append(_line(x(tick), _TOP, x(tick), bottom, "zero" if tick == 0 else "grid"))
        parts.append(_text(x(tick), bottom + 16, f"{tick:g}", "middle"))
    for place, span in enumerate(spans):
        y = _TOP + _ROW * (place + 0.5)
        label = span.label if len(span.label) <= _LABEL_CHARACTERS else span.label[: _LABEL_CHARACTERS - 1] + "…"
        parts.append(_text(left - 10, y + 4, label, "end"))
        parts.append(_line(x(span.low), y, x(span.high), y, "span"))
        parts.append(_dot(x(span.value), y, f"{span.label}: {span.value:.1f} ({span.low:.1f} to {span.high:.1f})"))
    return _svg(parts, bottom + 44, axis)


def symmetric_ticks(spans: Sequence[Estimate]) -> list[float]:
    reach = max(max(-span.low, span.high) for span in spans)
    step = next(step for step in (1, 2.5, 5, 10, 25, 50) if 2 * step >= reach or step == 50)
    return [step * place for place in range(-2, 3)]


def curve_plot(points: Sequence[tuple[float, Estimate]], across: str, up: str) -> str:
    """A line with its interval as a band. Both axes are percentages."""
    left, right, top, bottom = 56, _WIDTH - 20, 12, 232
    least = min(80, 20 * int(min(span.low for _, span in points) // 20))

    def x(value: float) -> float:
        return left + (right - left) * value / 100

    def y(value: float) -> float:
        return bottom - (bottom - top) * (value - least) / (100 - least)

    def path(pairs: Sequence[tuple[float, float]]) -> str:
        return " ".join(f"{x(first):.1f},{y(second):.1f}" for first, second in pairs)

    parts = [
        _text((left + right) / 2, bottom + 36, across, "middle"),
        f'<g transform="translate(14 {(top + bottom) / 2}) rotate(-90)">{_text(0, 0, up, "middle")}</g>',
    ]
    for tick in range(0, 101, 25):
        parts += [_line(x(tick), top, x(tick), bottom, "grid"), _text(x(tick), bottom + 16, str(tick), "middle")]
    for tick in range(least, 101, (100 - least) // 4):
        parts += [_line(left, y(tick), right, y(tick), "grid"), _text(left - 8, y(tick) + 4, str(tick), "end")]
    band = [(at, span.high) for at, span in points] + [(at, span.low) for at, span in reversed(points)]
    parts.append(f'<polygon class="band" points="{path(band)}"/>')
    parts.append(f'<polyline class="curve" points="{path([(at, span.value) for at, span in points])}"/>')
    parts += [_dot(x(at), y(span.value), f"{span.label}: {span.value:.1f}% at {at:.1f}%", 3) for at, span in points]
    return _svg(parts, bottom + 44, f"{up} against {across}")


def _svg(parts: Sequence[str], height: float, name: str) -> str:
    return f'<svg viewBox="0 0 {_WIDTH} {height}" role="img" aria-label="{escape(name)}">{"".join(parts)}</svg>'


def _line(x1: float, y1: float, x2: float, y2: float, style: str) -> str:
    return f'<line class="{style}" x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}"/>'


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _dot(x: float, y: float, title: str, radius: float = 4.5) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}"><title>{escape(title)}</title></circle>'
