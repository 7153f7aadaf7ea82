"""Where the marks of the bulletin's maps and curves go. A unit is a millimetre on the page."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import groupby
from statistics import median
from typing import NamedTuple

from trapd.analysis.places import Place, distance_km, east_and_north_km

Point = tuple[float, float]
Box = tuple[float, float, float, float]
LETTER = 2.5
_MARGIN = 7
_LEAST_KM = 4
_MOST_LABELS = 14
_CLASSES = (1, 5, 20)  # moths a night


class Label(NamedTuple):
    x: float
    y: float
    width: float
    text: str


def width_of(text: str) -> int:
    """In Latin letters, of which a Chinese one takes two."""
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)


def shortened(text: str, most: int) -> str:
    """The end is kept, since traps of one site differ there."""
    if width_of(text) <= most:
        return text
    start, end = text[:most], text[-most:]
    while width_of(start) > most * 2 // 3:
        start = start[:-1]
    while width_of(start + end) >= most:
        end = end[1:]
    return f"{start}…{end}"


class Map:
    """North is up. A place far from all others is likely a slip, and would shrink the rest."""

    def __init__(self, places: Mapping[str, Place], width: float, height: float) -> None:
        self.width, self.height = width, height
        middle = (median(p[0] for p in places.values()), median(p[1] for p in places.values()))
        away = sorted(distance_km(middle, place) for place in places.values())
        limit = max(100, 5 * away[len(away) * 3 // 4])
        km = {
            t: east_and_north_km(middle, p)
            for t, p in places.items()
            if distance_km(middle, p) <= limit
        }
        easts, norths = zip(*km.values(), strict=True)
        self.scale = min(
            (side - 2 * _MARGIN) / max(_LEAST_KM, max(values) - min(values))
            for side, values in ((width, easts), (height - 3, norths))
        )
        x0 = width / 2 - self.scale * (max(easts) + min(easts)) / 2
        y0 = (height - 3) / 2 + self.scale * (max(norths) + min(norths)) / 2
        self.points = {t: (x0 + self.scale * e, y0 - self.scale * n) for t, (e, n) in km.items()}
        self.dot = max(0.3, min(1, math.sqrt(width * height / len(km)) / 9))
        east, north = east_and_north_km(middle, (middle[0] + 1, middle[1] + 1))
        self.meridians = _grid(middle[1], x0, self.scale * east, width, "WE")
        self.parallels = _grid(middle[0], y0, -self.scale * north, height, "SN")
        self.bar_km = _round_below(width / 4 / self.scale)

    def radius(self, size: int) -> float:
        return self.dot * (0.7, 1.1, 1.6, 2.3, 3.1)[size]

    def dots(self, rates: Mapping[str, float]) -> list[tuple[float, float, int]]:
        """With the size of each, which is 0 for no moths. Small ones lie on top."""
        dots = [(*self.points[t], _size(rate)) for t, rate in rates.items() if t in self.points]
        return sorted(dots, key=lambda dot: -dot[2])

    def labels(self, rates: Mapping[str, float], names: Mapping[str, str]) -> list[Label]:
        """For the highest catches, wherever there is room beside the dot."""
        traps = sorted(rates.keys() & self.points.keys(), key=lambda trap: (-rates[trap], trap))
        radii = {trap: self.radius(_size(rates[trap])) for trap in traps[:40]}
        taken = [
            (x - r, y - r, x + r, y + r) for t, r in radii.items() for x, y in [self.points[t]]
        ]
        taken.append((0, self.height - 4.5, self.width / 4 + 14, self.height))  # the scale
        labels = []
        named = [trap for trap in traps if rates[trap] or len(traps) <= _MOST_LABELS]
        for trap in named[: _MOST_LABELS if len(traps) <= 40 else 4]:
            text, (x, y), gap = shortened(names[trap], 18), self.points[trap], radii[trap] + 0.5
            wide = 0.62 * LETTER * width_of(text)
            for left, top in [
                *((x + gap, y - LETTER / 2), (x - gap - wide, y - LETTER / 2)),
                *((x - wide / 2, y - gap - LETTER), (x - wide / 2, y + gap)),
            ]:
                box = left, top, left + wide, top + LETTER
                # The highest catch is named even if that covers a smaller dot.
                is_free = trap == traps[0] or not any(_overlap(box, one) for one in taken)
                if 0 < left < self.width - wide and is_free:
                    taken.append(box)
                    labels.append(Label(left, top, wide, text))
                    break
        return labels


def curve(
    values: Sequence[float | None], top: float, step: float, height: float
) -> list[list[Point]]:
    """A line for each run of weeks with data."""
    runs = groupby(enumerate(values), lambda pair: pair[1] is not None)
    return [
        [(round(n * step, 2), round(height * (1 - (value or 0) / top), 2)) for n, value in run]
        for has_data, run in runs
        if has_data
    ]


def _size(rate: float) -> int:
    return (rate > 0) + sum(rate >= least for least in _CLASSES)


def _round_below(number: float) -> float:
    power = 10 ** math.floor(math.log10(number))
    return max(step * power for step in (1, 2, 5) if step * power <= number)


def _grid(
    degrees: float, at: float, mm_a_degree: float, side: float, letters: str
) -> list[tuple[float, str]]:
    """Lines of round degrees, where `degrees` lies `at` so many millimetres."""
    step = _round_below(side / 2 / max(abs(mm_a_degree), 0.01))
    near = [step * (round(degrees / step) + n) for n in range(-6, 7)]
    lines = [
        (at + (line - degrees) * mm_a_degree, f"{abs(line):g}°{letters[line >= 0]}")
        for line in near
    ]
    return [line for line in lines if 4 < line[0] < side - 9]


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
