"""The photo from which a catch is counted, after a sweep or a service.

A baseline makes old all that it shows. So it must never hide a moth that no reading has: time that
no photo covers gives a gap, or bounds for the next catch.
"""

from trapd.analysis.catch.corrections import SAME_PLACE, overlap
from trapd.analysis.clock.nights import moths_may_have_come
from trapd.notices import Notice
from trapd.records import Capture
from trapd.tasks.catch.capture import lacks_baseline, photograph, plan, take_capture
from trapd.tasks.catch.readings import count_moths, record
from trapd.tasks.trap import Trap


def take_after_sweep(trap: Trap) -> Capture:
    capture = take_capture(trap, "baseline")
    if capture.usable:
        capture = count_moths(trap, capture)
        record(trap.store, trap.config, capture)
    return capture


def take_after_service(trap: Trap) -> Capture:
    """The service is a gap, unless this photo shows that nothing has landed in it."""
    capture = count_moths(trap, take_capture(trap, "fresh"))
    if capture.gap and _shows_nothing_new(capture, trap.store.capture(capture.since)):
        capture = capture.but(gap=None)
    record(trap.store, trap.config, capture)
    return capture


def may_be_taken_late(trap: Trap) -> bool:
    """Whether one is missing, and moths can hardly have come since the last photo."""
    if not lacks_baseline(trap) or trap.state.catch_unrecorded:
        return False
    last, since = trap.store.last_capture(), trap.store.last_capture("usable", "gap")
    if last is None or since is None:
        return False
    has_seen_new_moths = last.count is not None and not last.usable
    if has_seen_new_moths:
        return False
    return not moths_may_have_come(since.stamp, trap.now(), trap.config.trap.zone)


def take_late(trap: Trap) -> None:
    """It holds only if it shows no new moth. If it shows one, the next catch counts that moth."""
    capture = photograph(trap, plan(trap, "baseline"))
    trap.health.report("camera", capture.problem)
    capture = count_moths(trap, capture)
    if capture.usable and (capture.count is None or any(m.new for m in capture.count.moths)):
        capture = capture.but(problem=Notice("baseline_may_hide_moths"), awaits_count=False)
    trap.store.mark_capture_finished(capture)


def record_service_gap(trap: Trap) -> None:
    """The time since the last photo has no data. This needs no camera."""
    capture = plan(trap, "catch").but(problem=Notice("service_not_photographed"), gap="service")
    record(trap.store, trap.config, capture)


def _shows_nothing_new(fresh: Capture, before: Capture | None) -> bool:
    """A few moths on a serviced tray are taken for fixtures, so those must be old too."""
    if fresh.count is None:
        return False
    known = []
    if before and before.count:
        known = [*before.count.fixtures, *(moth.box for moth in before.count.moths)]
    return not any(moth.new for moth in fresh.count.moths) and all(
        any(overlap(fixture, box) > SAME_PLACE for box in known) for fixture in fresh.count.fixtures
    )
