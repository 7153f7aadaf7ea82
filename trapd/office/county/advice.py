"""The agronomist's table: a species, a crop stage and moths per night lead to a grade and words."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select

from trapd.analysis.flights.rules import PestEvent
from trapd.analysis.season.periods import Period
from trapd.analysis.season.rates import Rate, rate_of
from trapd.notices import Notice
from trapd.office.county.crop_stages import CropStages
from trapd.office.county.rates import Rates, Span
from trapd.office.store.tables import advice_rules
from trapd.storage.history import Database
from trapd.storage.reader import TrapDatabase

GRADES = (1, 2, 3, 4, 5)
ANY_STAGE = ""
_WEEK = 7
# A grade that catches fall below, and reach again within so long, is no news.
_STILL_TOLD = timedelta(days=14)


class AdviceRule(NamedTuple):
    """It holds from `per_night` moths up to the next rule's."""

    species: str
    stage: str
    per_night: float
    grade: int
    words: str


class Advice(NamedTuple):
    """`at_most` is the grade of the count's upper bound."""

    grade: int
    words: str
    at_most: int

    @property
    def is_sure(self) -> bool:
        return self.at_most == self.grade

    @property
    def text(self) -> str:
        return str(self.grade) if self.is_sure else f"{self.grade}–{self.at_most}"


class AdviceTable:
    def __init__(self, rules: Iterable[AdviceRule]) -> None:
        self.rules = sorted(rules)
        self.species = {rule.species for rule in self.rules}
        self._rising: dict[tuple[str, str], list[AdviceRule]] = defaultdict(list)
        for rule in self.rules:
            self._rising[rule.species, rule.stage].append(rule)

    @classmethod
    def of_store(cls, store: Database) -> "AdviceTable":
        if isinstance(store, TrapDatabase):
            return cls(())
        return cls(map(AdviceRule._make, store.rows(select(advice_rules))))

    def advice(self, species: str, stage: str | None, rate: Rate) -> Advice | None:
        """A stage's own rules come before those for any stage. No data has no grade."""
        rules = self._rising.get((species, stage or ANY_STAGE))
        rules = rules or self._rising.get((species, ANY_STAGE))
        if not rules or rate.per_night is None:
            return None
        grade, words, at_most = GRADES[0], "", GRADES[0]
        for rule in rules:
            if rate.upper is not None and rule.per_night > max(rate.per_night, rate.upper):
                break
            at_most = rule.grade
            if rule.per_night <= rate.per_night:
                grade, words = rule.grade, rule.words
        return Advice(grade, words, at_most)

    def for_rates(self, store: Database, rates: Rates, day: date) -> dict[tuple[str, str], Advice]:
        """By trap and species, with the crop as it stood on `day`."""
        if not self.rules:
            return {}
        stages, found = CropStages(store, Span(day, day)), {}
        stage_at = {trap: stages.at(trap, day) for trap in {trap for trap, _ in rates}}
        for (trap, species), rate in rates.items():
            if species in self.species:
                advice = self.advice(species, stage_at[trap], rate)
                if advice:
                    found[trap, species] = advice
        return found

    def rises(
        self, trap: str, history: Sequence[Period], species: str, stages: CropStages
    ) -> list[PestEvent]:
        """Each count at which the grade of the last seven nights rose above the lowest."""
        found: list[PestEvent] = []
        nights: dict[date, Period] = {}
        for period in history if species in self.species else ():
            day = period.last
            nights |= dict.fromkeys(period.mornings, period)
            week = (day - timedelta(back) for back in range(_WEEK))
            rate = rate_of([nights[night] for night in week if night in nights], species)
            advice = self.advice(species, stages.at(trap, day), rate)
            if advice is None or advice.grade == GRADES[0] or period.caught(species) is None:
                continue
            event = _event(species, day, rate, advice)
            last = (found[-1].latest or found[-1]) if found else None
            if not last or day - last.day > _STILL_TOLD or advice.grade > last.figures["grade"]:
                found.append(event)
            elif advice.grade == last.figures["grade"]:
                found[-1] = found[-1]._replace(latest=event)
        return found


def save_rules(connection: Connection, rules: Sequence[AdviceRule]) -> None:
    """They replace the whole table."""
    connection.execute(delete(advice_rules))
    if rules:
        connection.execute(insert(advice_rules), [rule._asdict() for rule in rules])


def _event(species: str, day: date, rate: Rate, advice: Advice) -> PestEvent:
    per_night = rate.per_night or 0.0
    text = Notice("grade", species=species, grade=advice.grade, per_night=per_night)
    notes: list[str] = []
    if rate.bounds_text:
        notes.append(Notice("count_uncertain", lower=rate.lower, upper=rate.upper))
    if advice.words:
        notes.append(advice.words)
    if notes:
        text = Notice("with_notes", alert=text, notes=notes)
    figures = {"per_night": round(per_night, 2), "grade": advice.grade}
    return PestEvent("grade", species, day, text, figures)
