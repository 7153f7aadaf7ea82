"""A trap's store, with a method for each change. Each is stored whole or not at all."""

import errno
import sqlite3
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from sqlalchemy.exc import DBAPIError

from trapd.errors import cause_of
from trapd.notices import Notice
from trapd.records import (
    Alert,
    Answer,
    BackedClock,
    Capture,
    Check,
    Corners,
    Correction,
    DataUse,
    Lure,
    Message,
    Reading,
    Resent,
    Stamp,
    Sweep,
    TrustedOffice,
)
from trapd.storage.changes import Change
from trapd.storage.writer import Writer

STORAGE_ERRORS = (OSError, sqlite3.Error, DBAPIError)


def is_storage_error(error: Exception, directory: Path) -> bool:
    """An OSError may as well come from a device, the network or a lack of memory."""
    if not isinstance(error, OSError):
        return isinstance(error, STORAGE_ERRORS)
    if error.errno in (errno.ENOMEM, errno.EMFILE, errno.ENFILE):
        return False
    if not isinstance(error.filename, str | Path):
        return error.errno in (errno.ENOSPC, errno.EROFS, errno.EDQUOT)
    path = Path(error.filename)
    return path.is_relative_to(directory) or directory.is_relative_to(path)


def storage_problem(error: Exception) -> str:
    cause = error.orig if isinstance(error, DBAPIError) else error
    advice = Notice("check_disk")
    if isinstance(cause, PermissionError):
        advice = Notice("check_owner")
    elif "database is locked" in str(cause):
        advice = Notice("close_database")
    return Notice(
        "storage_failed",
        cause=cause_of(cause) if isinstance(cause, OSError) else cause,
        advice=advice,
    )


