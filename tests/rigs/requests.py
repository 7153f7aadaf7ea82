"""A bench trap and an office that pass requests by hand, with no broker."""

import json
from datetime import datetime, timezone

from trapd.mqtt.payloads import message, status_message
from trapd.mqtt.requests import Setting
from trapd.office.receiving.subscriber import Incoming
from trapd.office.requests.dispatcher import Dispatcher
from trapd.office.requests.keys import OfficeKeys
from trapd.office.requests.queue import add_request, cancel_request, find_requests
from trapd.office.store.batch import Batch
from trapd.office.store.database import Fleet
from trapd.office.store.payloads import read_message
from trapd.tasks import scheduler
from trapd.tasks.publishing.status import status_of
from trapd.tasks.requests.inbox import Inbox


class Pair:
    """`retained` is the list that a broker would hold. `handlers` are added to the trap's own."""

    def __init__(self, bench, folder, fleet=None, keys=None):
        self.bench, self.fleet, self.handlers = bench, fleet or Fleet(), {}
        self.keys, self.retained = keys or OfficeKeys(folder / "office.key"), b""
        self.now = datetime(2026, 6, 20, tzinfo=timezone.utc)
        self.restart_office()
        self.trust(self.keys.public())

    def trust(self, key):
        self.restart_trap(mqtt={"url": "mqtt://127.0.0.1", "office_key": key})

    def restart_trap(self, **sections):
        self.bench.restart(**sections)
        self.trap, self.inbox = self.bench.trap, Inbox(self.bench.trap)
        self.inbox.handlers |= self.handlers
        scheduler.recover(self.trap)

    def change_card(self, **sections):
        storage = self.bench.sections["storage"]
        self.restart_trap(storage=storage | {"directory": storage["directory"] / "new"}, **sections)

    def restart_office(self):
        self.dispatcher = Dispatcher(self.fleet.engine, self.keys)
        self.dispatcher.connected(self.now)

    def ask(self, request, trap="bench"):
        with self.fleet.writing() as connection:
            return add_request(connection, [trap], request, "ana", self.now)[0]

    def set(self, key, value):
        """The setting is queued, and the trap wakes. Returns the request as it then stands."""
        asked = self.ask(Setting(key=key, value=value))
        self.wake()
        return self.request(asked)

    def cancel(self, request_id):
        with self.fleet.writing() as connection:
            return cancel_request(connection, request_id, "ana", self.now)

    def request(self, request_id):
        return self.requests(ids=[request_id])[0]

    def requests(self, **wanted):
        with self.fleet.engine.connect() as connection:
            return find_requests(connection, **wanted)[::-1]

    def publish(self, trap="bench"):
        """Returns the trap's list."""
        self.dispatcher.tick(self.now)
        for number, sent in self.dispatcher.outbox.heads().items():
            self.dispatcher.outbox.remove(number)
            if sent.topic == f"traps/{trap}/requests":
                self.retained = sent.payload.encode()
        return self.retained

    def give(self, payload):
        self.inbox.hear(payload)
        return self.inbox.apply()

    def answer(self, **changes):
        said = json.loads(self.inbox.answers().payload) | changes
        sent = message(said["trap"], "answers", said)
        self.dispatcher.take(Incoming(sent.topic, sent.payload.encode()), self.now)

    def report(self):
        """The office stores the trap's status."""
        trap, batch = self.trap, Batch()
        status = status_of(trap.configured, trap.store, trap.state, trap.now())
        sent = status_message(status | {"simulated": False}, "asleep")
        batch.add("bench", read_message(sent.topic, sent.encoded).record)
        self.fleet.save(batch)

    def wake(self):
        for _ in range(5):
            self.give(self.publish())
            self.answer()
            if not self.inbox.expects_list:
                return
        raise AssertionError("the trap and the office do not come to an end")
