"""The season as a chart, with a panel for each species. `drawing` turns it into a picture."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from functools import cached_property
from typing import NamedTuple

from trapd.analysis.season.drawing import INK, Chart, Circle, Line, Readout, Rectangle, Shape, Text
from trapd.analysis.season.periods import Period
from trapd.records import Alert, Lure
from trapd.species import colour_of, count_keys, display_name

_PANEL, _LEFT, _RIGHT, _HEAD, _KEY_ROW = 124, 38, 12, 26, 17
_FAINT, _GAP, _NO_LURE, _WHITE = "#d5d5d5", "#e9e6df", "#fdf3d0", "#ffffff"
_LEAST_BAR = 3
_LEAST_SCALE = 5  # or a single moth would fill its panel
_MARKS = {"flight_begun": "flight", "peak_passed": "past peak", "lure": "lure"}
_MARKS |= {"surge": "surge", "threshold": "threshold"}
_FLAGS_SHOWN = ("start_unknown", "baseline_unknown", "uncertain", "crowded", "merged")
_FAR_APART_DAYS = 365
Translate = Callable[[str], str]


class Mark(NamedTuple):
    day: date
    species: str
    kind: str


class Curve(NamedTuple):
    """Another season or trap to compare with. Its periods are dated where they are drawn."""

    name: str
    history: Sequence[Period]
    colour: str
    dashed: bool = False


class Stage(NamedTuple):
    """The days on which a forecast expects something, such as eggs."""

    species: str
    name: str
    first: date
    last: date
    colour: str


def marks_of(alerts: Sequence[Alert], lures: Sequence[Lure], zone: tzinfo) -> list[Mark]:
    raised = [alert for alert in alerts if alert.state == "raised" and alert.kind != "lure"]
    marks = [(alert.at, alert.species or "", alert.kind) for alert in raised]
    marks += [(lure.at, lure.species, "lure") for lure in lures]
    return [Mark(at.astimezone(zone).date(), key, kind) for at, key, kind in marks]


def well_dated(history: Sequence[Period]) -> list[Period]:
    """By date, less the periods that a doubtful clock has put years from the rest."""
    trusted = [period.last for period in history if "clock_doubtful" not in period.flags]
    days = trusted or [period.last for period in history[-1:]]
    first, last = min(days, default=date.min), max(days, default=date.min)
    near = (p for p in history if max(first - p.last, p.last - last).days < _FAR_APART_DAYS)
    return sorted(near if trusted else history, key=lambda period: period.last)


def value_text(period: Period, species: str) -> str | None:
    """Moths per night, with the bounds where there are any. None where there is no rate."""
    rate, bounds = period.rate(species), period.rate_bounds(species)
    if bounds is None:
        return None
    lower, upper = map(_number, bounds)
    if rate is None:
        return lower if lower == upper else f"{lower}–{upper}"
    return _number(rate) if lower == upper else f"{_number(rate)} ({lower}–{upper})"


def season_chart(
    history: Sequence[Period],
    marks: Sequence[Mark] = (),
    title: str = "Moths per night",
    width: int = 760,
    translate: Translate = str,
    name_of: Translate = display_name,
    today: date | None = None,
    curves: Sequence[Curve] = (),
    stages: Sequence[Stage] = (),
) -> Chart:
    """The days from the last period to `today` are drawn as no data."""
    drawn = [*history, *(period for curve in curves for period in curve.history)]
    counted = max((period.last for period in history or drawn), default=today or date.today())
    due = min(max(counted, today or counted), counted + timedelta(_FAR_APART_DAYS))
    first = min((p.last - timedelta(max(p.nights, 1)) for p in drawn), default=due)
    last = max([due, *(period.last for period in drawn), *(stage.last for stage in stages)])
    shapes: list[Shape] = [Text(0, 16, title, size=14)]
    top = _HEAD
    for key in count_keys(key for p in history or drawn for key in p.counts or ()):
        panel = _Panel(key, first, due, last, width, top + 24, top + _PANEL - 24, translate)
        shapes.append(Text(_LEFT, panel.top - 7, name_of(key), size=13))
        shapes += panel.shapes(history, marks, curves, stages)
        top += _PANEL
    key_shapes, bottom = _key(top + 12, width, translate, curves, stages)
    return Chart(width, bottom + 6, shapes + key_shapes)


@dataclass(frozen=True)
class _Panel:
    """Data is expected from `first` to `due`."""

    species: str
    first: date
    due: date
    last: date
    width: int
    top: float
    floor: float
    translate: Translate

    @cached_property
    def span(self) -> int:
        return max((self.last - self.first).days, 7)

    def x_of(self, day: date) -> float:
        return _LEFT + (day - self.first).days / self.span * (self.width - _LEFT - _RIGHT)

    def shapes(
        self,
        history: Sequence[Period],
        marks: Sequence[Mark],
        curves: Sequence[Curve],
        stages: Sequence[Stage],
    ) -> Iterator[Shape]:
        key, top, floor = self.species, self.top, self.floor
        counted = [period for period in history if period.count(key) is not None]
        spread, alone = [], []
        heights = [period.rate(key) or 0 for curve in curves for period in curve.history]
        for period in counted:
            bounds = period.rate_bounds(key)
            if bounds is None:
                alone.append(period)
                continue
            spread.append((period, bounds))
            # An upper bound without a baseline must not set the scale: it would look like a peak.
            heights.append(bounds[0] if period.rate(key) is None else bounds[1])
        most = _round_up(max(heights, default=1))
        yield Rectangle(_LEFT, top, self.x_of(self.due) - _LEFT, floor - top, _GAP)
        yield Text(_LEFT - 5, top + 9, f"{most:g}", "end", 11)
        yield Text(_LEFT - 5, floor, "0", "end", 11)
        for period in sorted(counted, key=lambda period: period.nights):
            left, right = self._edges(period)
            paper = _NO_LURE if key in period.unlured else _WHITE
            yield Rectangle(left, top, right - left + 0.5, floor - top, paper)
        for y in (top, floor):
            yield Rectangle(_LEFT, y, self.width - _LEFT - _RIGHT, 0.7, _FAINT)
        for period, bounds in spread:
            yield from self._bar(period, bounds, most)
        for period in alone:
            x = sum(self._edges(period)) / 2
            yield Circle(x, floor - 14, 3.5, colour_of(key))
            yield Text(x, floor - 22, _total_text(period, key), "middle", 11)
        yield from (self._line(curve, most) for curve in curves)
        for row, stage in enumerate(stage for stage in stages if stage.species == key):
            ends = [(self.x_of(day), top + 8 + 8 * row) for day in (stage.first, stage.last)]
            yield Line(ends, stage.colour, 5)
        yield from self._ticks()
        yield from self._marks(marks)
        yield from map(self._readout, [*(period for period, _ in spread), *alone])

    def _edges(self, period: Period) -> tuple[float, float]:
        return self.x_of(period.last - timedelta(period.nights or 1)), self.x_of(period.last)

    def _bar(self, period: Period, bounds: tuple[float, float], most: float) -> Iterator[Shape]:
        """Solid up to the best estimate, and an outline from the lower bound to the upper."""
        (left, right), colour = self._edges(period), colour_of(self.species)
        rate, floor = period.rate(self.species), self.floor

        def height(value: float) -> float:
            return value and max(_LEAST_BAR, min(1, value / most) * (floor - self.top))

        lower, upper = map(height, bounds)
        if not upper:
            if not period.is_unlured_zero(self.species):
                radius = min(3, max(1.2, (right - left) / 2.4))
                yield Circle((left + right) / 2, floor, radius, _WHITE)
            return
        if rate:
            yield Rectangle(left, floor - height(rate), right - left, height(rate), colour)
        if rate is None or bounds[0] != bounds[1]:
            yield Rectangle(left, floor - upper, right - left, max(1, upper - lower), None)
        if bounds[1] > most:
            yield Text((left + right) / 2, self.top + 10, "↑", "middle", 11)

    def _line(self, curve: Curve, most: float) -> Line:
        points: list[tuple[float, float] | None] = []
        covered = date.max
        for period in curve.history:
            rate = period.rate(self.species)
            if rate is not None and not period.is_unlured_zero(self.species):
                if period.last - timedelta(period.nights) > covered:
                    points.append(None)
                height = rate / most * (self.floor - self.top)
                points.append((sum(self._edges(period)) / 2, self.floor - height))
                covered = period.last
        return Line(points, curve.colour, 1 if curve.dashed else 1.5, curve.dashed)

    def _ticks(self) -> Iterator[Shape]:
        shape, room = ("%m-%d", 62) if self.span < 365 else ("%Y-%m-%d", 95)
        least = self.span * room / self.width
        step = next((n for n in (1, 2, 7, 14, 28, 56) if n > least), 91 * math.ceil(least / 91))
        for days in range(0, self.span - step // 2, step):
            day = self.first + timedelta(days)
            yield Rectangle(self.x_of(day) - 0.4, self.floor, 0.8, 4, _FAINT)
            yield Text(self.x_of(day), self.floor + 15, day.strftime(shape), "middle", 11)

    def _marks(self, marks: Sequence[Mark]) -> Iterator[Shape]:
        for day, species, kind in marks:
            if species == self.species and kind in _MARKS and self.first <= day <= self.last:
                x, y = self.x_of(day), self.top + 11 + 12 * list(_MARKS).index(kind)
                shift, anchor = (-3, "end") if x > self.width - 70 else (3, "start")
                yield Rectangle(x - 0.5, y - 9, 1, self.floor - y + 9, INK)
                yield Text(x + shift, y, self.translate(_MARKS[kind]), anchor, 11)

    def _readout(self, period: Period) -> Readout:
        (left, right), translate = self._edges(period), self.translate
        value = value_text(period, self.species)
        if period.is_unlured_zero(self.species):
            value = translate("no data")
        elif value:
            value = translate("%(n)s a night") % {"n": value}
        else:
            value = translate("%(n)s in all") % {"n": _total_text(period, self.species)}
        notes = [flag.replace("_", " ") for flag in _FLAGS_SHOWN if flag in period.flags]
        if self.species in period.unlured:
            notes.append("no lure")
        x = self.width - _RIGHT
        texts = [Text(x, self.top - 7, f"{period.last:%m-%d}: {value}", "end")]
        if notes:
            texts.append(Text(x, self.top + 12, ", ".join(map(translate, notes)), "end"))
        area = Rectangle(left, self.top, right - left, self.floor - self.top + 5, None)
        return Readout(area, texts)


def _total_text(period: Period, species: str) -> str:
    count = period.count(species)
    lower, upper = period.count_bounds(species) or (0, 0)
    return str(count) if lower == upper else f"{count} ({lower}–{upper})"


def _key(
    y: int, width: int, translate: Translate, curves: Sequence[Curve], stages: Sequence[Stage]
) -> tuple[list[Shape], int]:
    """The shapes, and the height at which they end."""
    samples: dict[str, Callable[[float, float], Shape]] = {
        "none caught": lambda x, y: Circle(x + 6, y - 4, 3, _WHITE),
        "no data": lambda x, y: Rectangle(x, y - 10, 12, 12, _GAP),
        "no lure": lambda x, y: Rectangle(x, y - 10, 12, 12, _NO_LURE),
        "least to most": lambda x, y: Rectangle(x, y - 10, 12, 12, None),
        "total of unknown nights": lambda x, y: Circle(x + 6, y - 4, 3.5, INK),
    }

    def stroke(colour: str, thick: float, dashed: bool) -> Callable[[float, float], Shape]:
        return lambda x, y: Line([(x, y - 4), (x + 12, y - 4)], colour, thick, dashed)

    labelled = {translate(english): sample for english, sample in samples.items()}
    labelled |= {curve.name: stroke(curve.colour, 1.5, curve.dashed) for curve in curves}
    labelled |= {stage.name: stroke(stage.colour, 5, False) for stage in stages}
    shapes: list[Shape] = []
    x = 4.0
    for label, sample in labelled.items():
        room = 30 + sum(6.4 if letter.isascii() else 11 for letter in label)
        if x + room > width:
            x, y = 4, y + _KEY_ROW
        shapes += [sample(x, y), Text(x + 17, y, label, size=11)]
        x += room
    return shapes, y


def _number(value: float) -> str:
    return f"{round(value, 2 if value < 1 else 1):g}"


def _round_up(value: float) -> float:
    value = max(value, _LEAST_SCALE)
    power = 10 ** math.floor(math.log10(value))
    return float(next(step * power for step in (1, 2, 3, 5, 10) if step * power >= value))
