"""Compares what the office has stored with what the trap has, and with what fell on the tray."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from trapd.mqtt.payloads import catch_payload, topic
from trapd.office.store.sequences import CONFLICT
from trapd.records import Reading
from trapd.simulation.network import Broker, SimulatedOffice, payloads
from trapd.simulation.world import World
from trapd.species import TARGETS
from trapd.storage.history import Database
from trapd.storage.outbox import waiting
from trapd.tasks.trap import Trap

Truth = Counter[str]
_SLACK = timedelta(seconds=2)
_SWEEPING = timedelta(minutes=5)


def fallen(world: World, readings: Sequence[Reading]) -> list[Truth]:
    """For each reading, the moths that landed since the one before.

    An id starts afresh, so its first reading has all that lay on the tray.
    """
    truths = []
    for n, reading in enumerate(readings):
        if not n or readings[n - 1].trap != reading.trap:
            moths = world.photographed[reading.id]
        else:
            began, ended = (world.capture_times[one.id] for one in (readings[n - 1], reading))
            moths = world.landed_between(began, ended)
        truths.append(Counter(arrival.insect.kind for arrival in moths))
    return truths


def trap_violations(world: World, readings: Sequence[Reading], exact: bool) -> Iterator[str]:
    for reading, truth in zip(readings, fallen(world, readings), strict=True):
        name, counts = f"reading {reading.sequence}", reading.counts
        if counts is None and "gap" not in reading.flags:
            yield f"{name} has no counts, and does not show as a gap"
        for key in TARGETS if exact and counts else ():
            lower, upper = (reading.bounds or {}).get(key, [(counts or {})[key]] * 2)
            if not lower <= truth[key] <= upper:
                yield f"{name} has {lower} to {upper} {key}, and {truth[key]} fell"
    for trap_id in {reading.trap for reading in readings}:
        own = [reading for reading in readings if reading.trap == trap_id]
        if [reading.sequence for reading in own] != list(range(1, len(own) + 1)):
            yield "the sequence has a hole or a repeat"
        if own[0].start:
            yield f"{trap_id} took over a period from another id"
        yield from _dates(world, own)
    yield from _schedule(world, [world.capture_times[reading.id] for reading in readings])


def delivery_violations(trap: Trap, broker: Broker, office: SimulatedOffice) -> Iterator[str]:
    """Under our ACL a renamed trap cannot send what its former id left, so that may be lacking."""
    trap_id, store = trap.config.trap.id, trap.store
    own = {reading.id: catch_payload(reading) for reading in store.readings(trap=trap_id)}
    held = {
        r.id: catch_payload(r.but(flags=tuple(flag for flag in r.flags if flag != CONFLICT)))
        for r in office.fleet.readings(trap=trap_id)
        if r.id != office.twin
    }
    if own != held:
        yield "the office lacks a stored reading or revision, or has one of another id"
    if _raised(store, trap_id) != _raised(office.fleet, trap_id):
        yield "the office's raised alerts are not the trap's"
    if waiting(store):
        yield "the outbox did not empty"
    texts: dict[tuple[str, int], object] = {}
    for catch in payloads(broker.received, "catch"):
        if texts.setdefault((catch["id"], catch["revision"]), catch) != catch:
            yield f"a revision of reading {catch['sequence']} was used twice"
    catches = [own[r.id] for r in store.readings(trap=trap_id) if not r.is_between_catches]
    latest = broker.retained.get(topic(trap_id, "latest"))
    if catches and (latest and json.loads(latest.payload)) != catches[-1]:
        yield "`latest` is not the last catch"
    yield from _office(office, trap_id)


def alert_violations(
    trap: Trap, readings: Sequence[Reading], truths: Sequence[Truth], exact: bool
) -> Iterator[str]:
    alerts = trap.store.alerts()
    if any("1970-" in alert.text for alert in alerts if alert.kind == "lure"):
        yield "a lure was said to expire in 1970"
    for key, threshold in trap.config.alerts.per_night.items() if exact else ():
        told = {a.trap for a in alerts if (a.kind, a.species) == ("threshold", key)}
        for before, reading, truth in zip(readings, readings[1:], truths[1:], strict=False):
            plain = {*before.flags, *reading.flags} <= {"lure_lapsed"} and reading.nights
            is_far_over = truth[key] >= 2 * threshold * (reading.nights or 0)
            if plain and is_far_over and reading.trap not in told:
                yield f"reading {reading.sequence} is far over the threshold, with no alert"


def _raised(store: Database, trap_id: str) -> set[tuple[str, int]]:
    return {(a.id, a.revision) for a in store.alerts() if (a.trap, a.state) == (trap_id, "raised")}


def _office(office: SimulatedOffice, trap_id: str) -> Iterator[str]:
    conflicts = [event for event in office.events if event["event"] == "conflict"]
    if office.twin and not any(office.twin in event["ids"] for event in conflicts):
        yield "two traps had one id, and no conflict was reported"
    if conflicts and not office.twin:
        yield "a conflict was reported, and there was only one trap"
    summary = office.subscriber.traps.get(trap_id) if office.subscriber else None
    if summary and (summary.holes or summary.is_overdue(office.world.now)):
        yield "the office shows a sound trap as overdue, or with a hole"
    if office.subscriber and "stray" in office.subscriber.traps:
        yield "the office took in a trap of the other kind"


def _dates(world: World, readings: Sequence[Reading]) -> Iterator[str]:
    for before, reading in zip(readings, readings[1:], strict=False):
        name = f"reading {reading.sequence}"
        began, ended = world.capture_times[before.id], world.capture_times[reading.id]
        if ended < began:
            yield f"{name} is out of order"
        if "clock_doubtful" in reading.flags:
            continue
        if abs(reading.end - ended) > _SLACK:
            yield f"{name} is dated {reading.end} and not flagged; it was taken at {ended}"
        if reading.start is None:
            yield f"{name} has no start"
            continue
        allows_for_sweep = reading.bounds is not None or reading.counts is None
        left_out = world.landed_between(began + 2 * _SLACK, reading.start - 2 * _SLACK)
        if any(not allows_for_sweep or moth.at - began > _SWEEPING for moth in left_out):
            yield f"{name} claims a period that leaves out moths which it counts"
        if reading.start + _SLACK < began:
            yield f"{name} claims nights that belong to the reading before"


def _schedule(world: World, times: Sequence[datetime]) -> Iterator[str]:
    """The last days of a season have no faults."""
    if len(times) < 2 or world.end - times[-1] > timedelta(hours=50):
        yield "the trap did not return to its schedule"
    elif abs(times[-1] - times[-2] - timedelta(hours=48)) > timedelta(hours=12.1):
        yield f"the last interval was {times[-1] - times[-2]}"
    elif not world.never_syncs and f"{times[-1].astimezone(world.zone):%H:%M}" > "07:10":
        yield f"the last reading was at {times[-1].astimezone(world.zone):%H:%M}, not at 07:00"
