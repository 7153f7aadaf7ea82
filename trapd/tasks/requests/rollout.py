"""Takes the lessons and models that an office sends, and gives them back when it asks.

Each step can be cut off by a kill and done again.
"""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trapd.errors import TrapError
from trapd.files import write_whole
from trapd.mqtt.requests import Applied, NotYet, Refused, Request
from trapd.mqtt.rollout import (
    LESSON_FILE,
    MANIFEST,
    SendLesson,
    SendModel,
    TakeLessonBack,
    TakeModelBack,
)
from trapd.notices import Notice
from trapd.records import Message, Record
from trapd.storage import bundles
from trapd.storage.downloads import Download, Wanted, keep_only
from trapd.storage.photos import free_mb
from trapd.tasks import scheduler
from trapd.tasks.publishing.status import model_id
from trapd.tasks.requests.fetching import Fetcher, hear_piece
from trapd.tasks.requests.inbox import Inbox, Outcome
from trapd.tasks.requests.model_trial import Trial, reviewed_photos, try_model
from trapd.tasks.trap import Trap
from trapd.tasks.worker.protocol import RolloutWorker
from trapd.vision.bundle import SHIPPED, open_bundle
from trapd.vision.teaching.lessons import Lessons

_MOST_WRONG_FILES = 2
_MOST_STARTS = 3


class Attempt(Record):
    """What must outlast a kill. `starts` counts the trials or teachings that were begun."""

    request: str
    wrong_files: int = 0
    starts: int = 0
    trial: Trial | None = None


