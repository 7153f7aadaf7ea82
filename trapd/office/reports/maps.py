"""The map of a species, for the page and the bulletin. A unit is a millimetre in print.

It is in Web Mercator, as tiles are, so a place is its longitude and its `northing` in degrees.
"""

import math
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from statistics import median, median_low
from typing import NamedTuple

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from trapd.analysis.places import Place, distance_km
from trapd.analysis.season.rates import LEVELS, NO_DATA, Rate
from trapd.office.county.advice import GRADES, Advice
from trapd.office.store.traps import KnownTrap

Box = tuple[float, float, float, float]
# Each level's colour, and what the key says of it.
COLOURS = ("#ffffff", "#fff6d6", "#fee391", "#fdb04b", "#ec7014", "#a63603")
_NAMES = ("0", f"<{LEVELS[0]}", *(f"{a}–{b}" for a, b in pairwise(LEVELS)), f"{LEVELS[-1]}+")
_GRADE_COLOURS = {1: "#7bc47f", 2: "#74b3e8", 3: "#ffe14d", 4: "#f58a1f", 5: "#c1121f"}
_RADII = (0.9, 1.1, 1.5, 1.9, 2.4, 3)
_LETTER, _MARGIN, _MOST_LABELS = 2.5, 9, 14
_LEAST_DEGREES, _KM_A_DEGREE = 0.04, 111.32
_TILE_SIDE, _DEEPEST_ZOOM = 60, 18
_templates = Environment(loader=PackageLoader(__package__), autoescape=True, trim_blocks=True)


class View(NamedTuple):
    """The middle of a map, and the degrees across it."""

    east: float
    north: float
    degrees: float


class Dot(NamedTuple):
    trap: KnownTrap
    rate: Rate
    x: float
    y: float
    radius: float
    colour: str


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
    """North is up. Without a `view`, it shows the traps, or the world if none has a place."""

    def __init__(
        self, traps: Sequence[KnownTrap], width: float, height: float, view: View | None = None
    ) -> None:
        self.traps, self.width, self.height = traps, width, height
        self.view = view or _view_of([trap.place for trap in traps if trap.place], width, height)
        self.scale = width / self.view.degrees
        self.points = {}
        for trap in traps:
            if trap.place:
                x = width / 2 + self.scale * _wrapped(trap.place[1] - self.view.east)
                y = height / 2 - self.scale * (_northing(trap.place[0]) - self.view.north)
                if 0 < x < width and 0 < y < height:
                    self.points[trap.id] = round(x, 1), round(y, 1)

    def svg(
        self,
        rates: Mapping[str, Rate],
        link: Callable[[str], str] | None = None,
        tiles: str | None = None,
        grades: Mapping[str, Advice] | None = None,
    ) -> Markup:
        """A trap that has no rate is a cross. `link` gives a trap's address.

        With `grades`, those colour the dots, and only their size shows the rate.
        """
        size = max(0.3, min(1, math.sqrt(self.width * self.height / (len(self.points) or 1)) / 9))
        dots = []
        for trap in self.traps:
            if trap.id in self.points:
                rate = rates.get(trap.id, NO_DATA)
                radius = round(size * _RADII[rate.level or 0], 2)
                colour = COLOURS[rate.level or 0]
                if grades is not None:
                    colour = grade_colour(grades[trap.id].grade if trap.id in grades else 0)
                dots.append(Dot(trap, rate, *self.points[trap.id], radius, colour))
        dots.sort(key=lambda dot: (-(dot.rate.per_night or 0), dot.trap.id))
        east, latitude = self.view.east, _latitude(self.view.north)
        shrink = math.cos(math.radians(latitude))
        km = _round_below(self.view.degrees * shrink * _KM_A_DEGREE / 4)
        drawn = _templates.get_template("map.svg").render(
            map=self,
            dots=dots,
            size=size,
            labels=self._labels(dots),
            letter=_LETTER,
            link=link,
            tiles=list(self._tiles(tiles)) if tiles else [],
            meridians=_grid(east, self.width, self.scale, "WE"),
            parallels=_grid(latitude, self.height, -self.scale / shrink, "SN"),
            km=km,
            bar=km / _KM_A_DEGREE / shrink * self.scale,
        )
        return Markup(drawn)

    def _labels(self, dots: Sequence[Dot]) -> Iterator[Label]:
        """For the highest catches, wherever there is room beside the dot."""
        taken = [(x - r, y - r, x + r, y + r) for _, _, x, y, r, _ in dots[:40]]
        taken.append((0, self.height - 4.5, self.width / 4 + 14, self.height))  # the scale
        named = [dot for dot in dots if dot.rate.per_night or len(dots) <= _MOST_LABELS]
        for dot in named[: _MOST_LABELS if len(dots) <= 40 else 4]:
            text = f"{shortened(dot.trap.title, 18)} · {dot.rate.text}"
            x, y, gap, wide = dot.x, dot.y, dot.radius + 0.5, 0.6 * _LETTER * width_of(text)
            for left, top in [
                *((x + gap, y - _LETTER / 2), (x - gap - wide, y - _LETTER / 2)),
                *((x - wide / 2, y - gap - _LETTER), (x - wide / 2, y + gap)),
            ]:
                box = left, top, left + wide, top + _LETTER
                # The highest catch is named even if that covers a smaller dot.
                is_free = dot is dots[0] or not any(_overlap(box, one) for one in taken)
                if 0 < left < self.width - wide and is_free:
                    taken.append(box)
                    yield Label(left, top, wide, text)
                    break

    def _tiles(self, pattern: str) -> Iterator[tuple[str, float, float, float]]:
        """Each one's address, left, top and side."""
        zoom = max(0, min(_DEEPEST_ZOOM, round(math.log2(360 * self.scale / _TILE_SIDE))))
        side = 360 / 2**zoom * self.scale
        left = self.width / 2 - (180 + self.view.east) * self.scale
        top = self.height / 2 - (180 - self.view.north) * self.scale
        for x in range(math.floor(-left / side), math.ceil((self.width - left) / side)):
            for y in range(math.floor(-top / side), math.ceil((self.height - top) / side)):
                if 0 <= y < 2**zoom:
                    address = pattern.replace("{z}", str(zoom)).replace("{y}", str(y))
                    address = address.replace("{x}", str(x % 2**zoom))
                    yield address, left + x * side, top + y * side, side


