import json
import re
from datetime import timedelta

import pytest

from rigs.browser import chromium, windows
from rigs.fleet import FIRST
from rigs.waiting import free_port, until
from trapd.office.dashboard.app import create_app
from trapd.office.receiving.parts import OfficeLoop
from trapd.office.receiving.subscriber import Incoming, Subscriber
from trapd.office.serve import parts_of
from trapd.office.settings import Settings
from trapd.office.store.database import Fleet, fleet_engine


class Dashboard:
    """An office in this process, with no broker. Its clock stands at `now`."""

    def __init__(self, fleet, settings):
        self.fleet, self.now = fleet, FIRST + timedelta(21)
        self.restart(settings)

    def restart(self, settings):
        self.settings = settings
        self.office = OfficeLoop(Subscriber(self.fleet), parts_of(self.fleet, settings))
        self.office.connected(self.now)
        self.app = create_app(self.fleet, settings, lambda: self.now)
        self.client = self.app.test_client()

    def hear(self, name, *payloads):
        """Payloads arrive on `traps/ID/name`."""
        messages = [
            Incoming(f"traps/{one['trap']}/{name}", json.dumps({"schema": 1} | one).encode())
            for one in payloads
        ]
        return self.office.take(messages, self.now) + self.office.review(self.now)

    def get(self, path, **options):
        return self.client.get(path, **options)

    def send(self, path, form=None, **options):
        """Posts a form with its token."""
        page = self.get("/nowhere", follow_redirects=True).text
        token = re.search(r'name="token" content="(.*?)"', page)[1]
        headers = {"X-CSRFToken": token} | options.pop("headers", {})
        return self.client.post(path, data=form, headers=headers, **options)


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "fleet.sqlite")


@pytest.fixture
def fleet(store):
    with fleet_engine(store, must_exist=False) as engine:
        yield Fleet(engine)


@pytest.fixture
def dashboard(fleet, store):
    return Dashboard(fleet, Settings(store))


@pytest.fixture
def serve(site, broker, store):
    """Starts a real `office serve`, always on one port. The process has `address` and `log`."""
    port = free_port()

    def start(*options):
        arguments = "--store", store, "--url", broker.url, "--port", port, *options
        process = site.start("trapctl", "office", "serve", *arguments)
        until(lambda: process.poll() is not None or "Connected" in process.log.read_text())
        assert process.poll() is None, process.log.read_text()
        process.address = f"http://127.0.0.1:{port}"
        return process

    return start


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def window(browser):
    with windows(browser) as open_window:
        yield open_window
