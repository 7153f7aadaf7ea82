import requests

from rigs.fleet import catch
from rigs.waiting import until
from trapd.office.receiving.parts import OfficeLoop, Part
from trapd.office.receiving.subscriber import Incoming, Subscriber
from trapd.office.store.tables import unreadable_messages


def test_one_process_stores_a_catch_confirms_it_and_shows_it(serve, broker):
    office, traps = serve(), broker.subscriber("traps/+/receipt")
    traps.publish("traps/east-1/catch", catch("east-1", 1))
    traps.wait("receipt")
    until(lambda: "east-1" in requests.get(office.address, timeout=60).text)
    office.terminate()
    assert office.wait(60) == 0


def test_a_message_that_a_part_refuses_is_set_aside_and_the_next_is_taken(dashboard):
    taken = []

    class Numbers(Part):
        topics = ("number",)

        def take(self, message, now):
            taken.append((message.trap, int(message.payload)))

    office = OfficeLoop(Subscriber(dashboard.fleet), [Numbers()])
    office.take([Incoming("traps/a/number", text) for text in (b"one", b"2")], dashboard.now)
    assert taken == [("a", 2)]
    assert [row.payload for row in dashboard.fleet.rows(unreadable_messages.select())] == [b"one"]
