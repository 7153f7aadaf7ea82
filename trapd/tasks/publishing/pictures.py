"""Queues a reading's pictures: the annotated tray for anyone, and what an office's desk needs."""

import logging

from trapd.analysis.catch.corrections import open_doubts
from trapd.analysis.catch.tally import findings_of
from trapd.config import Config
from trapd.config.limits import FULL_PHOTO_BYTES, PREVIEW_BYTES
from trapd.errors import TrapError
from trapd.mqtt import pieces
from trapd.mqtt.desk_requests import MOST_CORRECTIONS
from trapd.mqtt.payloads import picture_message, topic
from trapd.notices import Notice
from trapd.records import Capture, Message, Moth, Reading
from trapd.storage.outbox import Outbox
from trapd.storage.photos import photo_path
from trapd.storage.store import Store
from trapd.tasks.catch.readings import captures_before, moths_of
from trapd.tasks.publishing import data_budget
from trapd.tasks.trap import Trap
from trapd.tasks.worker.protocol import CycleWorker

log = logging.getLogger(__name__)
_PICTURE_BYTES = 288_000
_ENVELOPE_BYTES = 1000
_PICTURES_KEPT = 30
_LEAST_PREVIEW_BYTES = 100_000


def send_picture(store: Store, config: Config, worker: CycleWorker, reading: Reading) -> None:
    """The annotated tray, for `mqtt.pictures`."""
    capture = store.capture(reading.id)
    photo = photo_path(store.directory, capture)
    if not (config.mqtt and config.mqtt.pictures and capture and capture.count and photo):
        return
    packet_bytes = min(store.state.broker_packet_bytes or _PICTURE_BYTES, _PICTURE_BYTES)
    try:
        most = (packet_bytes - _ENVELOPE_BYTES) * 3 // 4  # it travels in base 64
        jpeg = worker.annotate(photo, moths_of(store, capture), most)
    except TrapError as error:
        log.warning("no picture of reading %d: %s", reading.sequence, error)
        return
    picture = picture_message(reading, jpeg)
    store.queue_messages([picture])
    Outbox(store).trim(picture.topic, _PICTURES_KEPT)


def send_to_desk(trap: Trap) -> None:
    """The previews of new readings, and the lists of moths that have changed."""
    for reading_id, with_preview in trap.state.unsent_findings.items():
        if trap.clock.stopping.is_set():
            return
        if with_preview:
            # Only its list is tried again, so a photo that crashes the board does so once.
            trap.store.mark_findings_unsent([reading_id], preview=False)
            try:
                send_preview(trap, reading_id)
                continue
            except TrapError as error:
                log.warning("the office gets no pictures of a reading: %s", error)
        with trap.store.writing:
            messages = _list_of_moths(trap, reading_id)
            # The office needs the list to see that its corrections have arrived.
            is_free = pieces.wire_bytes(messages) <= data_budget.bytes_left_for_previews(trap)
            _queue(trap, messages if is_free or trap.store.corrections(reading_id) else [])
            trap.store.mark_findings_sent(reading_id)


def send_preview(trap: Trap, reading_id: str) -> None:
    """The list of moths, the small tray and the crops. Raises TrapError."""
    reading, capture = _counted(trap, reading_id)
    if (photo := trap.photo(capture)) is None:
        raise TrapError(Notice("desk_photo_deleted"))
    if data_budget.bytes_left_for_previews(trap) < PREVIEW_BYTES:
        raise TrapError(Notice("desk_over_budget"))
    step = _step(trap)
    left = PREVIEW_BYTES - pieces.wire_bytes(_list_of_moths(trap, reading_id))
    most = pieces.room_in(max(left, _LEAST_PREVIEW_BYTES), step)
    wanted = _most_doubtful_first(trap.store, capture)
    tray, crops = trap.worker.shrink(photo, capture.counted_width_mm, wanted, most)
    with trap.store.writing:
        messages = _list_of_moths(trap, reading_id)
        messages += pieces.pieces_of(reading, "crops", crops, step)
        _queue(trap, messages + pieces.pieces_of(reading, "tray", tray, step))
        trap.store.mark_findings_sent(reading_id)


def send_full_photo(trap: Trap, reading_id: str) -> None:
    """Raises TrapError."""
    reading, capture = trap.store.reading(reading_id), trap.store.capture(reading_id)
    if reading is None or reading.trap != trap.config.trap.id:
        raise TrapError(Notice("desk_no_reading"))
    if (photo := trap.photo(capture)) is None:
        raise TrapError(Notice("desk_photo_deleted"))
    jpeg = trap.worker.full_jpeg(photo, FULL_PHOTO_BYTES)
    messages = pieces.pieces_of(reading, "photo", jpeg, _step(trap))
    if pieces.wire_bytes(messages) > data_budget.bytes_left(trap):
        raise TrapError(Notice("desk_over_budget"))
    _queue(trap, messages)


def _counted(trap: Trap, reading_id: str) -> tuple[Reading, Capture]:
    reading, capture = trap.store.reading(reading_id), trap.store.capture(reading_id)
    if not (reading and capture and reading.trap == trap.config.trap.id):
        raise TrapError(Notice("desk_no_reading"))
    if reading.counts is None:
        raise TrapError(Notice("review_no_count"))
    return reading, capture


def _list_of_moths(trap: Trap, reading_id: str) -> list[Message]:
    try:
        reading, capture = _counted(trap, reading_id)
    except TrapError:
        return []
    before, corrections = captures_before(trap.store, capture), trap.store.corrections(reading_id)
    findings = findings_of(reading, capture, before, corrections, trap.config.alerts.per_night)
    findings = findings.but(listed=trap.config.trap.species, most_corrections=MOST_CORRECTIONS)
    return pieces.pieces_of(reading, "moths", pieces.packed(findings), _step(trap))


def _most_doubtful_first(store: Store, capture: Capture) -> list[Moth]:
    moths = moths_of(store, capture)
    new = sorted((moth for moth in moths if moth.new), key=lambda m: (m.sure, m.certainty))
    unsure = sum(not moth.sure for moth in new)
    return [*new[:unsure], *open_doubts(capture, moths), *new[unsure:]]


def _step(trap: Trap) -> int:
    return pieces.piece_bytes(trap.state.broker_packet_bytes)


def _queue(trap: Trap, messages: list[Message]) -> None:
    """After a long time with no broker, the oldest previews make way."""
    if not (trap.config.mqtt and trap.config.mqtt.office_key):
        return
    data_budget.spend(trap, pieces.wire_bytes(messages))
    trap.store.queue_messages(messages)
    kept = _PICTURES_KEPT * (PREVIEW_BYTES * 3 // 4 // _step(trap) + 2)
    for kind in ("moths", "tray"):
        Outbox(trap.store).trim(topic(trap.config.trap.id, pieces.TOPIC_OF[kind]), kept)
