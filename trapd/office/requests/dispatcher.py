"""Signs each trap's pending requests, and takes the answers. It has no connection and no clock."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pydantic_core import to_json
from sqlalchemy import Connection, Engine, bindparam, func, select

from trapd.config.limits import REQUEST_LIST_BYTES
from trapd.errors import TrapError
from trapd.mqtt.delivery import MemoryOutbox
from trapd.mqtt.payloads import message
from trapd.mqtt.requests import NewKey
from trapd.mqtt.schemas import MOST_REQUESTS, Answers, ListedRequest, RequestList, Requests
from trapd.office.receiving.parts import Part
from trapd.office.receiving.subscriber import USUAL_HOURS, Incoming
from trapd.office.requests.answers import are_stored, read_answers, store_answers
from trapd.office.requests.keys import OfficeKeys
from trapd.office.requests.queue import IS_PENDING, add_request, expire_requests
from trapd.office.store.tables import last_answers, requests, statuses
from trapd.records import Message

log = logging.getLogger(__name__)
# A trap cannot push the serial so high that none is left.
_HIGHEST_SERIAL_BELIEVED = 2**52
_TRAPS_AT_ONCE = 200
_number, _expires_at = requests.c.number, requests.c.expires_at
_QUEUE_DIGEST = select(func.count(), func.sum(_number), func.min(_expires_at)).where(IS_PENDING)
_PENDING_NUMBERS = select(requests.c.trap, _number).where(IS_PENDING).order_by(_number)
_PENDING = select(*requests.c["number", "id", "kind", "body", "expires_at"]).order_by(_number)
_PENDING = _PENDING.where(IS_PENDING, requests.c.trap == bindparam("trap"))
_LAST_ANSWERS = select(*last_answers.c["serial", "last_sequence", "every_hours"])
_LAST_ANSWERS = _LAST_ANSWERS.where(last_answers.c.trap == bindparam("trap"))
_LAST_SEQUENCE = select(statuses.c.last_sequence).where(statuses.c.trap == bindparam("trap"))
_EVER_ASKED = select(requests.c.trap).union(
    select(last_answers.c.trap).where(last_answers.c.serial > 0)
)


class Signed(NamedTuple):
    """A trap's last list, and the numbers of all that were pending then."""

    numbers: list[int]
    serial: int
    until_sequence: int
    message: Message