class Store(Writer):
    def mark_capture_started(self, capture: Capture) -> None:
        self._set_state(capturing=capture)

    def mark_capture_abandoned(self) -> None:
        self._set_state(capturing=None)

    def mark_capture_finished(self, capture: Capture) -> None:
        state: dict[str, object] = {"capturing": None}
        if capture.usable:
            state["needs_fresh_capture"] = False
        if capture.usable and capture.purpose == "catch":
            state["catch_unrecorded"] = False
        self._commit(Change(captures=(capture,), state=state))

    def save_capture(self, capture: Capture, corrections: Sequence[Correction] = ()) -> None:
        self._commit(self._capture_change(capture, corrections))

    def save_reading(
        self,
        reading: Reading,
        capture: Capture,
        messages: Sequence[Message],
        corrections: Sequence[Correction] = (),
        *,
        hurry: bool,
    ) -> None:
        """A reading or a revision. With `hurry`, the next capture comes early."""
        state: dict[str, object] = {"hurry": hurry}
        if capture.scheduled and reading.revision == 1:
            state |= {"last_scheduled": capture.stamp, "tries": 0, "schedule_pause_seconds": 0}
        change = self._capture_change(capture, corrections)
        state |= change.state
        self._commit(change.but(readings=(reading,), messages=tuple(messages), state=state))

    def mark_photos_deleted(self, capture_ids: Sequence[str]) -> None:
        self._commit(Change(deleted_photos=tuple(capture_ids)))

    def mark_sweep_started(self, sweep: Sweep) -> None:
        self._commit(Change(sweeps=(sweep,), state={"chore_tries": 0}))

    def save_alerts(self, alerts: Sequence[Alert], messages: Sequence[Message]) -> None:
        self._commit(Change(alerts=tuple(alerts), messages=tuple(messages)))

    def save_lures(self, lures: Sequence[Lure]) -> None:
        self._commit(Change(lures=tuple(lures)))

    def change_lure_log(
        self, added: Sequence[Lure], deleted_ids: Sequence[str], recount_from: datetime | None
    ) -> None:
        state = {"recount_from": recount_from, "chore_tries": 0} if recount_from else {}
        self._commit(Change(lures=tuple(added), deleted_lures=tuple(deleted_ids), state=state))

    def mark_recounted(self) -> None:
        self._set_state(recount_from=None)

    def tick_lures(self, species: Sequence[str], *, ticked: bool) -> None:
        """A tick on the page is kept until its lure is logged."""
        with self.writing:
            others = [key for key in self.state.ticked_lures if key not in species]
            self._set_state(ticked_lures=[*others, *species] if ticked else others)

    def set_checks(self, checks: Sequence[Check]) -> None:
        self._set_state(checks=tuple(checks))

    def mark_untaught(self, capture_id: str) -> None:
        with self.writing:
            self._set_state(untaught=list(dict.fromkeys([*self.state.untaught, capture_id])))

    def mark_taught(self, capture_id: str) -> None:
        with self.writing:
            self._set_state(untaught=[one for one in self.state.untaught if one != capture_id])

    def mark_service_started(self, now: Stamp) -> None:
        with self.writing:
            unrecorded = self.state.catch_unrecorded or self.state.service_began is None
            self._set_state(service_began=now, catch_unrecorded=unrecorded)

    def mark_service_ended(
        self,
        now: Stamp,
        *,
        series: int,
        catch_unrecorded: bool,
        needs_fresh_capture: bool,
        hold_sweeps: bool,
    ) -> None:
        self._set_state(
            service_began=None,
            service_ended=None if hold_sweeps else now,
            sweep_held_from=now if hold_sweeps else None,
            series=series,
            catch_unrecorded=catch_unrecorded,
            needs_fresh_capture=needs_fresh_capture,
            chore_tries=0,
        )

    def release_sweeps(self) -> None:
        self._set_state(sweep_held_from=None)

    def mark_cycle_tried(self, now: Stamp) -> None:
        self._set_state(tries=self.state.tries + 1, last_try=now)

    def mark_chores_tried(self, now: Stamp) -> None:
        self._set_state(chore_tries=self.state.chore_tries + 1, last_chore=now)

    def mark_chores_done(self) -> None:
        self._set_state(chore_tries=0)

    def set_last_scheduled(self, stamp: Stamp) -> None:
        self._set_state(last_scheduled=stamp)

    def set_backed_clock(self, noted: BackedClock) -> None:
        self._set_state(backed_clock=noted)

    def set_measured_width(self, measured_mm: float, configured_mm: float | None) -> None:
        self._set_state(measured_width_mm=(measured_mm, configured_mm))

    def set_outline(self, mended: Corners | None, configured: Corners | None) -> None:
        self._set_state(mended_outline=(mended, configured) if mended else None)

    def mark_command_run(self, command_id: str) -> None:
        self._commit(Change(commands=(command_id,)))

    def save_answer(self, answer: Answer) -> None:
        self._commit(Change(answers=(answer,)))

    def set_office(self, office: TrustedOffice) -> None:
        self._set_state(office=office)

    def set_office_settings(
        self, settings: dict[str, tuple[str, str | None]], schedule_pause_seconds: float
    ) -> None:
        self._set_state(office_settings=settings, schedule_pause_seconds=schedule_pause_seconds)

    def queue_messages(self, messages: Sequence[Message]) -> None:
        """For what a rebuilt database can do without, such as a picture."""
        self._commit(Change(messages=tuple(messages)), journalled=False)

    def mark_findings_unsent(self, reading_ids: Sequence[str], preview: bool | None = None) -> None:
        """Without `preview`, one that is due stays due."""
        with self.writing:
            due = self.state.unsent_findings
            now = {one: due.get(one, False) if preview is None else preview for one in reading_ids}
            if due | now != due:
                self._commit(Change(state={"unsent_findings": due | now}), journalled=False)

    def mark_findings_sent(self, reading_id: str) -> None:
        with self.writing:
            due = {k: v for k, v in self.state.unsent_findings.items() if k != reading_id}
            self._commit(Change(state={"unsent_findings": due}), journalled=False)

    def set_data_use(self, use: DataUse) -> None:
        self._commit(Change(state={"data_use": use}), journalled=False)

    def queue_again(self, messages: Sequence[Message], resent: Resent) -> None:
        self._commit(Change(messages=tuple(messages), state={"resent": resent}), journalled=False)

    def set_broker_packet_bytes(self, most: int) -> None:
        self._commit(Change(state={"broker_packet_bytes": most}), journalled=False)

    def set_trap_id(self, trap_id: str) -> None:
        self._set_state(trap=trap_id)

    def start_afresh(self, trap_id: str) -> None:
        """Under a new id: a new series, with no baseline, and a reading that is due at once."""
        last = self.last_capture()
        self._set_state(
            trap=trap_id,
            first_capture=last.sequence + 1 if last else 1,
            series=self.state.series + 1,
            last_scheduled=None,
            hurry=False,
            tries=0,
            chore_tries=0,
            needs_fresh_capture=False,
            resent=None,
            office_settings={},
        )

    def save_time(self) -> None:
        self._commit(Change(), journalled=False)

    def _set_state(self, **fields: object) -> None:
        self._commit(Change(state=fields))

    def _capture_change(self, capture: Capture, corrections: Sequence[Correction]) -> Change:
        """A tap in a review leaves the capture as it is, so its moths are not written again."""
        changed = () if capture == self.capture(capture.id) else (capture,)
        is_news = corrections and capture.id not in self.state.untaught
        state = {"untaught": (*self.state.untaught, capture.id)} if is_news else {}
        return Change(captures=changed, corrections=tuple(corrections), state=state)
