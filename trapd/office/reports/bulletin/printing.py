"""The bulletin as one self-contained HTML file, or as a PDF."""

import math
import threading
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import zip_longest

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from trapd.analysis.forecast.dates import whether_tested
from trapd.analysis.forecast.outlooks import Outlook
from trapd.analysis.season.drawing import Chart, Circle, Line, Shape, as_svg
from trapd.analysis.season.rates import mean_of
from trapd.errors import TrapError, UsageError
from trapd.notices import Notice, day_and_month, in_language, name_of
from trapd.office.county.forecasts import CREDIT_LINK
from trapd.office.reports.bulletin.week import (
    FORECAST_TRAPS,
    WEEKS_AHEAD,
    WEEKS_BACK,
    SpeciesWeek,
    Week,
)
from trapd.office.reports.maps import Map, grade_colour, grade_key, map_key, shortened, width_of
from trapd.species import colour_of
from trapd.ui.language import translations

# With these limits the fullest bulletin has two pages, before its grades and every site's season.
MOST_NOTE_LINES, MOST_TITLE_LETTERS = 12, 60
_LINE_LETTERS, _BLANK_LINES = 90, 4
_MOST_SPECIES, _MOST_OUTLOOKS, _MOST_MAPS = 6, 6, 4
_MAP_SIZES = {1: (180, 130), 2: (88, 90), 3: (88, 70), 4: (88, 70)}
_LESS_MAP_PER_LINE = 0.028  # of its height, for each line of advice
_printing = threading.Lock()  # Pango's fonts may not be shared between threads
_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
)


@dataclass(frozen=True)
class Words:
    """The agronomist's own. Without `notes`, the bulletin has lines to write on."""

    language: str = "en"
    title: str = ""
    issuer: str = ""
    notes: str = ""

    @property
    def lines(self) -> int:
        widths = map(width_of, self.notes.strip().splitlines())
        return sum(math.ceil(width / _LINE_LETTERS) or 1 for width in widths)

    def __post_init__(self) -> None:
        if self.lines > MOST_NOTE_LINES:
            raise UsageError(Notice("notes_too_long", lines=self.lines, most=MOST_NOTE_LINES))
        if max(map(width_of, (self.title, self.issuer))) > MOST_TITLE_LETTERS:
            raise UsageError(Notice("title_too_long", most=MOST_TITLE_LETTERS))


def as_html(week: Week, words: Words) -> str:
    language = words.language
    shown = week.species[:_MOST_SPECIES]
    caught = [one for one in shown if one.state.mean.per_night]
    mapped = (caught or [one for one in shown if one.this_week][:1])[:_MOST_MAPS]
    placed = [trap for trap in week.traps.values() if trap.place]
    width, height = _MAP_SIZES[len(mapped) or 1]
    share = 1 - _LESS_MAP_PER_LINE * (words.lines or _BLANK_LINES * 2)
    return _templates.get_template("bulletin.html").render(
        week=week,
        words=words,
        shown=shown,
        caught=caught,
        mapped=mapped,
        map=Map(placed, width, round(height * share)) if placed and mapped else None,
        outlooks=_chosen_outlooks(shown, week.day),
        blank_lines=_BLANK_LINES,
        headlines=_headlines(shown, week.day),
        is_general=partial(_is_general, shown),
        whether_tested=whether_tested,
        titles={trap.id: trap.title for trap in week.traps.values()},
        shortened=shortened,
        map_key=map_key,
        grade_key=grade_key,
        grade_colour=grade_colour,
        curves=_curves,
        weeks_back=WEEKS_BACK,
        forecast_traps=FORECAST_TRAPS,
        credit_link=CREDIT_LINK,
        mean=mean_of,
        _=lambda english, **values: escape(translations(language).gettext(english)) % values,
        name=lambda key: shortened(name_of(key, language), 28),
        said=partial(in_language, language=language),
        day=lambda day: _day(day, language),
        days=partial(_days, language=language),
    )


def as_pdf(week: Week, words: Words) -> bytes:
    try:
        from weasyprint import HTML
    except (ImportError, OSError):
        raise TrapError(Notice("pdf_unavailable")) from None
    with _printing:
        document = HTML(string=as_html(week, words)).render()
        pdf: bytes = document.write_pdf()
    lacking = [chr(code) for font in document.fonts.values() for code in font.missing]
    if any(width_of(letter) == 2 and letter.isalpha() for letter in lacking):
        raise TrapError(Notice("pdf_font_missing"))
    return pdf


def _chosen_outlooks(species: list[SpeciesWeek], day: date) -> list[Outlook]:
    """Those of the headlines, and then each species' largest group before any one's second."""
    by_size = [sorted(one.outlooks, key=lambda outlook: -len(outlook.traps)) for one in species]
    chosen = _headlines(species, day)
    chosen += [o for rank in zip_longest(*by_size) for o in rank if o and o not in chosen]
    return [o for one in species for o in one.outlooks if o in chosen[:_MOST_OUTLOOKS]]


def _headlines(species: list[SpeciesWeek], day: date) -> list[Outlook]:
    """For the most caught species, the largest group of traps whose larvae are still to hatch."""
    ahead = [[o for o in one.outlooks if o.larvae and o.larvae.date >= day] for one in species]
    return [max(own, key=lambda outlook: len(outlook.traps)) for own in ahead if own][:3]


def _is_general(species: list[SpeciesWeek], outlook: Outlook) -> bool:
    """Whether it holds for so many traps that naming one would mislead."""
    asked = next(len(one.forecasts) for one in species if one.key == outlook.species)
    return len(outlook.traps) >= max(5, asked * 2 / 3)


def _curves(one: SpeciesWeek) -> Markup:
    """This year's weekly means beside last year's. A unit is a tenth of a millimetre."""
    top = max(0.5, *(mean or 0 for mean in one.curve + one.last_year_s_curve))
    step, colour = 340 / (WEEKS_BACK + WEEKS_AHEAD), colour_of(one.key)

    def points(means: list[float | None]) -> list[tuple[float, float] | None]:
        return [
            None if mean is None else (10 + n * step, 80 - 70 * mean / top)
            for n, mean in enumerate(means)
        ]

    own = points(one.curve)
    shapes: list[Shape] = [
        Line([(10, 80), (350, 80)], "#ccc", 1.5),
        Line(points(one.last_year_s_curve), "#888", 3, dashed=True),
        Line(own, colour, 5.5),
    ]
    if own[-1]:
        shapes.append(Circle(*own[-1], 8, colour))
    return Markup(as_svg(Chart(360, 90, shapes)))


def _day(day: date, language: str) -> str:
    return (
        day_and_month(day, language).replace(" ", "") if language == "zh" else f"{day.day} {day:%b}"
    )


def _days(first: date, last: date, language: str) -> str:
    if first == last:
        return _day(first, language)
    if first.month != last.month:
        return f"{_day(first, language)} – {_day(last, language)}"
    if language == "zh":
        return f"{first.month}月{first.day}–{last.day}日"
    return f"{first.day}–{_day(last, language)}"
