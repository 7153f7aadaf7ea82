"""A bench trap and an office's desk, whose messages are passed by hand."""

import itertools

from sqlalchemy import text

from rigs.bench import doubtful_of
from rigs.requests import Pair
from trapd.office.receiving.parts import OfficeLoop
from trapd.office.receiving.subscriber import Incoming, Subscriber
from trapd.office.review import corrections, pictures, queue, sending
from trapd.office.review.moth_lists import load_list
from trapd.office.review.part import DeskPart
from trapd.office.settings import Settings
from trapd.storage.outbox import Outbox
from trapd.tasks.catch.readings import moths_of
from trapd.tasks.review import correcting


class Desk(Pair):
    """`carried` has every message that the trap has sent."""

    def __init__(self, bench, folder, fleet=None):
        super().__init__(bench, folder, fleet)
        self.part = DeskPart(self.fleet, Settings("", simulated=True))
        self.office = OfficeLoop(Subscriber(self.fleet, simulated=True), [self.part])
        self.office.connected(self.now)
        self.carried, self.events, self._taps = [], [], itertools.count()

    def catch(self, count, kind="armyworm", doubtful=0, missed=0, groups=(), **each):
        """The model doubts the last few, and misses a few more. `each` is set on its moths.

        `groups` has the first finds' groups of look-alikes.
        """
        worker = self.bench.worker
        counting = worker.count

        def count_with_doubts(request):
            found = counting(request)
            numbered = zip(
                found.moths, itertools.chain(groups, itertools.repeat(None)), strict=False
            )
            found = found.but(moths=tuple(moth.but(group_number=n) for moth, n in numbered))
            moths = tuple(moth.but(**each) for moth in found.moths[:count])
            self.missed += found.moths[count + doubtful :]
            return found.but(moths=moths, doubtful=found.moths[count : count + doubtful])

        worker.count, self.missed = count_with_doubts, []
        self.reading = self.bench.catch(count + doubtful + missed, kind)
        del worker.count
        self.now = self.bench.world.now
        self.carry()
        return self.reading

    def sent(self):
        """Empties the trap's outbox."""
        outbox, messages = Outbox(self.trap.store), []
        while heads := outbox.heads():
            for number, message in heads.items():
                messages.append((number, Incoming(message.topic, message.payload.encode())))
                outbox.remove(number)
        self.carried += (messages := [message for _, message in sorted(messages)])
        return messages

    def carry(self, messages=None, lose=()):
        messages = self.sent() if messages is None else messages
        for message in messages:
            if message.name not in lose:
                self.events += self.office.take([message], self.now)
        self.events += self.office.review(self.now)

    def wake(self, lose=()):
        self.bench.tick()
        super().wake()
        self.carry(lose=lose)
        self.office.tick(self.now)

    def step(self, who="ana", **what):
        """One tap, on a page that is up to date unless `seen` or `was` says otherwise."""
        listed = self.listed
        was = {moth.id: moth.species for moth in listed.moths if moth.reviewed}
        page = {"id": f"t{next(self._taps)}", "seen": len(listed.findings.corrections), "was": was}
        with self.fleet.writing() as connection:
            taps = [corrections.DeskTap(**page | what)]
            return corrections.take_taps(connection, "bench", self.reading.id, taps, who, self.now)

    def end_review(self):
        with self.fleet.writing() as connection:
            sending.send_review(connection, "bench", self.reading.id, self.now)

    def tap(self, who="ana", **what):
        """A review of one tap."""
        self.step(who, **what)
        self.end_review()

    def tap_on_trap(self, moth, species):
        correcting.correct(self.trap, self.reading.id, [(moth.box, species)])

    @property
    def finds(self):
        """As the trap has them."""
        store = self.trap.store
        capture = store.capture(self.reading.id)
        return [*moths_of(store, capture), *doubtful_of(store, capture)]

    @property
    def listed(self):
        with self.fleet.engine.connect() as connection:
            return load_list(connection, "bench", self.reading.id)

    @property
    def pictures(self):
        with self.fleet.engine.connect() as connection:
            return pictures.pictures_of(connection, "bench", self.reading.id)

    @property
    def queue(self):
        with self.fleet.engine.connect() as connection:
            return queue.waiting(connection, 100)

    @property
    def in_office(self):
        return next(one for one in self.fleet.readings() if one.id == self.reading.id)

    @property
    def on_trap(self):
        return self.trap.store.reading(self.reading.id)

    @property
    def counts(self):
        """What the view `catches` has, without its zeros."""
        query = text("SELECT species, count FROM catches WHERE reading_id = :id AND count > 0")
        return dict(self.fleet.rows(query, id=self.reading.id))


def figures_of(reading):
    return reading.counts, reading.bounds, reading.total_bounds, sorted(reading.flags)


def share_of(moth):
    """The middle of a bench trap's moth, as shares of the photo."""
    return (moth.box[0] + moth.box[2]) / 800, (moth.box[1] + moth.box[3]) / 600
