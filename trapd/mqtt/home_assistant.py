"""Home Assistant's MQTT discovery."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from trapd.mqtt.payloads import topic
from trapd.records import Message
from trapd.species import display_name

BIRTH_TOPIC = "homeassistant/status"


def discovery_level(trap_id: str) -> str:
    """Each trap has a level of its own, so that an ACL can keep it to its own sensors.

    That is its id, if Home Assistant takes it. An ACL must name any other level for the trap.
    """
    plain = _slug(trap_id)
    return trap_id if plain == trap_id else f"trapd_{plain}"


def discovery(trap_id: str, species: Iterable[str]) -> list[Message]:
    """Everything is retained, and nothing has an availability topic: a trap mostly sleeps."""
    node = f"trapd_{_slug(trap_id)}"

    def entity(
        component: str, key: str, name: str, source: str, value: str, **more: Any
    ) -> Message:
        config = {
            "name": name,
            "unique_id": f"{node}_{key}",
            "state_topic": topic(trap_id, source),
            "value_template": f"{{{{ {value} }}}}",
            "device": {"identifiers": [node], "name": f"Moth trap {trap_id}", "model": "trapd"},
            **more,
        }
        address = f"homeassistant/{component}/{discovery_level(trap_id)}/{key}/config"
        return Message(topic=address, payload=json.dumps(config), retain=True)

    messages = [
        entity(
            "sensor", "read", "Last reading", "latest", "value_json.to", device_class="timestamp"
        ),
        entity("sensor", "state", "State", "status", "value_json.state"),
        entity(
            *("binary_sensor", "problem", "Problem", "status"),
            "'OFF' if value_json.get('health') == [] else 'ON'",
            device_class="problem",
        ),
    ]
    for key in species:
        title = display_name(key).capitalize()
        sensors = ("counts", "moths", title), ("per_night", "moths/night", f"{title} per night")
        for field, unit, name in sensors:
            # None makes the state unknown, so that no data never shows as zero.
            value = f"(value_json.{field} or {{}}).get({json.dumps(key)})"
            more = {"unit_of_measurement": unit, "state_class": "measurement"}
            messages.append(
                entity("sensor", f"{_slug(key)}_{field}", name, "latest", value, **more)
            )
    return messages


def _slug(text: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "", text)
    return plain if plain == text else f"{plain}_{hashlib.sha256(text.encode()).hexdigest()[:6]}"
