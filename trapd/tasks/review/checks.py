"""Keeps what people found against what the model counted, and has the model learn from it."""

from collections.abc import Mapping, Sequence

from trapd.analysis.catch.corrections import is_finished, unsettled
from trapd.errors import TrapError
from trapd.notices import Notice
from trapd.records import MOST_BY_HAND, Capture, Check, Moth
from trapd.species import NOT_A_MOTH, count_keys, species_key, tally, total_of
from trapd.storage.store import Store
from trapd.tasks.trap import Trap, outline_in_force
from trapd.vision.teaching.lessons import CheckedTray, Lessons

_KEPT = 30


def _counts(moths: Sequence[Moth]) -> dict[str, int]:
    return {key: count for key, count in tally(moths, ()).items() if count}


def _check_of(store: Store, capture: Capture) -> Check | None:
    return next((check for check in store.state.checks if check.capture_id == capture.id), None)


def _save(store: Store, check: Check) -> None:
    others = [one for one in store.state.checks if one.capture_id != check.capture_id]
    checks = sorted([*others, check], key=lambda one: one.sequence)[-_KEPT:]
    if tuple(checks) != store.state.checks:
        store.set_checks(checks)


def note_review(store: Store, capture: Capture, moths: Sequence[Moth]) -> None:
    """The model's count is that at the first tap. A recount has learned from the answers."""
    check = _check_of(store, capture)
    if capture.count is None or (check and check.by_hand):
        return
    if check is None:
        model = _counts([moth for moth in capture.count.moths if moth.new])
        check = Check(capture_id=capture.id, sequence=capture.sequence, model=model)
    found = _counts([moth for moth in moths if moth.new]) if is_finished(capture, moths) else None
    _save(store, check.but(person=found))


def note_hand_count(trap: Trap, reading_id: str, counts: Mapping[str, int]) -> None:
    """Of all the moths on that reading's tray. It replaces an earlier one, and revises nothing."""
    store = trap.store
    with store.writing:
        capture = store.capture(reading_id)
        if capture is None or capture.count is None or capture.gap:
            raise TrapError(Notice("review_no_count"))
        known = count_keys([*capture.count.species, *trap.config.trap.species])
        if unknown := [key for key in counts if species_key(key) not in known]:
            raise TrapError(Notice("hand_count_species", name=unknown[0], known=", ".join(known)))
        if not counts or not all(0 <= count <= MOST_BY_HAND for count in counts.values()):
            raise TrapError(Notice("hand_count_number", most=MOST_BY_HAND))
        check, model = _check_of(store, capture), _counts(capture.count.moths)
        if check and (check.by_hand or all(moth.new for moth in capture.count.moths)):
            model = check.model
        person = {species_key(key): count for key, count in counts.items()}
        _save(
            store,
            Check(
                capture_id=capture.id,
                sequence=capture.sequence,
                model=model,
                person=person,
                by_hand=True,
            ),
        )
        store.mark_untaught(capture.id)


def teach(trap: Trap, capture: Capture, moths: Sequence[Moth]) -> None:
    """A photo with a finished review or a hand count is one that the model is fitted to."""
    check, photo, tray = _check_of(trap.store, capture), trap.photo(capture), None
    finished = is_finished(capture, moths)
    by_hand = check.person if check and check.by_hand else None
    if capture.count and photo and (finished or by_hand):
        corrections = trap.store.corrections(capture.id)
        judged = [moth for moth in moths if moth.reviewed]
        others = [*(moth for moth in moths if not moth.reviewed), *unsettled(capture, moths)]
        tray = CheckedTray(
            photo=str(photo.relative_to(trap.store.directory)),
            sequence=capture.sequence,
            width_mm=capture.counted_width_mm,
            outline=outline_in_force(trap.config, trap.state),
            review=corrections[0].id if corrections else None,
            moths=tuple(m.box for m in judged if m.species != NOT_A_MOTH) if finished else None,
            unjudged=(*capture.count.fixtures, *(find.box for find in others)),
            total=sum(by_hand.values()) if by_hand else total_of(moths),
        )
    Lessons(trap.config.storage.directory).set_checked(capture.id, tray)
