import json
import re
import signal
from pathlib import Path

import pytest
import requests

from rigs.waiting import free_port, until


@pytest.mark.long
def test_a_trap_of_the_demo_shows_its_flights_and_answers_a_request(site):
    port = free_port()
    demo = site.start("trapctl", "office", "demo", "--traps", 1, "--port", port)
    until(lambda: demo.poll() is not None or "--store" in demo.log.read_text())
    store = re.search(r"--store (\S+sqlite)", demo.log.read_text())[1]
    try:
        until(lambda: "South plain" in requests.get(f"http://127.0.0.1:{port}/").text, 300)
        site.trapctl("office", "set", "alerts.per_night.bollworm", 5, "--store", store, "--all")
        listed = "office", "requests", "--store", store, "--json"
        until(lambda: json.loads(site.trapctl(*listed).stdout)["state"] == "applied")
        rows = site.trapctl("export", "--store", store, "--format", "json").stdout
        assert {row["simulated"] for row in json.loads(rows)} == {True}
        assert len({row["reading_id"] for row in json.loads(rows)}) > 60
    finally:
        demo.send_signal(signal.SIGINT)
    assert demo.wait(60) == 0
    assert "Traceback" not in demo.log.read_text()
    assert not Path(store).parent.exists()
