"""A bench trap's real MQTT client, and a real office, each in a thread of the test."""

import threading
from contextlib import contextmanager

from rigs.site import REPOSITORY
from rigs.waiting import until
from trapd.config import Mqtt
from trapd.mqtt.client import TrapClient
from trapd.mqtt.payloads import status_message
from trapd.office.receiving.subscriber import Subscriber
from trapd.office.receiving.watch import Watcher
from trapd.office.store.database import Fleet, fleet_engine
from trapd.records import new_id
from trapd.storage.outbox import Outbox
from trapd.tasks.publishing.resend import Resender
from trapd.tasks.publishing.status import status_of

ACL = (REPOSITORY / "deploy/mosquitto/trapd.acl").read_text()


@contextmanager
def online(bench, on_connect=list, **settings):
    trap = bench.trap

    def status(state):
        return status_message(status_of(trap.config, trap.store, trap.state, trap.now()), state)

    client = TrapClient(
        Mqtt(**settings), trap.config.trap.id, Outbox(trap.store), status, Resender(trap)
    )
    client.announcements, trap.store.on_change = on_connect, client.notify
    client.start()
    try:
        yield client
    finally:
        client.stop()


def delivered(bench, **settings):
    """One wake. Returns the problem, if any."""
    with online(bench, **settings) as client:
        return client.deliver(60)


class Office:
    """Each one has a new session at the broker, so it gets no backlog."""

    def __init__(self, store, simulated=True, **settings):
        self.store, self.simulated, self.settings, self.events = store, simulated, settings, []

    def __enter__(self):
        self._opened = fleet_engine(str(self.store), must_exist=False)
        self.fleet = Fleet(self._opened.__enter__())
        subscriber = Subscriber(self.fleet, self.simulated)
        self.watcher = Watcher(Mqtt(**self.settings), subscriber, new_id(), self.events.append)
        self.thread = threading.Thread(target=self.watcher.run)
        self.thread.start()
        until(lambda: self.events)
        return self

    def __exit__(self, *_):
        self.watcher.stopping.set()
        self.thread.join()
        self._opened.__exit__(None, None, None)

    def on(self, kind):
        return [event for event in list(self.events) if event["event"] == kind]

    def says(self, words):
        return any(words in notice["text"] for notice in self.on("notice"))

    def stored(self, trap="bench"):
        return sorted((r.sequence, r.revision) for r in self.fleet.readings(trap=trap))
