"""Takes a capture and puts it on record, with the earlier captures that it depends on."""

import contextlib

from trapd.errors import TrapError
from trapd.hardware.cameras.folder import next_file
from trapd.notices import Notice
from trapd.records import Capture, PhotoFile, Purpose, Sweep, new_id
from trapd.storage.photos import make_room, photo_stem
from trapd.storage.reader import TrapDatabase
from trapd.tasks.trap import Trap, outline_in_force, width_in_force
from trapd.tasks.worker.protocol import NEW_VIEW, PhotoRequest

_DOUBTFUL_CYCLES = 3
_AT_ONCE_SECONDS = 10


def take_capture(
    trap: Trap, purpose: Purpose, scheduled: bool = False, *, new_view: bool = False
) -> Capture:
    """With `new_view` the photo is compared with no earlier one, so its count has bounds."""
    capture = plan(trap, purpose, scheduled)
    return _finish(trap, photograph(trap, _in_new_view(capture) if new_view else capture))


def plan(trap: Trap, purpose: Purpose, scheduled: bool = False) -> Capture:
    store, state = trap.store, trap.state
    last, usable = store.last_capture(), store.last_capture("usable")
    since = store.last_capture("usable", "gap")
    compared = trap.config.camera.watches_one_tray and purpose != "fresh"
    is_unknown = since != usable or (usable is not None and lacks_baseline(trap))
    return Capture(
        id=new_id(),
        sequence=last.sequence + 1 if last else 1,
        purpose=purpose,
        stamp=trap.now(),
        width_mm=width_in_force(trap.config, state),
        series=state.series,
        scheduled=scheduled,
        earlier=usable.id if usable and compared else None,
        since=since.id if since and since.series == state.series else None,
        baseline_unknown=compared and is_unknown,
    )


def photograph(trap: Trap, capture: Capture) -> Capture:
    """The planned capture with its photo or its problem. It is on record only as started."""
    make_room(trap.store, trap.config.storage)
    try:
        capture = capture.but(source=next_file(trap.config.camera, trap.store.sources))
        trap.store.mark_capture_started(capture)
        with trap.lamp.lit() if trap.lamp else contextlib.nullcontext():
            photo = trap.worker.take_photo(_request(trap, capture))
    except TrapError as error:
        return capture.but(problem=str(error))
    return _with_photo(trap, capture, photo)


def adopt_interrupted_capture(trap: Trap) -> None:
    """A crash may have left a photo that is on disk and not on record."""
    capture = trap.state.capturing
    if capture is None:
        return
    try:
        photo = trap.worker.check_photo(_request(trap, capture))
    except TrapError as error:
        _finish(trap, capture.but(problem=str(error)))
        return
    if photo is None:
        trap.store.mark_capture_abandoned()
    elif capture.purpose == "baseline":  # it may be a late one, which holds only once counted
        unchecked = capture.but(photo=photo, problem=Notice("baseline_may_hide_moths"))
        trap.store.mark_capture_finished(unchecked)
    else:
        _finish(trap, _with_photo(trap, capture, photo))


def lacks_baseline(trap: Trap) -> bool:
    """Whether no usable photo has followed the last sweep or service."""
    if not trap.config.camera.watches_one_tray:
        return False
    unseen_sweep = _sweep_without_baseline(trap.store, trap.store.last_capture("usable"))
    return trap.state.needs_fresh_capture or unseen_sweep is not None


def _sweep_without_baseline(store: TrapDatabase, last_usable: Capture | None) -> Sweep | None:
    """The last sweep, if no usable capture has followed it."""
    sweeps = store.last_sweeps(1)
    seen = last_usable.sequence if last_usable else store.current_state().first_capture
    return sweeps[0] if sweeps and sweeps[0].after_capture >= seen else None


def _in_new_view(capture: Capture) -> Capture:
    return capture.but(
        earlier=None, baseline_unknown=capture.baseline_unknown or capture.earlier is not None
    )


def _request(trap: Trap, capture: Capture) -> PhotoRequest:
    serviced = trap.state.needs_fresh_capture
    reference = (
        trap.store.last_capture("usable") if serviced else trap.store.capture(capture.earlier)
    )
    sweep = _sweep_without_baseline(trap.store, reference)
    last = trap.store.last_capture("usable", "doubtful", "gap")
    previous = last.photo if last and trap.config.camera.watches_one_tray else None
    stem = photo_stem(trap.store.directory, capture)
    return PhotoRequest(
        capture,
        stem,
        trap.photo(reference),
        previous.digest if previous else None,
        outline_in_force(trap.config, trap.state),
        swept=bool(reference and sweep and sweep.after_capture == reference.sequence),
        serviced=serviced,
    )


def _with_photo(trap: Trap, capture: Capture, photo: PhotoFile) -> Capture:
    if NEW_VIEW in photo.flags:
        capture = _in_new_view(capture)
        photo = photo.but(flags=tuple(flag for flag in photo.flags if flag != NEW_VIEW))
    capture = capture.but(photo=photo)
    if photo.doubt:
        gap = "photos_doubtful" if capture.scheduled and _doubted_too_long(trap, capture) else None
        return capture.but(problem=Notice("camera_problem", problem=photo.doubt), gap=gap)
    since = trap.store.capture(capture.since)
    follows_gap = (
        since and since.gap and capture.stamp.seconds_since(since.stamp) < _AT_ONCE_SECONDS
    )
    if capture.purpose == "fresh" and since and not follows_gap:
        capture = capture.but(gap="service")  # until its count shows that nothing has landed
    return capture.but(awaits_count=True)


def _doubted_too_long(trap: Trap, capture: Capture) -> bool:
    """The tray cannot wait for ever: it would overflow."""
    mark = trap.store.last_capture("usable", "gap")
    after = mark.sequence if mark else trap.state.first_capture - 1
    streak = trap.store.captures_where(outcome="doubtful", after=after, limit=200)
    first = next((doubtful for doubtful in streak if doubtful.purpose == "catch"), None)
    if first is None:
        return False
    cycles = capture.stamp.seconds_since(first.stamp) / (trap.config.schedule.every_hours * 3600)
    return _DOUBTFUL_CYCLES - 1.01 <= cycles < float("inf")


def _finish(trap: Trap, capture: Capture) -> Capture:
    trap.store.mark_capture_finished(capture)
    trap.health.report("camera", capture.problem)
    return capture
