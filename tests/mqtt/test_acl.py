"""The shipped ACL, on a real Mosquitto."""

import re

from rigs.link import ACL
from rigs.mosquitto import Subscriber
from rigs.waiting import until
from trapd.mqtt.home_assistant import discovery

WRITTEN, READ = (
    set(re.findall(rf"^pattern {access} traps/%u/(\S+)$", ACL, re.M))
    for access in ("write", "read")
)


def topics(client):
    return {message.topic for message in list(client.messages)}


def test_a_trap_that_takes_the_office_s_session_gets_none_of_its_backlog(broker):
    broker.start_with_acl(ACL, "a", "b", "office")
    office, b = (broker.subscriber("traps/#", (user, "x")) for user in ("office", "b"))
    office.client.disconnect()
    b.publish("traps/b/catch", "from b")
    thief = Subscriber(broker.port, "traps/#", "test-0", ("a", "x"), None)
    broker.clients.append(thief.client)
    broker.subscriber("none", ("office", "x")).publish("traps/a/receipt", "last")
    assert until(lambda: topics(thief)) == {"traps/a/receipt"}


def test_no_trap_announces_another_s_sensors_whatever_their_ids(broker):
    """The two traps whose ids are not plain get the lines that the ACL's comment gives."""
    traps = ["a", "玉米.7", "小麦.7"]
    sensors = {trap: [message.topic for message in discovery(trap, [])] for trap in traps}
    example = "".join(re.findall(r"^#((?:user|topic) .*\n)", ACL, re.M))
    own_lines = [
        example.replace("field.7", trap).replace("LEVEL", sensors[trap][0].split("/")[2])
        for trap in traps[1:]
    ]
    broker.start_with_acl("\n".join([ACL, *own_lines]), *traps, "homeassistant")
    home = broker.subscriber("homeassistant/#", ("homeassistant", "x"))
    formerly_shared = "homeassistant/sensor/trapd/trapd_7_read/config"
    for sender in traps:
        client = broker.subscriber("none", (sender, "x"))
        others = [name for trap in traps if trap != sender for name in sensors[trap]]
        for name in [formerly_shared, *others, *sensors[sender]]:
            client.publish(name, sender)
        until(lambda last=sensors[sender][-1]: last in topics(home))
    heard = {(message.topic, message.payload.decode()) for message in home.messages}
    assert heard == {(name, trap) for trap in traps for name in sensors[trap]}


def test_a_trap_s_login_neither_speaks_for_another_trap_nor_reads_its_topics(broker):
    assert {"catch", "answers"} <= WRITTEN and {"receipt", "requests"} <= READ
    broker.start_with_acl(ACL, "a", "b", "office", "homeassistant")
    a, b, office, home = (
        broker.subscriber("#", (user, "x")) for user in ("a", "b", "office", "homeassistant")
    )
    for name in WRITTEN | READ:
        for trap in "ab":
            a.publish(f"traps/{trap}/{name}", "from a")
            home.publish(f"traps/{trap}/{name}", "from home")
        b.publish(f"traps/b/{name}", "from b")
        office.publish(f"traps/b/{name}", "from the office")
    office.publish("traps/a/receipt", "last")
    office.publish("traps/b/receipt", "last")
    for client, trap in ((a, "a"), (b, "b"), (office, "b")):
        last = f"traps/{trap}/receipt", b"last"
        until(lambda c=client, last=last: last in [(m.topic, m.payload) for m in list(c.messages)])

    assert topics(a) == {"traps/a/receipt"}
    assert topics(b) == {f"traps/b/{name}" for name in READ}
    assert {(m.topic, m.payload) for m in office.messages if m.payload != b"last"} == {
        *((f"traps/a/{name}", b"from a") for name in WRITTEN),
        *((f"traps/b/{name}", b"from b") for name in WRITTEN),
        *((f"traps/b/{name}", b"from the office") for name in READ),
    }
    assert {name.rpartition("/")[2] for name in topics(home)} <= {"latest", "status"}
