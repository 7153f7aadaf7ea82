"""Checks and counts scouts' photos, and has the office's model learn from their reviews."""

import logging
import threading
from collections.abc import Collection
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, exists, select

from trapd.analysis.catch.corrections import in_force, is_finished, unsettled
from trapd.analysis.catch.scale import fits_width, lengths_mm
from trapd.analysis.review.accuracy import with_checked_bounds
from trapd.errors import PhotoError, TrapError
from trapd.files import write_whole
from trapd.mqtt.pieces import packed
from trapd.notices import Notice, as_fields
from trapd.office.receiving.parts import Part
from trapd.office.review.moth_lists import MothList, load_list, save_list
from trapd.office.review.pictures import jpeg_of, save_own_picture
from trapd.office.review.queue import place_in_queue
from trapd.office.sheets.doubts import is_spike
from trapd.office.store.database import Fleet
from trapd.office.store.tables import desk_corrections, visits
from trapd.office.visits import worker as jobs
from trapd.office.visits.entering import last_counts
from trapd.office.visits.readings import change_visit, checks_of, old_moths, season_before
from trapd.office.visits.visit import Visit, find_visit, save_visit, visits_where
from trapd.office.visits.worker import EarlierPhoto, PhotoWorker
from trapd.records import Findings, PeriodStart
from trapd.species import NOT_A_MOTH, tally, total_of
from trapd.vision.teaching.lessons import CheckedTray, Lessons

log = logging.getLogger(__name__)
_CHECK_SECONDS, _COUNT_SECONDS, _TEACH_SECONDS = 30, 100, 600
_AFTER_A_FAILURE = timedelta(minutes=10)
_REVIEWS_KEPT = 100  # as lessons. Each moth of each is weighed whenever the model is loaded
_AWAITS_COUNT = visits.c.photo.in_(("new", "checked"))
_AWAITS_TEACHING = visits.c.untaught & ~exists().where(
    desk_corrections.c.trap == visits.c.trap,
    desk_corrections.c.reading_id == visits.c.id,
    desk_corrections.c.awaits_answer,
)


def checked(worker: PhotoWorker, visit: Visit, original: bytes) -> tuple[Visit, dict[str, bytes]]:
    """The visit with its photo checked or refused, and the straightened picture by its kind."""
    scale = visit.width_mm, visit.liner_mm, visit.corners
    try:
        jpeg, width_mm, flags = worker.run(_CHECK_SECONDS, jobs.straighten, original, *scale)
    except PhotoError as error:
        return visit.but(photo="refused", problem=as_fields(str(error), "en")), {}
    return visit.but(photo="checked", width_mm=width_mm, photo_flags=flags), {"photo": jpeg}


