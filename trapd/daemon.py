"""The daemon: ticks, signals, systemd's watchdog, the control socket and the page."""

import functools
import logging
import os
import signal
import sys
import time
from contextlib import ExitStack
from datetime import datetime, timedelta, timezone
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from trapd.config import Config
from trapd.control import commands, remote, unix_socket
from trapd.control.engine_builder import EngineBuilder
from trapd.control.lock import retry_while_busy
from trapd.control.requests import answer_requests
from trapd.control.runtime import Runtime, open_runtime
from trapd.control.sleep import Sleeper
from trapd.errors import TrapError
from trapd.hardware import memory, systemd
from trapd.tasks import scheduler
from trapd.tasks.service import maintenance
from trapd.web.server import serve_page

log = logging.getLogger(__name__)
STUCK_SECONDS = 900
_LOCK_WAIT_SECONDS = 80
_TIDY_SECONDS = 5


class _Every(BaseTrigger):  # type: ignore[misc]
    """An interval from now. APScheduler's own lists every run it missed, even since 1970."""

    def __init__(self, seconds: float) -> None:
        self.interval = timedelta(seconds=seconds)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return now + self.interval


class Daemon:
    def __init__(self, runtime: Runtime, config_file: Path) -> None:
        self.runtime, self.builder = runtime, EngineBuilder(config_file.resolve())
        config = runtime.config
        self.sleeper = Sleeper(runtime) if config.power.mode != "awake" else None
        self.tick_seconds = min(5 if self.sleeper else 20, config.schedule.every_hours * 3600 / 4)
        self._last_problem: str | None = None

    def tick(self) -> None:
        """The database decides what is due."""
        try:
            with self.runtime.job(recover=False) as trap:
                self.runtime.learn_from_reviews()
                outcome = scheduler.tick(trap)
                self.builder.build_if_needed(trap)
            if outcome and outcome.reading:
                log.info("reading %d: %s", outcome.reading.sequence, outcome.reading.counts)
            answered = answer_requests(self.runtime)
            if self.sleeper and (outcome or answered):
                self.sleeper.wait_for_modem()
            if self.sleeper and not self.builder.busy:
                self.sleeper.sleep_if_idle()
            self._last_problem = None
        except Exception as error:
            if str(error) != self._last_problem:  # once, or a full disk would fill the log too
                log.error("%s", error, exc_info=not isinstance(error, TrapError))
            self._last_problem = str(error)

    def is_stuck(self) -> bool:
        since = self.runtime.progress_at
        return since is not None and time.monotonic() - since > STUCK_SECONDS

    def run(self) -> None:
        timer = BackgroundScheduler(timezone=timezone.utc)
        every = _Every(self.tick_seconds)
        job = timer.add_job(
            self.tick, every, misfire_grace_time=None, next_run_time=datetime.now(timezone.utc)
        )
        timer.start()
        while not self.runtime.stopping.wait(systemd.watchdog_seconds()):
            now = datetime.now(timezone.utc)
            if job.next_run_time > now + 2 * every.interval:  # the clock was set back
                job.modify(next_run_time=now)
            if not self.is_stuck():
                systemd.notify("WATCHDOG=1")
        timer.shutdown(wait=False)
        self.builder.stop()


def run(config: Config, config_file: Path, on_schedule: bool = True) -> None:
    """Without `on_schedule` the page and trapctl are served, and no cycle runs unasked."""
    memory.share_one_heap()
    memory.give_back_large_blocks()
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    with ExitStack() as held:
        runtime = _open(config, held)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: _stop(runtime))
        run_command = functools.partial(commands.run_by_name, runtime)
        held.enter_context(unix_socket.listening(config.storage.directory, run_command))
        if runtime.mqtt:
            remote.listen(runtime, runtime.mqtt)
            runtime.mqtt.start()
        if config.page.enabled:
            try:
                log.info("the page is at %s", held.enter_context(serve_page(runtime)))
            except TrapError as error:
                if not on_schedule:
                    raise
                log.error("%s", error)  # readings matter more than the page
        systemd.notify("READY=1")
        log.info("trap %s is running", config.trap.id)
        if on_schedule:
            Daemon(runtime, config_file).run()
        while not runtime.stopping.wait(_TIDY_SECONDS):
            _finish_what_people_began(runtime)
        if not runtime.restarting:
            systemd.notify("STOPPING=1")
    if runtime.restarting:
        os.execv(sys.executable, sys.orig_argv)


def _stop(runtime: Runtime) -> None:
    runtime.restarting = False
    runtime.stopping.set()


def _finish_what_people_began(runtime: Runtime) -> None:
    state = runtime.trap.state
    try:
        answer_requests(runtime)
        if not (state.service_began or state.untaught):
            return
        with runtime.job() as trap:
            runtime.learn_from_reviews()
            if maintenance.end_if_forgotten(trap):
                scheduler.do_chores(trap)
    except TrapError as error:
        log.error("%s", error)


def _open(config: Config, held: ExitStack) -> Runtime:
    """Waits for a trapctl that has the lock, but not for another daemon."""

    def attempt() -> Runtime:
        if unix_socket.ask_daemon(config.storage.directory, "status", {}):
            where = f"port {config.page.port}" if config.page.enabled else "no port"
            raise TrapError(f"trapd is running already, with its page on {where}")
        return held.enter_context(open_runtime(config))

    return retry_while_busy(attempt, _LOCK_WAIT_SECONDS)
