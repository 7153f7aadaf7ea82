"""Carries out an office's requests: each once, in order, and only if the office signed it.

The office sends one signed list of all that it still asks. The trap takes no list that is older
than one it has taken, and stores an answer for each request, so nothing can be played again.
"""

import hashlib
import logging
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from trapd.config.documents import explain
from trapd.config.limits import ANSWER_BYTES, REQUEST_LIST_BYTES
from trapd.config.settings import office_settings, values_in
from trapd.errors import TrapError, unexpected
from trapd.mqtt.desk_requests import Corrections, PhotoWish
from trapd.mqtt.payloads import message
from trapd.mqtt.requests import (
    Applied,
    HandCount,
    NewKey,
    NotYet,
    Refused,
    Request,
    Setting,
    SettingAgain,
)
from trapd.mqtt.schemas import MOST_REQUESTS, Answers, ListedRequest, RequestList, Requests
from trapd.mqtt.signatures import is_signed
from trapd.notices import Notice, as_fields
from trapd.records import Answer, Message, TrustedOffice
from trapd.storage.store import STORAGE_ERRORS, is_storage_error
from trapd.tasks.publishing import pictures
from trapd.tasks.requests import desk, settings
from trapd.tasks.review import checks
from trapd.tasks.trap import Trap

log = logging.getLogger(__name__)
Outcome = Applied | Refused | NotYet
# After a kill, a handler is called again with the same id. That must do no harm.
Handler = Callable[[Trap, Any, str], Outcome]
# An answer is repeated for so many readings, in case its request was cancelled too late.
_REPEATED_READINGS = 2


def office_of(trap: Trap) -> TrustedOffice:
    """A key that the office has sent holds until the config file gives another."""
    assert trap.config.mqtt and trap.config.mqtt.office_key
    configured, office = trap.config.mqtt.office_key, trap.state.office
    if office and configured in (office.configured_key, office.key):
        return office.but(configured_key=configured)
    return TrustedOffice(configured_key=configured, key=configured)


def _replace_key(trap: Trap, request: NewKey, request_id: str) -> Applied:
    trap.store.set_office(office_of(trap).but(key=request.key))
    return Applied()


def _check_by_hand(trap: Trap, request: HandCount, request_id: str) -> Applied:
    checks.note_hand_count(trap, request.reading, request.counts)
    return Applied()


HANDLERS: dict[type[Request], Handler] = {
    Setting: settings.change,
    SettingAgain: settings.restore,
    NewKey: _replace_key,
    HandCount: _check_by_hand,
    Corrections: desk.correct,
    PhotoWish: desk.send_photo,
}