class PhotoCounter(Part):
    """It works in a thread of its own, or messages to people would wait for it."""

    def __init__(self, fleet: Fleet, store: str) -> None:
        self.fleet, self.worker = fleet, PhotoWorker(store)
        self._thread = threading.Thread()
        self._failed_at: dict[str, datetime] = {}

    def chore(self, now: datetime) -> None:
        if self._thread.is_alive():
            return
        failed = self._failed_at.items()
        self._failed_at = {key: at for key, at in failed if abs(now - at) < _AFTER_A_FAILURE}
        if self._next(_AWAITS_COUNT | _AWAITS_TEACHING):
            self._thread = threading.Thread(target=self.work, args=(now,), daemon=True)
            self._thread.start()

    def work(self, now: datetime, trap: str | None = None) -> None:
        """Until no photo waits, of that trap or of any. One that fails holds up no other."""
        wanted = _AWAITS_COUNT if trap is None else _AWAITS_COUNT & (visits.c.trap == trap)
        while visit := self._next(_AWAITS_TEACHING) or self._next(wanted):
            try:
                if visit.photo == "new":
                    self._check(visit, now)
                elif visit.photo == "checked":
                    self._count(visit, now)
                else:
                    self._teach(visit)
            except (TrapError, OSError, ValueError) as error:
                log.error(
                    "%s: its photo of %s will be tried again: %s", visit.trap, visit.day, error
                )
                self._failed_at[visit.id] = now
                self._note_failure(visit, error)

    def _next(self, wanted: ColumnElement[bool]) -> Visit | None:
        """The oldest, since a photo is compared with the one before it."""
        query = select(visits.c.id).where(wanted, visits.c.id.not_in(list(self._failed_at)))
        with self.fleet.engine.connect() as connection:
            found = connection.scalar(query.order_by(visits.c.at).limit(1))
            return find_visit(connection, found) if found else None

    def _note_failure(self, visit: Visit, error: Exception) -> None:
        with self.fleet.writing() as connection:
            present = _as_it_is_now(connection, visit)
            if present.photo in ("new", "checked"):
                change_visit(connection, present.but(problem=as_fields(str(error), "en")))

    def _check(self, visit: Visit, now: datetime) -> None:
        with self.fleet.engine.connect() as connection:
            original = jpeg_of(connection, visit.trap, visit.id, "original")
        done, pictures = checked(self.worker, visit.but(problem=None), original or b"")
        with self.fleet.writing() as connection:
            present = _as_it_is_now(connection, visit)
            if present.photo == "new":
                for kind, jpeg in pictures.items():
                    save_own_picture(connection, visit.trap, visit.id, kind, jpeg, now)
                found = done.model_dump(include={"photo", "problem", "width_mm", "photo_flags"})
                change_visit(connection, present.but(**found))

    def _count(self, visit: Visit, now: datetime) -> None:
        assert visit.width_mm
        with self.fleet.engine.connect() as connection:
            jpeg = jpeg_of(connection, visit.trap, visit.id, "photo")
            own = visits_where(connection, visits.c.trap == visit.trap)
            old, checks = old_moths(season_before(own, visit)), checks_of(connection)
            earlier, start = None, PeriodStart(baseline_unknown=old.gap, gap=old.gap)
            if old.photo:
                listed = load_list(connection, visit.trap, old.photo.id)
                earlier_jpeg = jpeg_of(connection, visit.trap, old.photo.id, "photo")
                earlier = EarlierPhoto(earlier_jpeg, listed.moths if listed else None)
                start = start.but(hidden=listed.findings.count.hidden if listed else 0)
        if jpeg is None:  # it made way for newer ones, so its last count stands
            with self.fleet.writing() as connection:
                present = _as_it_is_now(connection, visit)
                change_visit(connection, present.but(photo="counted", counted_against=old.key))
            return
        self.worker.run(_TEACH_SECONDS, jobs.load_model)
        count, width, height = self.worker.run(
            _COUNT_SECONDS, jobs.count, jpeg, visit.width_mm, visit.lures, earlier
        )
        findings = Findings(
            revision=1,
            end=visit.at,
            nights=None,
            width=width,
            height=height,
            width_mm=visit.width_mm,
            start=start,
            count=with_checked_bounds(count, checks),
            listed=visit.lures,
        )
        with self.fleet.writing() as connection:
            present = _as_it_is_now(connection, visit)
            if present.photo == "checked":
                _save_count(connection, present.but(counted_against=old.key), findings, now)

    def _teach(self, visit: Visit) -> None:
        """As on a trap: each moth that a person named is an example, and the model is fitted to
        the last photos whose reviews were finished.
        """
        with self.fleet.engine.connect() as connection:
            listed = load_list(connection, visit.trap, visit.id)
            jpeg = jpeg_of(connection, visit.trap, visit.id, "photo")
            reviewed = select(visits.c.id).where(visits.c.reviewed).order_by(visits.c.at.desc())
            too_old = connection.scalars(reviewed.offset(_REVIEWS_KEPT).limit(10)).all()
        if listed and jpeg:
            self._learn(visit, listed, jpeg, too_old)
        with self.fleet.writing() as connection:
            latest = load_list(connection, visit.trap, visit.id)
            if not (listed and latest) or len(latest.sent) == len(listed.sent):
                save_visit(connection, _as_it_is_now(connection, visit).but(untaught=False))

    def _learn(self, visit: Visit, listed: MothList, jpeg: bytes, forget: Collection[str]) -> None:
        folder, findings = self.worker.folder, listed.findings
        lessons, name = Lessons(folder), f"checked/{visit.id.partition(':')[2]}.jpg"
        write_whole(folder / name, jpeg)
        words = {one.moth_id: one for one in in_force(listed.judgements)}
        self.worker.run(
            _TEACH_SECONDS,
            jobs.learn,
            folder / name,
            findings.width_mm,
            visit.id,
            [*words.values()],
        )
        judged = [moth for moth in listed.moths if moth.reviewed]
        others = [moth for moth in listed.moths if not moth.reviewed]
        tray = CheckedTray(
            photo=name,
            sequence=int(visit.at.timestamp()),
            width_mm=findings.width_mm,
            outline=None,
            review=visit.id,
            moths=tuple(moth.box for moth in judged if moth.species != NOT_A_MOTH),
            unjudged=tuple(find.box for find in (*others, *unsettled(findings, listed.moths))),
            total=total_of(listed.moths),
        )
        lessons.set_checked(visit.id, tray if is_finished(findings, listed.moths) else None)
        for review in forget:
            lessons.set_review(review, {})
        in_use = {folder / one.photo for one in lessons.checked().values()}
        for file in set(folder.glob("checked/*.jpg")) - in_use:
            file.unlink()
        self.worker.stop()  # the next count loads the new lessons


def _as_it_is_now(connection: Connection, visit: Visit) -> Visit:
    """A person may have changed it while the worker was busy."""
    return find_visit(connection, visit.id) or visit


def _save_count(connection: Connection, visit: Visit, findings: Findings, now: datetime) -> None:
    count, is_first = findings.count, load_list(connection, visit.trap, visit.id) is None
    save_list(connection, visit.trap, visit.id, packed(findings), now)
    fits = fits_width(lengths_mm(count.moths, findings.width / findings.width_mm), visit.lures)
    own = {"crowded": count.crowded, "width_doubtful": fits is False}
    flags = [flag for flag in visit.photo_flags if flag not in own]
    flags += [flag for flag, holds in own.items() if holds]
    visit = visit.but(photo="counted", photo_flags=tuple(flags), problem=None)
    last = last_counts(connection, [visit.trap], visit.at)
    for species, moths in tally([moth for moth in count.moths if moth.new], ()).items():
        if is_first and not visit.counts and is_spike(moths, last[visit.trap, species]):
            question = Notice("visit_far_out", species=species, count=moths)
            visit = visit.but(question=visit.question or as_fields(question, "en"))
    change_visit(connection, visit)
    listed = load_list(connection, visit.trap, visit.id)
    if listed and not (visit.counts or visit.removed):
        place_in_queue(connection, listed, now)