class Dispatcher(Part):
    """It keeps nothing that a restart would miss: each connection signs every list again."""

    topics = ("answers",)

    def __init__(self, engine: Engine, keys: OfficeKeys) -> None:
        self.engine, self.keys, self.outbox = engine, keys, MemoryOutbox()
        self.outboxes = [self.outbox]
        self._signed: dict[str, Signed] = {}
        self._to_sign: dict[str, None] = {}
        self._queue_digest: Any = None
        self._public: list[str] = []
        self._key_problem: str | None = None

    def connected(self, now: datetime) -> None:
        """The broker may have lost its lists, or hold some that are out of date."""
        with self.engine.connect() as connection:
            self._to_sign |= dict.fromkeys(connection.scalars(_EVER_ASKED))

    def take(self, message: Incoming, now: datetime) -> None:
        said = read_answers(message.topic, message.payload)
        with self.engine.connect() as connection:
            is_news = not are_stored(connection, said)
        if is_news:
            with self.engine.begin() as connection:
                store_answers(connection, said, now)
        self._follow(said)
        if said.key in self._public[1:]:
            send_new_key(self.engine, self._public, "office", now)

    def tick(self, now: datetime) -> None:
        self._look_at_queue(now)
        if (public := self._read_keys()) != self._public:
            send_new_key(self.engine, public, "office", now)
            self._public = public
            self.connected(now)
        if not (public and self._to_sign):
            return
        with self.engine.connect() as connection:
            for trap in list(self._to_sign)[:_TRAPS_AT_ONCE]:
                self._signed[trap] = self._sign(connection, trap, now)
                self.outbox.add(self._signed[trap].message)
                del self._to_sign[trap]

    def _read_keys(self) -> list[str]:
        """A key that cannot be read holds up requests, and must not hold up readings."""
        try:
            public, self._key_problem = self.keys.all_public(), None
        except TrapError as error:
            if str(error) != self._key_problem:
                log.error("%s. Requests wait until then", error)
            public, self._key_problem = [], str(error)
        return public

    def _look_at_queue(self, now: datetime) -> None:
        with self.engine.connect() as connection:
            digest = connection.execute(_QUEUE_DIGEST).one()
        if digest[2] and digest[2] <= now:
            with self.engine.begin() as connection:
                expire_requests(connection, now)
        elif digest == self._queue_digest:
            return
        pending: dict[str, list[int]] = defaultdict(list)
        with self.engine.connect() as connection:
            for trap, number in connection.execute(_PENDING_NUMBERS):
                pending[trap].append(number)
        for trap in [*pending, *self._signed]:
            if trap not in self._signed or self._signed[trap].numbers != pending[trap]:
                self._to_sign[trap] = None
        self._queue_digest = digest

    def _follow(self, said: Answers) -> None:
        signed = self._signed.get(said.trap)
        if signed is None:
            if said.serial:
                self._to_sign[said.trap] = None
        elif signed.serial < said.serial <= _HIGHEST_SERIAL_BELIEVED:
            self._to_sign[said.trap] = None  # as after a restore, on a clock that is behind
        elif signed.numbers and said.last_sequence > signed.until_sequence:
            self._to_sign[said.trap] = None
        elif signed.numbers and said.serial < signed.serial and said.problem is None:
            self.outbox.add(signed.message)  # the broker may not retain

    def _sign(self, connection: Connection, trap: str, now: datetime) -> Signed:
        pending = connection.execute(_PENDING, {"trap": trap}).all()
        last = connection.execute(_LAST_ANSWERS, {"trap": trap}).first()
        taken, sequence, every_hours = last or (0, 0, USUAL_HOURS)
        sequence = max(sequence, connection.scalar(_LAST_SEQUENCE, {"trap": trap}) or 0)
        sent = self._signed[trap].serial if trap in self._signed else 0
        taken = min(taken, _HIGHEST_SERIAL_BELIEVED)
        serial = max(round(now.timestamp() * 1000), sent + 1, taken + 1)
        life = min((row.expires_at for row in pending), default=now) - now
        until_sequence = sequence + math.ceil(life / timedelta(hours=every_hours))
        listed, room = [], REQUEST_LIST_BYTES * 0.9
        for row in pending[:MOST_REQUESTS]:
            request = ListedRequest(id=row.id, kind=row.kind, body=row.body)
            room -= len(to_json(request.model_dump_json()))
            if room > 0:
                listed.append(request)
        text = RequestList(
            trap=trap,
            serial=serial,
            until_sequence=until_sequence,
            requests=listed,
            more=len(listed) < len(pending),
        ).model_dump_json()
        payload = Requests.build(trap=trap, text=text, signatures=self.keys.sign(text))
        numbers = [row.number for row in pending]
        return Signed(numbers, serial, until_sequence, message(trap, "requests", payload, True))


def send_new_key(engine: Engine, public: Sequence[str], who: str, now: datetime) -> list[str]:
    """Queue the first of these keys for each trap that trusts another of them. Returns those."""
    if len(public) < 2:
        return []
    request = NewKey(key=public[0])
    is_recent = requests.c.queued_at > now - timedelta(days=1)
    asked = select(requests.c.trap).where(
        requests.c.kind == NewKey.kind,
        requests.c.body == request.model_dump(),
        IS_PENDING | is_recent,
    )
    behind = select(last_answers.c.trap).where(
        last_answers.c.key.in_(public[1:]), last_answers.c.trap.not_in(asked)
    )
    with engine.connect() as connection:
        traps = list(connection.scalars(behind))
    if traps:
        with engine.begin() as connection:
            add_request(connection, traps, request, who, now)
    return traps
