"""The tables that the API and the Excel buttons give."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any, Literal, NamedTuple

from sqlalchemy import Boolean, Date, Integer, Text, bindparam, column, select, table
from sqlalchemy.types import TypeEngine

from trapd.analysis.flights.withdrawals import alert_text
from trapd.analysis.forecast.dates import WINDOWS, Forecast
from trapd.notices import in_language
from trapd.office.county.forecasts import stored_forecasts
from trapd.office.county.rates import start_of, week_to
from trapd.office.county.season_summary import season_summaries
from trapd.office.county.trap_states import TrapState, trap_states
from trapd.office.store.sites import sites_of
from trapd.office.store.traps import KnownTrap
from trapd.records import Alert
from trapd.storage.columns import Row, Utc
from trapd.storage.history import Database
from trapd.storage.tables import alerts

Kind = Literal["string", "integer", "number", "boolean", "date", "date-time", "object"]


def N_(english: str) -> str:
    """Marks a heading, which is translated when it is shown."""
    return english


class Column(NamedTuple):
    key: str
    kind: Kind
    heading: str


@dataclass
class Query:
    """`day` ends a week or a season. `since` and `until` choose among catches and alerts."""

    store: Database
    traps: Sequence[KnownTrap]
    day: date
    since: date = date(1900, 1, 2)
    until: date = date(2999, 1, 1)
    language: str = "en"

    @property
    def only_trap(self) -> str | None:
        return self.traps[0].id if len(self.traps) == 1 else None

    @cached_property
    def states(self) -> dict[str, list[TrapState]]:
        only = [self.only_trap] if self.only_trap else None
        found = defaultdict(list)
        for state in trap_states(self.store, week_to(self.day), only):
            found[state.trap].append(state)
        return found

    @cached_property
    def forecasts(self) -> dict[str, list[Forecast]]:
        found = defaultdict(list)
        for forecast in stored_forecasts(self.store, self.only_trap):
            found[forecast.trap].append(forecast)
        return found


class Table(NamedTuple):
    """`rows_of` takes one trap, or the traps of one site if the table is `by_site`."""

    about: str
    columns: Sequence[Column]
    rows_of: Callable[[Query, list[KnownTrap]], Iterable[Row]]
    by_site: bool = False

    def rows(self, query: Query, from_trap: str = "") -> Iterator[tuple[str, Row]]:
        """Each with the id of its trap, or of its site's first, in the order of those."""
        traps = sorted(query.traps)
        groups = [site.traps for site in sites_of(traps)] if self.by_site else [[t] for t in traps]
        for group in sorted(groups):
            if group[0].id >= from_trap:
                for row in self.rows_of(query, group):
                    yield group[0].id, row


TRAP = Column("trap", "string", N_("Trap"))
_SITE = Column("site", "string", N_("Site")), Column("area", "string", N_("Area"))
PLACE = (
    Column("name", "string", N_("Name")),
    *_SITE,
    Column("latitude", "number", N_("Latitude")),
    Column("longitude", "number", N_("Longitude")),
)
_SPECIES = Column("species", "string", N_("Species"))
_REVISION = Column("revision", "integer", N_("Revision"))
_NIGHTS = Column("nights", "integer", N_("Nights"))
_PER_NIGHT = Column("per_night", "number", N_("Moths per night"))
_MODEL = Column("model", "string", N_("Model"))
_SIMULATED = Column("simulated", "boolean", N_("simulated"))
_ADVICE = Column("advice", "string", N_("Advice"))
_CATCH_COLUMNS = (
    TRAP,
    Column("reading_id", "string", N_("Reading")),
    _REVISION,
    Column("sequence", "integer", N_("Sequence number")),
    Column("series", "integer", N_("Series")),
    Column("date", "date", N_("Day")),
    Column("started_at", "date-time", N_("From")),
    Column("ended_at", "date-time", N_("To")),
    _SPECIES,
    Column("count", "integer", N_("Moths")),
    _NIGHTS,
    _PER_NIGHT,
    Column("lower", "integer", N_("At least")),
    Column("upper", "integer", N_("At most")),
    Column("provisional", "boolean", N_("Name is provisional")),
    Column("flags", "string", N_("Flags")),
    _MODEL,
    _SIMULATED,
)
_TYPES: dict[Kind, TypeEngine[Any]] = {"boolean": Boolean(), "date": Date(), "date-time": Utc()}
_TYPES |= {"string": Text(), "integer": Integer()}
_view = table("catches", *(column(one.key, _TYPES.get(one.kind)) for one in _CATCH_COLUMNS))
_CATCHES = (
    select(_view)
    .where(_view.c.trap == bindparam("trap"))
    .where(_view.c.date.between(bindparam("since"), bindparam("until")))
    .order_by(*_view.c["ended_at", "reading_id", "species"])
)
_ALERTS = (
    select(alerts)
    .where(alerts.c.trap == bindparam("trap"))
    .where(alerts.c.at >= bindparam("since"), alerts.c.at < bindparam("until"))
    .order_by(alerts.c.at, alerts.c.id)
)
_STAGES = N_("Flight"), N_("eggs"), N_("young larvae"), N_("Third instar"), N_("next flight")
_ENDS = {"": "", "_earliest": N_("earliest"), "_latest": N_("latest")}


def place_of(trap: KnownTrap) -> Row:
    return {one.key: getattr(trap, one.key) for one in PLACE} | {"name": trap.title}


def _traps(_: Query, traps: list[KnownTrap]) -> Iterator[Row]:
    (trap,) = traps
    in_use = {"hand_counted": trap.hand_counted, "retired": trap.retired}
    yield {"trap": trap.id, **place_of(trap), **in_use}


