"""The office's installer, with apt, users and pip, in throwaway roots. It needs root."""

import json
import re

import pytest
import requests
import yaml

from rigs import roots
from rigs.fleet import catch
from rigs.waiting import free_port, listens, until
from trapd.config import Mqtt
from trapd.mqtt.connection import Connection
from trapd.records import Message

pytestmark = pytest.mark.board
RELEASED = "5b37f4c"
PASSWORD = "a: b #'$x 12"
INSTALL = "/src/new/deploy/install-office.sh"
# What the released docs had people do. PORT is the dashboard's, and URL their own broker's.
BY_HAND = """
apt-get update; apt-get install -y --no-install-recommends python3-venv
useradd --system --user-group --home-dir /var/lib/trapd-office --create-home trapd-office
python3 -m venv /opt/trapd-office
/opt/trapd-office/bin/pip install --quiet '/src/released[office]'
printf 'TRAPD_BROKER=URL\\nOPTIONS=--port PORT\\n' >/etc/trapd-office.env
cp /src/released/systemd/trapd-office.service /etc/systemd/system/
echo 'ReadWritePaths=/mnt' >>/etc/systemd/system/trapd-office.service
systemctl start trapd-office
"""


@pytest.fixture
def root(tmp_path):
    with roots.Root(tmp_path / "root", [roots.debian()]) as root:
        root.copy_tree("/src/new")
        yield root


def stored(root, options=""):
    rows = json.loads(root.run(f"trapctl export --format json {options}"))
    return {row["reading_id"] for row in rows}


def start_caddy(root):
    """With the installed Caddyfile, but on free ports of loopback. Returns the HTTPS one."""
    port = free_port()
    options = f"admin off\nskip_install_trust\ndefault_bind 127.0.0.1\nhttps_port {port}"
    text = root.path("/etc/caddy/Caddyfile").read_text().replace(":80 {", f":{free_port()} {{")
    root.write("/run/Caddyfile", f"{{\n{options}\nhttp_port {free_port()}\n}}\n{text}")
    root.run("caddy run --config /run/Caddyfile >/run/caddy.log 2>&1 &")
    until(lambda: "certificate obtained" in root.path("/run/caddy.log").read_text())
    return port


def test_one_run_gives_https_an_account_a_broker_and_a_backup(root):
    assert not listens(8090) and not listens(8883)
    assert "needs --name" in root.run(INSTALL, status=2)
    assert "needs a password" in root.run(f"{INSTALL} --name localhost", status=2)
    root.env["TRAPD_ACCOUNT_PASSWORD"] = PASSWORD
    assert "https://localhost/" in root.run(f"{INSTALL} --name localhost --account ana")
    enabled = root.run("ls /etc/systemd/system/multi-user.target.wants").split()
    assert {"trapd-office.service", "caddy.service"} <= set(enabled)
    assert "mosquitto.service" not in enabled

    address, browser = f"https://localhost:{start_caddy(root)}", requests.Session()
    browser.trust_env = False
    browser.verify = str(root.path("/root/.local/share/caddy/pki/authorities/local/root.crt"))
    token = re.search(r'name="token" content="(.*?)"', browser.get(address).text)[1]
    form = {"name": "ana", "password": PASSWORD, "token": token}
    first = browser.post(f"{address}/login", form, headers={"Referer": address})
    assert "Add a trap" in first.text
    assert all(cookie.secure for cookie in browser.cookies)

    root.run("cd /root; trapctl office trap add east-1 --output /tmp/east-1.yaml")
    mqtt = Mqtt.model_validate(yaml.safe_load(root.path("/tmp/east-1.yaml").read_text())["mqtt"])
    trap = Connection(mqtt, "")
    trap.publish(Message(topic="traps/east-1/catch", payload=json.dumps(catch("east-1", 1))))
    assert trap.run_until(lambda: bool(trap.answers), 60)
    until(lambda: "east-1" in browser.get(f"{address}/traps").text)
    until(lambda: list(root.path("/var/lib/trapd-office").glob("fleet.sqlite.backups/*.zip")))
    assert root.run("find /var/lib/trapd-office ! -user trapd-office") == ""

    assert "upgraded" in root.run(INSTALL)
    assert len(root.run("ls /opt/trapd-office-releases").split()) == 1
    assert root.path("/etc/caddy/Caddyfile").read_text().count("trapd-office") == 1
    assert stored(root) == {"east-1-1"}
    Connection(mqtt, "").disconnect()
    assert "Traceback" not in root.path("/var/log/trapd-office.log").read_text()


def test_an_office_that_was_set_up_by_hand_keeps_its_broker_and_its_settings(root, broker):
    def send(sequence, options=""):
        traps.publish("traps/east-1/catch", catch("east-1", sequence))
        until(lambda: f"east-1-{sequence}" in stored(root, options))

    port, traps = free_port(), broker.subscriber("traps/+/receipt")
    root.unpack_commit(RELEASED, "/src/released")
    root.run(BY_HAND.replace("URL", broker.url).replace("PORT", str(port)))
    until(lambda: "Connected" in root.path("/var/log/trapd-office.log").read_text())
    own = "cat /etc/trapd-office.env /etc/systemd/system/trapd-office.service"
    before = root.run(own)

    root.run("cp -a /src/new /src/bad; echo 'raise SystemExit(3)' >>/src/bad/trapd/office/serve.py")
    assert "the old one runs again" in root.run("/src/bad/deploy/install-office.sh", status=1)
    send(1, "--store /var/lib/trapd-office/fleet.sqlite")  # the released export needs it
    assert "upgraded" in root.run(INSTALL)
    send(2)
    assert stored(root) == {"east-1-1", "east-1-2"}
    assert requests.get(f"http://127.0.0.1:{port}/accounts", timeout=60).ok
    assert root.run(own) == before
    assert root.run("command -v caddy mosquitto || true") == ""
