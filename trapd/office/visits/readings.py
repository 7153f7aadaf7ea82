"""Works out the readings of a plain trap from its visits, which may arrive in any order."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, select

from trapd.analysis.catch.corrections import is_finished
from trapd.analysis.catch.tally import counted_again, unlured
from trapd.office.review.figures import stored_revisions
from trapd.office.review.moth_lists import MothList, load_list
from trapd.office.sheets.doubts import BETWEEN_SEASONS
from trapd.office.store.tables import IMPORTED_ID, LURE_DAYS, plain_traps, visits
from trapd.office.visits.visit import Visit, find_visit, save_visit, visits_where
from trapd.records import IMPORTED, VISIT, Check, Lure, Moth, Reading
from trapd.species import tally, unless_targets
from trapd.storage.history import NEWEST_READINGS
from trapd.storage.rows import save_readings
from trapd.storage.tables import readings

_SEASON_BREAK = timedelta(days=BETWEEN_SEASONS)
_CHECKS = 30


class OldMoths(NamedTuple):
    """`photo` is the last visit that photographed the same liner.

    After a `gap`, a typed count has taken in moths that lie on the liner and are in no photo.
    """

    photo: Visit | None = None
    gap: bool = False

    @property
    def key(self) -> str:
        """When this changes, the later photo must be counted again."""
        if self.photo is None:
            return f"none {self.gap}"
        return f"{self.photo.id} {self.photo.photo == 'new'} {self.gap}"


class _Start(NamedTuple):
    day: date
    at: datetime


def season_before(own: Sequence[Visit], visit: Visit) -> list[Visit]:
    """Among a trap's visits, those of this one's season that came before it. The last is first."""
    found: list[Visit] = []
    for one in reversed(own):
        if (one.at, one.id) < (visit.at, visit.id) and one.removed != "visit":
            if (found[-1] if found else visit).at - one.at > _SEASON_BREAK:
                break
            found.append(one)
    return found


def old_moths(before: Sequence[Visit]) -> OldMoths:
    """`before` is as `season_before` gives it."""
    gap = False
    for one in before:
        if one.emptied:
            break
        if one.has_good_photo:
            return OldMoths(one, gap)
        gap = gap or any((one.counts or {}).values())
    return OldMoths(None, gap)


def change_visit(connection: Connection, changed: Visit) -> None:
    """Store it. Its reading and the later ones each get a revision, where they differ now."""
    save_visit(connection, changed)
    own = visits_where(connection, visits.c.trap == changed.trap)
    life = connection.scalar(select(plain_traps.c.lure_days).filter_by(trap=changed.trap))
    for visit in own:
        if visit.at < changed.at:
            continue
        before = season_before(own, visit)
        if visit.photo == "counted" and visit.counted_against != old_moths(before).key:
            save_visit(connection, visit.but(photo="checked"))
        listed = load_list(connection, visit.trap, visit.id)
        stored = stored_revisions(connection, visit.trap, visit.id)
        if visit.has_good_photo and not (listed or stored or visit.counts or visit.problem):
            continue  # its count is seconds away
        period = _period_of(connection, visit, before, life or LURE_DAYS)
        reading = _with_counts(period, visit, listed)
        if not stored or reading != stored[-1].but(revision=1):
            revision = stored[-1].revision + 1 if stored else 1
            save_readings(connection, [reading.but(revision=revision)])


def apply_review(connection: Connection, visit_id: str) -> None:
    """After each tap at the desk. The review then comes before a number that was typed earlier."""
    visit = find_visit(connection, visit_id)
    listed = visit and load_list(connection, visit.trap, visit.id)
    if not (visit and listed):
        return
    check = visit.review or Check(
        capture_id=visit.id,
        sequence=int(visit.at.timestamp()),
        model=_new(listed.findings.count.moths),
    )
    visit = visit.but(review=check.but(person=None), untaught=True, counts=None, mended=False)
    if is_finished(listed.findings, listed.moths):
        visit = visit.but(review=check.but(person=_new(listed.moths)))
        if visit.question and visit.question["code"] == "visit_far_out":
            visit = visit.but(question=None)
    change_visit(connection, visit)


def checks_of(connection: Connection, trap: str | None = None) -> list[Check]:
    """For the accuracy card: the last reviews of one plain trap's photos, or of all."""
    conditions = [visits.c.reviewed, visits.c.removed.is_(None)]
    if trap is not None:
        conditions.append(visits.c.trap == trap)
    return [one.review for one in visits_where(connection, *conditions, last=_CHECKS) if one.review]


def _new(moths: Sequence[Moth]) -> dict[str, int]:
    found = tally([moth for moth in moths if moth.new], ())
    return {key: count for key, count in found.items() if count}


def _period_of(
    connection: Connection, visit: Visit, before: Sequence[Visit], lure_days: int
) -> Reading:
    """The reading without its counts."""
    earlier = NEWEST_READINGS.where(
        readings.c.trap == visit.trap,
        readings.c.date.between(visit.day - _SEASON_BREAK, visit.day),
    ).order_by(readings.c.ended_at.desc())
    imported = connection.execute(earlier.where(readings.c.id.startswith(IMPORTED_ID))).first()
    previous = connection.execute(earlier.where(readings.c.ended_at < visit.at)).first()
    starts = [_Start(one.day, one.at) for one in before if one.ends_period]
    if imported:
        starts.append(_Start(imported.date, imported.ended_at))
    start = max(starts, default=None) if visit.ends_period else _Start(visit.day, visit.at)
    log = [
        Lure(id=one.id, species=key, at=one.at, life_days=lure_days)
        for one in reversed(before)
        if one.new_lure
        for key in visit.lures
    ]
    lapsed = unlured(log, start.at if start else None, visit.at, visit.lures)
    flags = {IMPORTED: True, VISIT: True, "start_unknown": not start, "lure_lapsed": lapsed}
    return Reading(
        trap=visit.trap,
        id=visit.id,
        revision=1,
        sequence=0,
        start=min(start.at, visit.at) if start else None,
        end=visit.at,
        nights=max(0, (visit.day - start.day).days) if start else None,
        counts=None,
        unlured=lapsed,
        flags=tuple(flag for flag, holds in flags.items() if holds),
        series=previous.series if previous else visit.day.year,
        timezone=visit.timezone,
        simulated=bool(connection.scalar(select(readings.c.simulated).limit(1))),
    )


def _with_counts(reading: Reading, visit: Visit, listed: MothList | None) -> Reading:
    if visit.removed or visit.question or not (visit.counts or listed):
        why = "removed" if visit.removed else "questioned" if visit.question else "uncounted"
        return reading.but(species=unless_targets(visit.lures), flags=(*reading.flags, why))
    if visit.counts or not listed:
        flags = (*reading.flags, "mended") if visit.mended else reading.flags
        return reading.but(counts=visit.counts, flags=flags)
    findings, count = listed.findings, listed.findings.count
    flags = (*reading.flags, *visit.photo_flags)
    if findings.start.baseline_unknown or not count.compared:
        flags = (*flags, "baseline_unknown")
    reading = reading.but(
        flags=flags, provisional=count.provisional, model=count.model, runtime=count.runtime
    )
    return counted_again(reading, findings, listed.moths)