def _catches(query: Query, traps: list[KnownTrap]) -> Iterator[Row]:
    for row in query.store.rows(_CATCHES, trap=traps[0].id, since=query.since, until=query.until):
        yield row._asdict()


def _alerts(query: Query, traps: list[KnownTrap]) -> Iterator[Row]:
    since, until = start_of(query.since), start_of(query.until + timedelta(1))
    for alert in query.store.records(Alert, _ALERTS, trap=traps[0].id, since=since, until=until):
        row = alert.model_dump(exclude={"key", "code", "arguments"})
        yield row | {"text": in_language(alert_text(alert), query.language)}


def _forecasts(query: Query, traps: list[KnownTrap]) -> Iterator[Row]:
    for one in query.forecasts[traps[0].id]:
        row = {name: getattr(one, name) for name in ("trap", "species", "day", "model", "tested")}
        for stage in WINDOWS:
            days = getattr(one, stage) or (None, None, None)
            row |= {stage + end: day for end, day in zip(_ENDS, days, strict=True)}
        yield row | {"advice": in_language(one.advice, query.language)}


def _rates(query: Query, traps: list[KnownTrap]) -> Iterator[Row]:
    week = week_to(query.day)
    for state in sorted(query.states[traps[0].id], key=lambda state: state.species):
        rate, advice = state.rate, state.advice
        yield {
            "trap": state.trap,
            "species": state.species,
            "first_night": week.first,
            "last_night": week.last,
            "nights": rate.nights,
            "per_night": rate.per_night,
            "lower": rate.lower if rate.nights else None,
            "upper": rate.upper,
            "flight": state.flight,
            "flight_since": state.flight_since,
            "grade": advice.grade if advice else None,
            "grade_at_most": advice.at_most if advice else None,
            "advice": advice.words if advice else None,
        }


def _seasons(query: Query, traps: list[KnownTrap]) -> Iterator[Row]:
    (site,) = sites_of(traps)
    for one in season_summaries(query.store, site, query.day):
        yield {
            "site": site.name,
            "area": site.area,
            "traps": len(traps),
            "species": one.species,
            "day": query.day,
            "first_catch": one.first_catch,
            "peak": one.peak,
            "peak_per_night": one.peak_per_night,
            **dict(zip(("day_16", "day_50", "day_84"), one.share_days, strict=True)),
            "total": one.total.moths,
            "lower": one.total.lower,
            "upper": one.total.upper,
            "nights": one.total.nights,
            "last_year_total": one.last_year.moths,
            "last_year_nights": one.last_year.nights,
        }


TABLES = {
    "traps": Table(
        "Every trap, with its site, area and place.",
        (
            TRAP,
            *PLACE,
            Column("hand_counted", "boolean", N_("hand counts")),
            Column("retired", "boolean", N_("retired")),
        ),
        _traps,
    ),
    "catches": Table(
        "A row for each reading and species. A count of null is no data.", _CATCH_COLUMNS, _catches
    ),
    "alerts": Table(
        "Pest alerts and faults, each in its present state.",
        (
            TRAP,
            Column("id", "string", N_("Alert")),
            _REVISION,
            Column("kind", "string", N_("Kind")),
            _SPECIES,
            Column("state", "string", N_("State")),
            Column("at", "date-time", N_("Time")),
            Column("text", "string", N_("Text")),
            Column("figures", "object", ""),
            _SIMULATED,
        ),
        _alerts,
    ),
    "forecasts": Table(
        "The latest forecast for each trap and species.",
        (
            TRAP,
            _SPECIES,
            Column("day", "date", N_("Day")),
            _MODEL,
            Column("tested", "boolean", N_("model tested on flights")),
            *(
                Column(stage + end, "date", f"{heading}, {word}" if word else heading)
                for stage, heading in zip(WINDOWS, _STAGES, strict=True)
                for end, word in _ENDS.items()
            ),
            _ADVICE,
        ),
        _forecasts,
    ),
    "rates": Table(
        "Moths per night in the seven nights up to `day`, with the flight and the grade.",
        (
            TRAP,
            _SPECIES,
            Column("first_night", "date", N_("From")),
            Column("last_night", "date", N_("To")),
            _NIGHTS,
            _PER_NIGHT,
            Column("lower", "number", N_("At least")),
            Column("upper", "number", N_("At most")),
            Column("flight", "string", N_("Flight")),
            Column("flight_since", "date", N_("Since")),
            Column("grade", "integer", N_("Grade")),
            Column("grade_at_most", "integer", N_("Highest possible grade")),
            _ADVICE,
        ),
        _rates,
    ),
    "seasons": Table(
        "Each site's season up to `day`, in moths per trap.",
        (
            *_SITE,
            Column("traps", "integer", N_("Traps")),
            _SPECIES,
            Column("day", "date", N_("Up to")),
            Column("first_catch", "date", N_("First catch")),
            Column("peak", "date", N_("Peak")),
            Column("peak_per_night", "number", N_("Moths per night at the peak")),
            *(Column(f"day_{share}", "date", f"{share} %") for share in (16, 50, 84)),
            Column("total", "number", N_("Total per trap")),
            Column("lower", "number", N_("At least")),
            Column("upper", "number", N_("At most")),
            _NIGHTS,
            Column("last_year_total", "number", N_("Last year")),
            Column("last_year_nights", "integer", N_("Nights last year")),
        ),
        _seasons,
        by_site=True,
    ),
}
