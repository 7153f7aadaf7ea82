import re
import subprocess
import sys
from datetime import datetime, timedelta, timezone

import pytest
import trustme
from jinja2 import Template

from rigs.link import delivered
from rigs.site import REPOSITORY
from rigs.trays import check_schema
from rigs.waiting import until
from trapd.mqtt.home_assistant import discovery
from trapd.storage.outbox import waiting


def test_a_denied_publish_stays_in_the_outbox_and_blocks_no_other_topic(bench, broker):
    (broker.folder / "acl").write_text("topic read #\ntopic write traps/+/latest\n")
    broker.start(f"allow_anonymous true\nacl_file {broker.folder}/acl")
    subscriber = broker.subscriber()
    bench.catch(1)
    bench.catch(2)
    assert "traps/bench/catch is denied" in delivered(bench, url=broker.url)
    assert (subscriber.wait("latest")[0]["sequence"], waiting(bench.trap.store)) == (2, 2)
    broker.start()
    subscriber = broker.subscriber()
    assert delivered(bench, url=broker.url) is None
    assert [catch["sequence"] for catch in subscriber.wait("catch", 2)] == [1, 2]
    assert waiting(bench.trap.store) == 0


@pytest.fixture
def secured(broker):
    """The broker as deploy/mosquitto sets it up."""
    authority, folder = trustme.CA(), broker.folder
    authority.cert_pem.write_to_path(folder / "ca.crt")

    def start(**certificate):
        issued = authority.issue_cert("127.0.0.1", **certificate)
        (folder / "certs").mkdir(exist_ok=True)
        issued.cert_chain_pems[0].write_to_path(folder / "certs/broker.crt")
        issued.private_key_pem.write_to_path(folder / "certs/broker.key")
        broker.passwords(bench="hunter2", other="x", office="y").rename(folder / "trapd.passwd")
        (folder / "trapd.acl").write_text((REPOSITORY / "deploy/mosquitto/trapd.acl").read_text())
        settings = (REPOSITORY / "deploy/mosquitto/trapd.conf").read_text()
        broker.start(settings.replace("listener 8883", "").replace("/etc/mosquitto", str(folder)))
        url = broker.url.replace("mqtt", "mqtts")
        return {
            "url": url,
            "username": "bench",
            "password": "hunter2",
            "ca_file": folder / "ca.crt",
        }

    return start


def test_tls_logins_and_the_example_acl(bench, broker, secured):
    good = secured()
    office = broker.subscriber(login=("office", "y"), tls=good["ca_file"])
    bench.catch(1)
    assert "mqtt.ca_file" in delivered(bench, **good | {"ca_file": None})
    assert "scheme and port" in delivered(bench, url=broker.url)
    problem = delivered(bench, **good | {"password": "hunter3"})
    assert ("refused the login" in problem, "hunter" in problem) == (True, False)
    assert "is denied" in delivered(bench, **good | {"username": "other", "password": "x"})
    assert delivered(bench, **good) is None
    assert len(office.wait("catch")) == 1


def test_tls_failing_on_a_wrong_clock_is_named_as_that(bench, secured):
    settings = secured(not_before=datetime.now(timezone.utc) + timedelta(days=400))
    assert "not yet valid by this clock" in delivered(bench, **settings)