class Receiver:
    """It adds its handlers to the inbox. Give `hear` what comes on the topic `piece`."""

    def __init__(
        self, trap: Trap, inbox: Inbox, worker: RolloutWorker, send: Callable[[Message], None]
    ) -> None:
        self.trap, self.inbox, self.worker = trap, inbox, worker
        self.storage = trap.config.storage.directory
        # One each, so that a lesson never waits for a model.
        self.fetchers = {kind: Fetcher(trap, send) for kind in (SendLesson.kind, SendModel.kind)}
        self._begun: set[str] = set()
        self._seen_before_due: set[str] = set()
        inbox.handlers |= {
            SendLesson: self._receive,
            SendModel: self._receive,
            TakeLessonBack: self._take_lesson_back,
            TakeModelBack: self._take_model_back,
        }

    def hear(self, payload: bytes) -> None:
        hear_piece(self.trap, self.fetchers.values(), payload)

    def _receive(self, trap: Trap, request: SendLesson | SendModel, request_id: str) -> Outcome:
        files = {name: Wanted(file.sha256, file.size) for name, file in request.files.items()}
        download = Download(self.storage, request.sha256, files)
        try:
            outcome = self._step(request, download, _attempt_of(download, request_id))
        except TrapError as error:
            if trap.clock.stopping.is_set():
                raise
            outcome = Refused(str(error))
        if not isinstance(outcome, NotYet):
            self._begun.discard(request_id)
            self._tidy(but=request_id)
        return outcome

    def _step(
        self, request: SendLesson | SendModel, download: Download, attempt: Attempt
    ) -> Outcome:
        fetcher = self.fetchers[request.kind]
        if attempt.request not in self._begun:
            if isinstance(request, SendModel):
                if model_id(self.trap.config) == request.name:
                    return Applied(_figures(attempt.trial))
                if not (request.untried or reviewed_photos(self.trap)):
                    return Refused(Notice("trial_no_photos"))
            self._tidy()
        if hindrance := self._hindrance(download):
            return NotYet(hindrance)
        if attempt.request not in self._begun and isinstance(request, SendModel):
            download.copy_from(self._local_files())
        self._begun.add(attempt.request)
        with fetcher.paused():
            wrong = download.check()
        if wrong:
            attempt = _save(download, attempt.but(wrong_files=attempt.wrong_files + 1))
            if attempt.wrong_files >= _MOST_WRONG_FILES:
                return Refused(Notice("fetch_wrong_digest", file=wrong[0]))
        if not download.is_whole:
            return fetcher.fetch(download)
        fetcher.stop()
        if attempt.starts >= _MOST_STARTS:  # it may be what takes the board down
            return Refused(Notice("rollout_cut_off", times=attempt.starts))
        attempt = _save(download, attempt.but(starts=attempt.starts + 1))
        if isinstance(request, SendModel):
            return self._try_and_install(request, download, attempt)
        return self._teach(download)

    def _hindrance(self, download: Download) -> str | None:
        """Counting comes first, for the trap's time, its battery and its card."""
        trap = self.trap
        if trap.state.service_began:
            return Notice("rollout_after_service")
        if trap.health.battery_is_low(trap.read_volts):
            return Notice("rollout_battery_low")
        if scheduler.next_wake(trap) > trap.now().at:
            self._seen_before_due.add(download.key)
        elif download.key in self._seen_before_due:  # once: with no daemon, a reading stays due
            self._seen_before_due.remove(download.key)
            return Notice("fetch_after_counts")
        unpacked_bytes = download.total_bytes if LESSON_FILE in download.files else 0
        needed_mb = (download.lacking_bytes + unpacked_bytes) / 1e6
        if free_mb(self.storage) < trap.config.storage.min_free_mb + needed_mb:
            raise TrapError(
                Notice("rollout_no_room", mb=needed_mb, floor=trap.config.storage.min_free_mb)
            )
        return None

    def _teach(self, download: Download) -> Outcome:
        report = self.worker.teach_file(download.folder / LESSON_FILE, download.key)
        figures = {key: report[key] for key in ("accuracy_before", "accuracy")}
        if report["kept"]:
            return Applied(figures)
        return Refused(Notice("lesson_makes_worse", species=report["at_fault"][0]), figures)

    def _try_and_install(self, request: SendModel, download: Download, attempt: Attempt) -> Outcome:
        bundle = open_bundle(download.folder)
        signed = {name: file.sha256 for name, file in request.files.items() if name != MANIFEST}
        if (bundle.id, bundle.manifest.sha256) != (request.name, signed):
            return Refused(Notice("model_not_as_named", name=request.name))
        trial = try_model(self.trap, self.worker, download.folder)
        if trial is None and not request.untried:
            return Refused(Notice("trial_no_photos"))
        if trial and not trial.is_passed:
            reason = Notice("trial_worse", new=trial.new.total, old=trial.old.total)
            return Refused(reason, _figures(trial))
        _save(download, attempt.but(trial=trial))
        bundles.move_in(self.storage, bundle.id, download.folder)
        return Applied(_figures(trial))

    def _take_lesson_back(self, trap: Trap, request: TakeLessonBack, request_id: str) -> Outcome:
        Lessons(self.storage).take_back(request.sha256)
        self._tidy()
        return Applied()

    def _take_model_back(self, trap: Trap, request: TakeModelBack, request_id: str) -> Outcome:
        bundles.take_off(self.storage, request.name)
        self._tidy()
        return Applied({"model": model_id(trap.config)})

    def _tidy(self, but: str | None = None) -> None:
        """Delete the pieces that no open request wants."""
        requests = [request for name, request in self.inbox.waiting() or () if name != but]
        wanted = {key for key in map(_key_of, requests) if key}
        for fetcher in self.fetchers.values():
            if fetcher.key not in wanted:
                fetcher.stop()
        keep_only(self.storage, wanted)

    def _local_files(self) -> dict[str, Path]:
        """A retrained model often keeps the large files of the one before."""
        files: dict[str, Path] = {}
        for folder in (SHIPPED, self.trap.config.model.directory, *bundles.on_card(self.storage)):
            with contextlib.suppress(TrapError):
                bundle = open_bundle(folder)
                files |= {digest: bundle.folder / n for n, digest in bundle.manifest.sha256.items()}
        return files


def _key_of(request: Request) -> str | None:
    return request.sha256 if isinstance(request, SendLesson | SendModel) else None


def _attempt_of(download: Download, request_id: str) -> Attempt:
    with contextlib.suppress(FileNotFoundError, ValueError):
        stored = Attempt.model_validate_json((download.notes / "attempt.json").read_bytes())
        if stored.request == request_id:
            return stored
    return Attempt(request=request_id)


def _save(download: Download, attempt: Attempt) -> Attempt:
    write_whole(download.notes / "attempt.json", attempt.model_dump_json().encode())
    return attempt


def _figures(trial: Trial | None) -> dict[str, Any]:
    return trial.as_result() if trial else {}
