"""The discovery messages, through Home Assistant's own schemas and templates."""

import json

import pytest

from rigs.downloads import conda_python, kept, run
from rigs.site import REPOSITORY
from trapd.mqtt.home_assistant import discovery
from trapd.mqtt.payloads import catch_payload, message, status_message
from trapd.species import TARGETS
from trapd.tasks.publishing.status import status_of

pytestmark = pytest.mark.board
VERSION = "2026.12.4"


@pytest.fixture
def home_assistant(tmp_path):
    def build(folder):
        conda_python(folder, "3.14")
        wanted = [f"homeassistant=={VERSION}", "paho-mqtt==2.1.0"]
        run(folder / "bin/python", "-m", "pip", "install", "--no-compile", *wanted)

    python = kept(f"home-assistant-{VERSION}", build) / "bin/python"

    def receive(messages, status=0):
        (tmp_path / "messages").write_text(json.dumps([(m.topic, m.payload) for m in messages]))
        script = REPOSITORY / "tests/rigs/home_assistant.py"
        return run(python, "-I", script, tmp_path / "messages", status=status).splitlines()[-1]

    return receive


@pytest.mark.parametrize("trap_id", ["field-7", "东田.3"])
def test_each_entity_is_accepted_and_no_data_is_unknown_not_zero(home_assistant, bench, trap_id):
    bench.tick()
    reading, trap = bench.catch(4).but(trap=trap_id), bench.trap
    status = status_of(trap.config, trap.store, trap.state, trap.now()) | {"trap": trap_id}
    messages = [
        *discovery(trap_id, TARGETS),
        *(
            message(trap_id, "latest", catch_payload(r))
            for r in (reading, reading.but(counts=None))
        ),
        *(status_message(status, state) for state in ("asleep", None)),
    ]
    states = json.loads(home_assistant(messages))
    assert len(states) == len(discovery(trap_id, TARGETS))
    assert (states["Armyworm"], states["Armyworm per night"]) == (["4", "None"], ["2.0", "None"])
    assert (states["State"], states["Problem"]) == (["asleep", "offline"], ["OFF", "ON"])
    assert states["Last reading"][0].startswith("2026-06-22T07:00")


def test_home_assistant_would_refuse_a_wrong_message(home_assistant):
    wrong = [m.but(payload=m.payload.replace("timestamp", "time")) for m in discovery("a", TARGETS)]
    assert "device_class" in home_assistant(wrong, status=1)
