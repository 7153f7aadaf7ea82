"""Takes a look and puts it on record, with the earlier looks that it depends on."""

import contextlib

from trapd.books import health
from trapd.catches.nights import known_start, nights_between
from trapd.errors import TrapError
from trapd.eye.protocol import Order
from trapd.records import Look, Purpose, Shot, Sweep, new_id
from trapd.store.archive import make_room, photo_stem
from trapd.trap import Trap, width_in_force

_DOUBTFUL_CYCLES = 3


def take_look(trap: Trap, purpose: Purpose, scheduled: bool = False) -> Look:
    make_room(trap.store, trap.config.storage)
    look = _planned(trap, purpose, scheduled)
    try:
        if trap.config.camera.kind == "folder":
            look = look.but(source=trap.eye.next_source(trap.store.sources()))
        trap.jot(taking=look)
        with trap.lamp.lit() if trap.lamp else contextlib.nullcontext():
            shot = trap.eye.shoot(_order(trap, look))
    except TrapError as error:
        return _recorded(trap, look.but(problem=str(error)))
    return _recorded(trap, _with_shot(trap, look, shot))


def adopt_interrupted_look(trap: Trap) -> None:
    """A crash may have left a photo that is on disk and not on record."""
    if look := trap.state.taking:
        try:
            shot = trap.eye.judge(_order(trap, look))
        except TrapError as error:
            _recorded(trap, look.but(problem=str(error)))
        else:
            if shot:
                _recorded(trap, _with_shot(trap, look, shot))
            else:
                trap.jot(taking=None)


def unseen_sweep(trap: Trap, last_usable: Look | None) -> Sweep | None:
    """The last sweep, if no usable look has followed it."""
    sweeps = trap.store.last_sweeps(1)
    seen = last_usable.sequence if last_usable else 0
    return sweeps[0] if sweeps and sweeps[0].after_look >= seen else None


def _planned(trap: Trap, purpose: Purpose, scheduled: bool) -> Look:
    store, state = trap.store, trap.state
    last, usable = store.last_look(), store.last_look("usable")
    since = store.last_look("usable", "gap")
    compared = trap.config.camera.kind != "folder" and not state.needs_fresh_look
    return Look(
        id=new_id(),
        sequence=last.sequence + 1 if last else 1,
        purpose=purpose,
        stamp=trap.now(),
        width_mm=width_in_force(trap.config, state),
        series=state.series,
        scheduled=scheduled,
        earlier=usable.id if usable and compared else None,
        since=since.id if since and since.series == state.series else None,
        baseline_unknown=compared and (since != usable or bool(unseen_sweep(trap, usable))),
    )


def _order(trap: Trap, look: Look) -> Order:
    """After a gap or a service the camera may have moved, so the last photo is no reference."""
    reference = trap.store.look(look.earlier) if look.earlier == look.since else None
    last = trap.store.last_look("usable", "doubtful", "gap")
    digest = last.shot.digest if last and last.shot and not look.source else None
    return Order(look, photo_stem(trap.store.directory, look), trap.photo(reference), digest)


def _with_shot(trap: Trap, look: Look, shot: Shot) -> Look:
    look = look.but(shot=shot)
    if shot.doubt:
        gap = "photos_doubtful" if look.scheduled and _doubted_too_long(trap, look) else None
        return look.but(problem=f"camera: {shot.doubt}", gap=gap)
    if trap.state.needs_fresh_look:
        since = trap.store.look(look.since)
        start, zone = known_start(since.stamp, look.stamp) if since else None, trap.config.trap.zone
        lost = since and (start is None or nights_between(start, look.stamp.at, zone) > 0)
        look = look.but(gap="service" if lost or look.purpose == "catch" else None)
    return look.but(awaits_count=True)


def _doubted_too_long(trap: Trap, look: Look) -> bool:
    """The tray cannot wait for ever: it would overflow."""
    mark = trap.store.last_look("usable", "gap")
    after = mark.sequence if mark else 0
    streak = trap.store.looks_where(outcome="doubtful", after=after, limit=200)
    first = next((doubtful for doubtful in streak if doubtful.purpose == "catch"), None)
    if first is None:
        return False
    cycles = look.stamp.seconds_since(first.stamp) / (trap.config.schedule.every_hours * 3600)
    return _DOUBTFUL_CYCLES - 1.01 <= cycles < float("inf")


def _recorded(trap: Trap, look: Look) -> Look:
    trap.commit(look, taking=None, needs_fresh_look=trap.state.needs_fresh_look and not look.usable)
    health.report(trap, "camera", look.problem)
    return look
