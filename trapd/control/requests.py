"""Gives an office's requests their time, in a wake or a `capture-now`."""

import functools
import logging
import math
import subprocess
import time
from collections.abc import Iterator

from trapd.control.runtime import Runtime
from trapd.errors import TrapError
from trapd.mqtt.client import TrapClient
from trapd.records import Answer
from trapd.storage.store import STORAGE_ERRORS
from trapd.tasks.requests.inbox import Inbox

log = logging.getLogger(__name__)
_LONGEST_SECONDS = 600
_DELIVERY_SECONDS = 30
_NEXT_LIST_SECONDS = 3
_BUSY_PAUSE_SECONDS = 0.5
_PROGRESS_SECONDS = 10
_MOST_REFUSED_LISTS = 3


def answer_requests(runtime: Runtime) -> list[Answer]:
    """Apply what has come, send the answers, and learn from any corrections.

    No failure here keeps a trap from sleeping.
    """
    finished: list[Answer] = []
    if runtime.requests and runtime.mqtt and runtime.requests.has_work:
        try:
            for answer in _exchange(runtime, runtime.requests, runtime.mqtt):
                finished.append(answer)
            if finished and runtime.trap.state.untaught:
                with runtime.job(recover=False):
                    runtime.learn_from_reviews(at_once=True)
        except (TrapError, subprocess.SubprocessError, *STORAGE_ERRORS) as error:
            _log_once(str(error))
    return finished


def _exchange(runtime: Runtime, inbox: Inbox, mqtt: TrapClient) -> Iterator[Answer]:
    """It goes on while a request makes progress, or the answers bring a new list."""
    deadline = time.monotonic() + _LONGEST_SECONDS
    sent, sent_at, refused_lists = inbox.answers(), -math.inf, 0
    while time.monotonic() < deadline and not runtime.stopping.is_set():
        with runtime.job(recover=inbox.has_news):
            finished = inbox.apply()
        yield from finished
        may_send = not inbox.is_busy or time.monotonic() - sent_at > _PROGRESS_SECONDS
        if may_send and (answers := inbox.answers()) != sent:
            sent, sent_at = answers, time.monotonic()
            mqtt.send_once(answers)
            if not inbox.is_busy:
                mqtt.deliver(_DELIVERY_SECONDS)
        if inbox.is_busy:
            runtime.stopping.wait(_BUSY_PAUSE_SECONDS)
            continue
        refused_lists += inbox.problem is not None
        if refused_lists >= _MOST_REFUSED_LISTS or not _list_comes(inbox):
            return


def _list_comes(inbox: Inbox) -> bool:
    give_up = time.monotonic() + (_NEXT_LIST_SECONDS if inbox.expects_list else 0)
    while not inbox.has_news and time.monotonic() < give_up:
        time.sleep(0.05)
    return inbox.has_news


@functools.lru_cache(maxsize=1)
def _log_once(problem: str) -> None:
    log.error("requests wait: %s", problem)
