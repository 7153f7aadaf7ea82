"""A running trap: opens its parts, and lets one job at a time use them."""

import functools
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from trapd.config import Config
from trapd.control.lock import locked
from trapd.errors import TrapError, cause_of
from trapd.hardware import pins
from trapd.hardware.battery import read_volts
from trapd.hardware.clock import Clock, SystemClock
from trapd.mqtt.client import TrapClient
from trapd.mqtt.payloads import status_message, topic
from trapd.mqtt.signatures import is_signed_in_child
from trapd.notices import Notice, as_fields
from trapd.records import Message
from trapd.storage.outbox import Outbox
from trapd.storage.photos import recover_storage
from trapd.storage.store import STORAGE_ERRORS, Store, is_storage_error, storage_problem
from trapd.tasks import identity, scheduler
from trapd.tasks.publishing.resend import Resender
from trapd.tasks.publishing.status import status_of
from trapd.tasks.requests.inbox import Inbox
from trapd.tasks.requests.rollout import Receiver
from trapd.tasks.review import correcting
from trapd.tasks.trap import Trap
from trapd.tasks.worker.calls import Worker
from trapd.tasks.worker.process import ChildProcess
from trapd.vision.synthetic import TRAY_FILE

log = logging.getLogger(__name__)
_REVIEW_PAUSE_SECONDS = 10
_RELEARN_SECONDS = 3600


@contextmanager
def open_runtime(config: Config) -> Iterator["Runtime"]:
    """Takes the lock, or raises BusyError. On any exit the pins go off."""
    directory, clock = config.storage.directory, SystemClock()
    with ExitStack() as held:
        try:
            held.enter_context(locked(directory))
            # The pins come first: they must go off even if the store will not open.
            cleaner, lamp = _open_pins(config, clock, held)
            store = held.enter_context(closing(Store(directory, config.simulated)))
        except STORAGE_ERRORS as error:
            raise TrapError(_problem(error, config)) from error
        worker = Worker(config)
        volts = functools.partial(read_volts, config.battery) if config.battery else None
        trap = Trap(config, store, clock, worker, cleaner, lamp, volts)
        runtime = held.enter_context(closing(Runtime(trap, worker)))
        if identity.as_stored(trap) is not trap:
            # A job adopts the new id, before anything is shown or sent. The next one tries again.
            with suppress(TrapError), runtime.job():
                pass
        yield runtime


def _problem(error: Exception, config: Config) -> str:
    if isinstance(error, OSError) and not is_storage_error(error, config.storage.directory):
        return Notice("system_failed", cause=cause_of(error))
    return storage_problem(error)


def _open_pins(
    config: Config, clock: Clock, held: ExitStack
) -> tuple[pins.Cleaner | None, pins.Lamp | None]:
    directory = config.storage.directory
    cleaner = lamp = None
    if config.cleaner.kind != "none":
        mock = functools.partial(pins.logging_factory, directory / pins.TIMELINE)
        factory = mock if config.cleaner.kind == "simulated" else pins.board_factory
        cleaner = held.enter_context(closing(pins.Cleaner(config.cleaner, clock, factory)))
        if config.simulated:
            cleaner.after_sweep = lambda: (directory / TRAY_FILE).unlink(missing_ok=True)
    if config.lamp:
        lamp = held.enter_context(closing(pins.Lamp(config.lamp, clock, pins.board_factory)))
    return cleaner, lamp


def _open_inbox(trap: Trap, mqtt: TrapClient, worker: Worker) -> Inbox:
    inbox = Inbox(trap, is_signed_in_child)

    def answers() -> list[Message]:
        try:
            return [inbox.answers()]
        except STORAGE_ERRORS:  # the status must still go out, to say so
            return []

    mqtt.retained_listeners[topic(trap.config.trap.id, "requests")] = inbox.hear
    mqtt.on_connect = answers
    receiver = Receiver(trap, inbox, worker, mqtt.send_once)
    mqtt.listeners[topic(trap.config.trap.id, "piece")] = lambda m: receiver.hear(bytes(m.payload))
    return inbox