def map_key(no_data: str) -> Markup:
    dots = zip(COLOURS, _RADII, _NAMES, strict=True)
    return Markup(_templates.get_template("key.html").render(dots=dots, no_data=no_data))


def grade_colour(grade: int) -> str:
    """Grey for no grade."""
    return _GRADE_COLOURS.get(grade, "#d9d6cc")


def grade_key(no_grade: str, no_data: str) -> Markup:
    dots = [(grade_colour(grade), _RADII[3], grade or no_grade) for grade in (*GRADES, 0)]
    return Markup(_templates.get_template("key.html").render(dots=dots, no_data=no_data))


def _view_of(places: Sequence[Place], width: float, height: float) -> View:
    """A place far from all others is likely a slip, and would shrink the rest."""
    if not places:
        return View(0, 15, 360)
    middle = median(place[0] for place in places), median_low(place[1] for place in places)
    away = sorted((distance_km(middle, place), place) for place in places)
    limit = max(100, 5 * away[len(away) * 3 // 4][0])
    easts = [_wrapped(place[1] - middle[1]) for km, place in away if km <= limit]
    norths = [_northing(place[0]) for km, place in away if km <= limit]
    scale = min(
        (side - 2 * _MARGIN) / max(_LEAST_DEGREES, max(values) - min(values))
        for side, values in ((width, easts), (height, norths))
    )
    east = _wrapped(middle[1] + (max(easts) + min(easts)) / 2)
    return View(east, (max(norths) + min(norths)) / 2, width / scale)


def _wrapped(degrees: float) -> float:
    return (degrees + 180) % 360 - 180


def _northing(latitude: float) -> float:
    return math.degrees(math.asinh(math.tan(math.radians(max(-85, min(85, latitude))))))


def _latitude(northing: float) -> float:
    return math.degrees(math.atan(math.sinh(math.radians(northing))))


def _round_below(number: float) -> float:
    power = 10 ** math.floor(math.log10(number))
    return max(step * power for step in (1, 2, 5) if step * power <= number)


def _grid(degrees: float, side: float, mm_a_degree: float, letters: str) -> list[tuple[float, str]]:
    """Lines of round degrees, where `degrees` lies in the middle of the side."""
    if abs(side / mm_a_degree) > 20:  # parallels would lie unevenly
        return []
    step = _round_below(side / 2 / abs(mm_a_degree))
    near = [step * (round(degrees / step) + n) for n in range(-6, 7)]
    lines = [
        (side / 2 + (line - degrees) * mm_a_degree, f"{abs(line):g}°{letters[line >= 0]}")
        for line in near
    ]
    return [line for line in lines if 4 < line[0] < side - 9]


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
