"""Brokers that limit, refuse or forget."""

import pytest

from rigs.link import ACL, delivered, online
from rigs.waiting import until
from trapd.mqtt.connection import Limits, Refusal
from trapd.mqtt.delivery import Delivery
from trapd.mqtt.home_assistant import discovery
from trapd.mqtt.payloads import picture_message
from trapd.storage.outbox import Outbox, waiting
from trapd.tasks.publishing.pictures import send_picture


@pytest.mark.parametrize(
    "limit",
    [
        "max_packet_size 131072",
        "message_size_limit 131072",
        "max_packet_size 131072\nmax_inflight_messages 1",
        "max_packet_size 131072\nmax_qos 0",
    ],
)
def test_no_picture_holds_up_a_reading(bench, broker, limit):
    broker.start(f"allow_anonymous true\n{limit}")
    listener = broker.subscriber()
    for size in (200_000,) * 6 + (9_000,):
        bench.trap.store.queue_messages([picture_message(bench.catch(1), bytes(size))])
    assert delivered(bench, url=broker.url) is None
    assert [catch["sequence"] for catch in listener.wait("catch", 7)] == [1, 2, 3, 4, 5, 6, 7]
    assert [picture["sequence"] for picture in listener.wait("picture")] == [7]
    assert waiting(bench.trap.store) == 0


def test_once_the_limit_is_known_pictures_are_made_to_fit(bench, broker):
    broker.start("allow_anonymous true\nmax_packet_size 131072")
    listener = broker.subscriber()
    reading = bench.catch(1)
    bench.restart(mqtt={"url": broker.url, "pictures": True})
    trap = bench.trap
    delivered(bench, url=broker.url)
    trap.worker.annotate = lambda _photo, _moths, most_bytes: bytes(most_bytes)
    send_picture(trap.store, trap.config, trap.worker, reading)
    assert delivered(bench, url=broker.url) is None
    assert len(listener.wait("picture")[0]["jpeg"]) > 125_000


def test_a_reading_over_the_limit_waits_and_the_limit_is_named(bench, broker):
    broker.start("allow_anonymous true\nmax_packet_size 450")
    bench.catch(1)
    assert "over the broker's limit of 450" in delivered(bench, url=broker.url)
    assert len(Outbox(bench.trap.store).payloads("traps/bench/catch")) == 1


def test_a_quota_is_named_as_that_and_tried_again_soon(bench):
    bench.catch(1)
    outbox, sent, clock = Outbox(bench.trap.store), [], [0]
    delivery = Delivery(
        [outbox], lambda m: sent.append(m) or len(sent), lambda: clock[0], Limits(under_way=1)
    )
    delivery.send()
    delivery.answered(1, Refusal(151, "Quota exceeded"))
    problem = delivery.problem(outbox)
    assert ("quota" in problem, "ACL" in problem) == (True, False)
    clock[0] = 3
    delivery.send()
    assert [message.topic for message in sent] == ["traps/bench/catch"] * 2


def test_retained_state_is_back_after_a_broker_forgets_it(bench, broker):
    broker.start("allow_anonymous true")
    bench.catch(3)
    with online(bench, url=broker.url) as client:
        assert client.deliver(60) is None
        broker.start("allow_anonymous true")
        until(lambda: client.problem)
        until(lambda: client.deliver(60) is None)
        late = broker.subscriber()
        assert late.wait("latest")[0]["counts"]["armyworm"] == 3
        assert late.wait("status")[0]["state"] == "online"
    assert all(message.retain for message in late.messages[:2])


def test_our_acl_lets_a_trap_announce_only_its_own_sensors_and_a_denial_is_told(bench, broker):
    broker.start_with_acl(ACL, "bench", "homeassistant")
    home = broker.subscriber("homeassistant/#", login=("homeassistant", "x"))
    login = {"url": broker.url, "username": "bench", "password": "x"}
    own = discovery("bench", ["armyworm"])
    assert delivered(bench, on_connect=lambda: own, **login) is None
    home.wait("config", len(own))
    problem = delivered(bench, on_connect=lambda: discovery("other", []), **login)
    assert "homeassistant/sensor/other/read/config is denied" in problem
    assert len(home.on("config")) == len(own)