@pytest.mark.long
def test_the_will_says_offline_and_the_documented_subscriber_prints_a_catch(site, broker):
    subscriber = broker.subscriber()
    (code,) = re.findall(
        r"```python\n(.*?)```", (REPOSITORY / "docs/mqtt.md").read_text("utf-8"), re.S
    )
    command = [sys.executable, "-u", "-c", code, "127.0.0.1", str(broker.port)]
    site.processes.append(example := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
    assert example.stdout.readline() == "listening\n"
    daemon = site.configure(mqtt={"url": broker.url}).daemon()
    assert example.stdout.readline().startswith("field-7 1 ")
    until(lambda: subscriber.on("status")[-1]["state"] == "online")
    daemon.kill()
    until(lambda: subscriber.on("status")[-1]["state"] == "offline")
    check_schema("status", subscriber.on("status")[-1])
    assert "health" not in subscriber.on("status")[-1]


def command(name, what="capture-now", minutes=5):
    expires = datetime.now(timezone.utc) + timedelta(minutes=minutes)
    return {"id": name, "command": what, "expires": expires.isoformat()}


@pytest.mark.long
def test_only_a_live_new_and_sound_command_moves_the_cleaner(site, broker):
    office, topic = broker.subscriber(), "traps/field-7/command"
    office.publish(topic, command("left on the broker"), retain=True)
    site.configure(mqtt={"url": broker.url, "commands": True})
    daemon = site.daemon("trapctl", "serve")
    office.wait("status")
    refused = [command("old", minutes=-1), command("far", minutes=999), {"id": "bare"}]
    refused += [command("odd", "sweep"), b"\xff", "[" * 5000, "x" * 20_000]
    for payload in refused:
        office.publish(topic, payload)
    office.publish(topic, command("retained"), retain=True)
    assert [reply["ok"] for reply in office.wait("reply", 8)] == [False] * 8
    assert site.pulses() == 0
    check_schema("command", command("one"))
    office.publish(topic, command("one"))
    assert office.wait("reply", 9)[-1]["result"]["swept"]
    daemon.terminate()
    daemon.wait(60)
    until(lambda: office.on("status")[-1]["state"] == "offline")
    site.daemon("trapctl", "serve")
    until(lambda: office.on("status")[-1]["state"] == "online")
    office.publish(topic, command("one"))
    assert "already" in office.wait("reply", 10)[-1]["error"]
    for n in range(31):
        office.publish(topic, command(str(n), "status"))
    replies = office.wait("reply", 41)
    assert (replies[10]["result"]["last_sequence"], "limit" in replies[-1]["error"]) == (1, True)
    assert site.pulses() == 1
    for reply in replies:
        check_schema("reply", reply)


@pytest.mark.long
def test_commands_and_discovery_are_off_by_default(site, broker):
    office = broker.subscriber()
    site.configure(mqtt={"url": broker.url}).daemon("trapctl", "serve")
    office.wait("status")
    office.publish("traps/field-7/command", command("one"))
    assert site.json("capture-now", "--no-sweep")["sequence"] == 1
    office.wait("latest")
    assert (site.pulses(), office.on("reply"), office.on("config"), office.on("picture")) == (
        0,
        [],
        [],
        [],
    )


@pytest.mark.long
def test_home_assistant_gets_values_that_outlast_the_trap_and_its_own_restart(site, broker):
    early = broker.subscriber()
    daemon = site.configure(mqtt={"url": broker.url, "home_assistant": True}).daemon()
    (catch,), count = early.wait("catch"), len(early.wait("config", 13))
    early.publish("homeassistant/status", "online")
    early.wait("config", 2 * count)
    daemon.terminate()
    daemon.wait(60)
    late = broker.subscriber()
    configs = {config["name"]: config for config in late.wait("config", count)}
    assert not any("availability" in key for config in configs.values() for key in config)
    armyworm = Template(configs["Armyworm"]["value_template"])
    assert armyworm.render(value_json=late.wait("latest")[0]) == str(catch["counts"]["armyworm"])
    assert armyworm.render(value_json={"counts": None}) == "None"


def test_discovery_ids_are_plain_whatever_the_names():
    topics = [
        m.topic for trap in ("玉米", "小麦") for m in discovery(trap, ["草地贪夜蛾", "斜纹夜蛾"])
    ]
    assert len(set(topics)) == len(topics)
    assert all(
        re.fullmatch(r"homeassistant/\w+/[\w-]+/[\w-]+/config", topic, re.ASCII) for topic in topics
    )