class Inbox:
    """`hear` and `answers` may be called from any thread, and `apply` inside a job.

    `problem` is why the last list was refused. `expects_list` says that a running office will
    send another once it has the answers. `is_busy` says that a request is making progress.
    """

    def __init__(
        self, trap: Trap, is_signed: Callable[[str, str, Sequence[str]], bool] = is_signed
    ) -> None:
        self.trap, self.is_signed, self.handlers = trap, is_signed, dict(HANDLERS)
        self.problem: str | None = None
        self.expects_list = self.is_busy = False
        self._heard = self._judged = b""
        self._list: RequestList | None = None
        self._open: list[ListedRequest] = []
        self._progress: dict[str, Answer] = {}

    def hear(self, payload: bytes) -> None:
        self._heard = payload[: REQUEST_LIST_BYTES + 1]

    @property
    def has_news(self) -> bool:
        return self._heard != self._judged

    @property
    def has_work(self) -> bool:
        return self.has_news or bool(self._open)

    def waiting(self) -> list[tuple[str, Request]] | None:
        """The requests that are not finished. None until a list is taken, as after a restart."""
        if self._list is None:
            return None
        found = [(listed.id, self._read(listed)) for listed in self._open]
        return [(name, request) for name, request in found if isinstance(request, Request)]

    def apply(self) -> list[Answer]:
        """Returns the answers to the requests that it has finished."""
        self.expects_list = self.is_busy = False
        if (heard := self._heard) != self._judged:
            self.problem = self._take(heard) if heard else None
            self._judged = heard
            if self.problem:
                log.warning("%s", self.problem)
        if self._list is None or not self._open:
            return []
        # A list's age is counted in the trap's own readings, which no wrong clock can change.
        if self._sequence() > self._list.until_sequence:
            self._list, self._open, self._progress = None, [], {}
            self.problem, self.expects_list = Notice("requests_too_old"), True
            return []
        finished = self._work_through(self._open)
        pictures.send_to_desk(self.trap)  # once for all corrections of a reading
        self.expects_list |= self._list.more and bool(finished)
        return finished

    def answers(self) -> Message:
        trap, store = self.trap, self.trap.store
        with store.writing:
            listed = [request.id for request in self._list.requests] if self._list else []
            sequence, office = self._sequence(), office_of(trap)
            stored = store.answers_to(listed)
            stored += store.answers_since(sequence - _REPEATED_READINGS, MOST_REQUESTS)
        answers, room = [], REQUEST_LIST_BYTES * 0.8
        for answer in (self._progress | {answer.id: answer for answer in stored}).values():
            if (room := room - len(to_json(answer))) > 0:
                answers.append(answer.model_dump())
        payload = Answers.build(
            trap=trap.config.trap.id,
            simulated=trap.config.simulated,
            key=office.key,
            serial=office.serial,
            last_sequence=sequence,
            every_hours=trap.config.schedule.every_hours,
            problem=as_fields(self.problem, "en") if self.problem else None,
            settings=values_in(trap.config),
            from_office=office_settings(trap.configured, trap.state),
            answers=answers,
        )
        return message(trap.config.trap.id, "answers", payload, retain=True)

    def _take(self, payload: bytes) -> str | None:
        """Returns why it is refused."""
        if len(payload) > REQUEST_LIST_BYTES:
            return Notice("requests_too_large", most=REQUEST_LIST_BYTES)
        office, digest = office_of(self.trap), hashlib.sha256(payload).hexdigest()
        try:
            sent = Requests.model_validate_json(payload)
            if digest != office.digest and not self.is_signed(
                office.key, sent.text, sent.signatures
            ):
                return Notice("requests_not_signed")
            listed = RequestList.model_validate_json(sent.text)
        except ValidationError:
            return Notice("requests_unreadable")
        if listed.trap != self.trap.config.trap.id:
            return Notice("requests_misaddressed", trap=listed.trap)
        if listed.serial < office.serial:
            self.expects_list = True
            return Notice("requests_replayed")
        if (taken := office.but(serial=listed.serial, digest=digest)) != self.trap.state.office:
            self.trap.store.set_office(taken)
        by_id = {request.id: request for request in listed.requests}
        answered = {answer.id for answer in self.trap.store.answers_to(list(by_id))}
        self._list, self._open = listed, [r for r in by_id.values() if r.id not in answered]
        self._progress = {name: said for name, said in self._progress.items() if name in by_id}
        self.expects_list = listed.more and bool(answered)
        return None

    def _work_through(self, requests: Sequence[ListedRequest]) -> list[Answer]:
        finished, held = [], set()
        for listed in requests:
            request = self._read(listed)
            group = (request.group if isinstance(request, Request) else None) or listed.kind
            if self.has_news or self.trap.clock.stopping.is_set():
                break  # the new list may cancel the rest
            if group in held:
                continue
            outcome = self._handle(request, listed.id) if isinstance(request, Request) else request
            answer = _answer(listed, outcome, self._sequence())
            if isinstance(outcome, NotYet):
                held.add(group)
                self._progress = self._progress | {listed.id: answer}
                self.is_busy |= outcome.busy
                continue
            self.trap.store.save_answer(answer)
            self._open = [other for other in self._open if other is not listed]
            reason = f": {outcome.reason}" if isinstance(outcome, Refused) else ""
            log.info("request %s (%s) is %s%s", listed.id, listed.kind, answer.state, reason)
            finished.append(answer)
        return finished

    def _read(self, listed: ListedRequest) -> Request | Refused:
        model = next((model for model in self.handlers if model.kind == listed.kind), None)
        if model is None:
            return Refused(Notice("request_unknown", kind=listed.kind))
        try:
            return model.model_validate_json(to_json(listed.body))
        except ValidationError as error:
            return Refused(Notice("request_malformed", problem=explain(error)))
        except TrapError as error:
            return Refused(str(error))

    def _handle(self, request: Request, request_id: str) -> Outcome:
        try:
            return self.handlers[type(request)](self.trap, request, request_id)
        except TrapError as error:
            return NotYet(str(error)) if self.trap.clock.stopping.is_set() else Refused(str(error))
        except Exception as error:
            directory = self.trap.config.storage.directory
            if isinstance(error, STORAGE_ERRORS) and is_storage_error(error, directory):
                raise
            log.exception("request %s failed", request_id)
            return Refused(str(unexpected(request.kind, error)))

    def _sequence(self) -> int:
        last = self.trap.store.last_reading()
        return last.sequence if last else 0


def _answer(listed: ListedRequest, outcome: Outcome, sequence: int) -> Answer:
    reason = None if isinstance(outcome, Applied) else as_fields(outcome.reason, "en")
    if reason and len(to_json(reason)) > ANSWER_BYTES:
        reason = as_fields(reason["text"][:200], "en")
    states = {Applied: "applied", Refused: "refused", NotYet: "pending"}
    return Answer(
        id=listed.id,
        kind=listed.kind,
        state=states[type(outcome)],
        reason=reason,
        result=outcome.result if len(to_json(outcome.result)) <= ANSWER_BYTES else {},
        sequence=sequence,
    )
