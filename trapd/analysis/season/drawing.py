"""A chart's shapes, as SVG for the page or as a file."""

import html
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from trapd.files import replacing

INK = "#1b1b1b"
_HALO = 'stroke="#fff" stroke-width="3" paint-order="stroke"'
_OUTLINE = f'stroke="{INK}" stroke-width="0.8"'


class Rectangle(NamedTuple):
    """Without a colour it is a dashed outline."""

    x: float
    y: float
    width: float
    height: float
    colour: str | None


class Circle(NamedTuple):
    x: float
    y: float
    radius: float
    colour: str


class Line(NamedTuple):
    """It is broken where a point is None."""

    points: Sequence[tuple[float, float] | None]
    colour: str
    width: float = 1
    dashed: bool = False


class Text(NamedTuple):
    x: float
    y: float
    text: str
    anchor: str = "start"
    size: int = 12


class Readout(NamedTuple):
    """Texts that the page shows when the area is tapped. A file leaves them out."""

    area: Rectangle
    texts: list[Text]


Shape = Rectangle | Circle | Line | Text | Readout


class Chart(NamedTuple):
    width: int
    height: int
    shapes: list[Shape]


def as_svg(chart: Chart) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {chart.width} {chart.height}" '
        f'font-family="sans-serif" role="group"><rect width="100%" height="100%" fill="#fff"/>'
        f"{''.join(map(_element, chart.shapes))}</svg>"
    )


def _element(s: Shape) -> str:
    if isinstance(s, Readout):
        area = f'<rect {_place(s.area)} fill-opacity="0"/>'
        return f'<g class="readout" tabindex="0">{area}{"".join(map(_element, s.texts))}</g>'
    if isinstance(s, Rectangle):
        dashed = f'fill="none" {_OUTLINE} stroke-dasharray="2 2"'
        paint = f'fill="{s.colour}"' if s.colour else dashed
        return f"<rect {_place(s)} {paint}/>"
    if isinstance(s, Circle):
        place = f'cx="{s.x:.1f}" cy="{s.y:.1f}" r="{s.radius:.1f}"'
        return f'<circle {place} fill="{s.colour}" {_OUTLINE}/>'
    if isinstance(s, Line):
        runs = (run for has_data, run in groupby(s.points, bool) if has_data)
        steps = ("L".join(f"{p[0]:.1f} {p[1]:.1f}" for p in run if p) for run in runs)
        path = "".join(f"M{step}h.1" for step in steps)  # so that a lone point shows
        dashes = f' stroke-dasharray="{2 * s.width} {3 * s.width}"' if s.dashed else ""
        pen = f'stroke="{s.colour}" stroke-width="{s.width}" stroke-linecap="round"{dashes}'
        return f'<path d="{path}" fill="none" stroke-linejoin="round" {pen}/>'
    style = f'font-size="{s.size}" text-anchor="{s.anchor}" fill="{INK}" {_HALO}'
    return f'<text x="{s.x:.1f}" y="{s.y:.1f}" {style}>{html.escape(s.text)}</text>'


def _place(s: Rectangle) -> str:
    return f'x="{s.x:.1f}" y="{s.y:.1f}" width="{s.width:.1f}" height="{s.height:.1f}"'


def _corners(s: Rectangle) -> list[tuple[float, float]]:
    right, bottom = s.x + s.width, s.y + s.height
    return [(s.x, s.y), (right, s.y), (right, bottom), (s.x, bottom)]


def save(chart: Chart, path: Path) -> None:
    """As PNG, SVG or PDF, by the suffix, and without any `Line`. A unit is one point."""
    from matplotlib import font_manager, patches, patheffects  # kept out of the daemon's memory
    from matplotlib.collections import PolyCollection
    from matplotlib.figure import Figure

    figure = Figure((chart.width / 72, chart.height / 72))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, chart.width), ylim=(chart.height, 0))
    axes.set_axis_off()
    chinese = [name for name in font_manager.get_font_names() if "Sans CJK" in name]
    halo = [patheffects.withStroke(linewidth=3, foreground="white")]
    style = {"family": ["DejaVu Sans", *chinese], "color": INK, "path_effects": halo}
    # One artist for each run of rectangles, since years of nights have thousands of them.
    drawn = (s for s in chart.shapes if not isinstance(s, Readout | Text))
    for _, run in groupby(drawn, type):
        shapes = list(run)
        if boxes := [s for s in shapes if isinstance(s, Rectangle)]:
            paint: dict[str, Any] = {
                "facecolors": [s.colour or "none" for s in boxes],
                "edgecolors": ["none" if s.colour else INK for s in boxes],
            }
            corners = [_corners(s) for s in boxes]
            axes.add_artist(PolyCollection(corners, linewidths=0.8, linestyles="--", **paint))
        for dot in (s for s in shapes if isinstance(s, Circle)):
            axes.add_artist(
                patches.Circle((dot.x, dot.y), dot.radius, fc=dot.colour, ec=INK, lw=0.8)
            )
    for s in chart.shapes:
        if isinstance(s, Text):
            side = {"start": "left", "middle": "center", "end": "right"}[s.anchor]
            axes.text(s.x, s.y, s.text, style, size=s.size, ha=side, parse_math=False)
    with replacing(path) as part:
        figure.savefig(part, format=path.suffix[1:].lower(), dpi=200, bbox_inches="tight")