class Runtime:
    """`used_at` is when a person last used the trap, and `progress_at` when a job last moved."""

    def __init__(self, trap: Trap, worker: Worker) -> None:
        self.trap, self.worker = trap, worker
        self.stopping = trap.clock.stopping
        self.process = worker.process = ChildProcess(trap.config, self._note_progress)
        self.restarting = False  # once it has stopped, the daemon begins again with a new config
        self.used_at = -float("inf")
        self.progress_at: float | None = None
        self.mqtt: TrapClient | None = None
        self.requests: Inbox | None = None
        self._storage_problem: str | None = None
        self._working = threading.RLock()
        self._learn_after = 0.0
        if settings := trap.config.mqtt:
            self.mqtt = TrapClient(
                settings,
                trap.config.trap.id,
                Outbox(trap.store),
                lambda state: status_message(self.status(), state),
                Resender(trap),
            )
            trap.store.on_change = self.mqtt.notify
            if settings.office_key:
                self.requests = _open_inbox(trap, self.mqtt, worker)

    @property
    def config(self) -> Config:
        return self.trap.config

    def close(self) -> None:
        self.stopping.set()
        # A job in another thread gets a moment to finish; the pins go off either way.
        if self._working.acquire(timeout=20):
            self._working.release()
        if self.mqtt:
            self.mqtt.stop()
        self.process.stop()

    @contextmanager
    def job(self, recover: bool = True) -> Iterator[Trap]:
        """One job at a time has the trap. The worker's process ends with the job."""
        with self._working:
            self._note_progress()
            try:
                if self._storage_problem:
                    recover_storage(self.trap.store, self.config.storage)
                if recover:
                    scheduler.recover(self.trap)
                yield self.trap
                self._set_storage_problem(None)
            except STORAGE_ERRORS as error:
                problem = _problem(error, self.config)
                if is_storage_error(error, self.config.storage.directory):
                    self._set_storage_problem(problem)
                raise TrapError(problem) from error
            finally:
                self.process.stop()
                self.progress_at = None

    @contextmanager
    def storing(self) -> Iterator[Trap]:
        """For a quick change that needs neither camera nor model, and so waits for no job."""
        try:
            with self.trap.store.writing:
                self.trap.store.catch_up()
                yield self.trap
        except STORAGE_ERRORS as error:
            raise TrapError(storage_problem(error)) from error

    def note_tap(self) -> None:
        self._learn_after = time.monotonic() + _REVIEW_PAUSE_SECONDS

    def learn_from_reviews(self, at_once: bool = False) -> None:
        """Part of a job. Unless `at_once`, it waits for a pause in the taps."""
        if at_once or time.monotonic() >= self._learn_after:
            try:
                correcting.follow_up(self.trap, self.worker.learn)
            except (TrapError, OSError) as error:
                log.warning("review: the counts are corrected, but not learned from yet: %s", error)
                self._learn_after = time.monotonic() + _RELEARN_SECONDS

    def status(self) -> dict[str, Any]:
        trap = self.trap
        try:
            status = status_of(trap.configured, trap.store, trap.state, trap.now())
        except STORAGE_ERRORS as error:
            self._storage_problem = storage_problem(error)
            status = status_of(trap.configured, None, trap.state, trap.now())
        if problem := self._storage_problem:
            said = as_fields(problem, self.config.trap.language)
            status["health"].append({"kind": "disk", "species": None, **said})
        return status | {"uplink": (self.mqtt.problem or self.mqtt.advice) if self.mqtt else None}

    def send_status(self) -> None:
        """If it has changed. A change in the store needs no call of this."""
        if self.mqtt:
            self.mqtt.notify()

    def _note_progress(self) -> None:
        self.progress_at = time.monotonic()

    def _set_storage_problem(self, problem: str | None) -> None:
        changed, self._storage_problem = problem != self._storage_problem, problem
        if changed:
            self.send_status()
