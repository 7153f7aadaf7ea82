"""What a trap sends for the desk, what that may cost, and what an office refuses to keep."""

import functools
import gzip
import io
import json
import random
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image
from sqlalchemy import select

from rigs.desk import Desk
from rigs.link import ACL, delivered
from rigs.trays import check_schema
from trapd.mqtt import pieces
from trapd.mqtt.connection import Limits
from trapd.mqtt.delivery import Delivery
from trapd.mqtt.desk_requests import PhotoWish
from trapd.office.receiving.subscriber import Incoming
from trapd.office.store.tables import picture_pieces
from trapd.office.store.tables import pictures as stored_pictures
from trapd.simulation.world import Arrival
from trapd.storage.outbox import Outbox, waiting
from trapd.tasks.publishing import data_budget, pictures
from trapd.vision.photo import Photo
from trapd.vision.synthetic.tray import Insect


@pytest.fixture
def desk(bench, tmp_path):
    return Desk(bench, tmp_path)


def set_budget(desk, mb):
    desk.restart_trap(mqtt=desk.bench.sections["mqtt"] | {"monthly_mb": mb})


def wish(desk, full):
    asked = desk.ask(PhotoWish(reading=desk.reading.id, sequence=1, full=full))
    desk.wake()
    return desk.request(asked)


def for_desk(messages):
    return [message for message in messages if message.name in pieces.TOPICS]


def jpeg(size, **options):
    Image.new("RGB", size).save(file := io.BytesIO(), **{"format": "JPEG"} | options)
    return file.getvalue()


def incoming(reading, kind, file):
    return [
        Incoming(m.topic, m.payload.encode()) for m in pieces.pieces_of(reading, kind, file, 30_000)
    ]


@pytest.mark.parametrize(("moths", "packet"), [(60, None), (60, 4000), (400, None)])
def test_a_preview_of_pure_noise_keeps_to_300_kb_and_to_the_brokers_limit(desk, moths, packet):
    noise = np.random.default_rng(0).integers(0, 256, (1500, 2000, 3), np.uint8)
    desk.bench.worker._drawn = lambda *_: Photo(noise, 400, 300)
    for n in range(moths):
        insect = Insect("armyworm", n, 10 + n % 20 * 19, 10 + n // 20 * 14, 0)
        desk.bench.world.tray.append(Arrival(desk.bench.world.now, insect))
    if packet:
        desk.trap.store.set_broker_packet_bytes(packet)
    desk.reading = desk.bench.next_cycle().reading
    desk.carry()
    sizes = [10 + len(one.topic) + len(one.payload) for one in for_desk(desk.carried)]
    assert (sum(sizes) <= 300_000, max(sizes) <= (packet or 48_000)) == (True, True)
    assert data_budget.bytes_used(desk.trap) == sum(sizes)
    assert (len(desk.listed.moths), len(desk.pictures["crops"].moth_ids)) == (
        moths,
        min(moths, 240),
    )
    check_schema("piece", json.loads(for_desk(desk.carried)[0].payload))


def test_doubtful_finds_come_with_ids_boxes_and_scores(desk):
    desk.catch(2, doubtful=1, score=0.75)
    listed = desk.listed
    assert [moth.id for moth in desk.finds] == [m.id for m in (*listed.moths, *listed.doubts)]
    assert set(desk.pictures["crops"].moth_ids) == {moth.id for moth in desk.finds}
    assert listed.moths[0].box == pytest.approx(desk.finds[0].box, abs=0.001)
    assert listed.moths[0].score == 0.75


def test_a_trap_without_the_offices_key_sends_nothing_for_the_desk(bench):
    bench.restart(mqtt={"url": "mqtt://127.0.0.1", "pictures": True})
    bench.catch(2)
    assert len(bench.published("picture")) == 1
    assert [m for m in bench.received if m.topic.endswith(pieces.TOPICS)] == []


def test_counts_go_before_a_backlog_of_pictures_and_do_not_wait_for_one_under_way(desk):
    for _ in range(2):
        desk.bench.catch(2)
    sent = []
    delivery = Delivery(
        [Outbox(desk.trap.store)], lambda m: sent.append(m) or len(sent), float, Limits()
    )
    delivery.send()
    while not delivery.picture_under_way:
        delivery.answered(min(delivery.under_way), None)
        delivery.send()
    assert [m.topic.rpartition("/")[2] for m in sent] == ["catch", "latest", "catch", "moths"]
    desk.bench.catch(1)
    delivery.send()
    assert [m.topic.rpartition("/")[2] for m in sent[4:]] == ["catch", "latest"]


def test_our_acl_and_a_small_packet_limit_let_a_preview_and_a_full_photo_through(desk, broker):
    (acl := broker.folder / "acl").write_text(ACL)
    passwords = broker.passwords(bench="x", office="x")
    broker.start(f"password_file {passwords}\nacl_file {acl}\nmax_packet_size 9000")
    office = broker.subscriber("traps/#", login=("office", "x"))
    login = {"url": broker.url, "username": "bench", "password": "x"}
    delivered(desk.bench, **login)
    desk.reading = desk.bench.catch(3)
    pictures.send_full_photo(desk.trap, desk.reading.id)
    assert (delivered(desk.bench, **login), waiting(desk.trap.store)) == (None, 0)
    office.wait("photo", office.wait("photo")[0]["pieces"])
    desk.carry([Incoming(one.topic, one.payload) for one in office.messages])
    assert {kind: one.width for kind, one in desk.pictures.items()} == {
        "tray": 1200,
        "crops": 1536,
        "photo": 2000,
    }


def test_pieces_may_come_twice_and_in_any_order_and_a_lost_preview_can_be_asked_for(desk):
    desk.reading = desk.bench.catch(2)
    desk.carry(lose=pieces.TOPICS)
    assert (desk.listed, desk.pictures) == (None, {})
    desk.trap.store.set_broker_packet_bytes(5000)
    desk.ask(PhotoWish(reading=desk.reading.id, sequence=1, full=False))
    desk.give(desk.publish())
    messages = desk.sent() * 2
    random.Random(0).shuffle(messages)
    desk.carry(messages)
    assert (set(desk.pictures), len(desk.queue)) == ({"tray", "crops"}, 1)


def test_a_deleted_photo_is_refused_with_the_reason(desk):
    desk.catch(1)
    desk.trap.store.mark_photos_deleted([desk.reading.id])
    assert "deletes old photos" in wish(desk, full=True).reason


def test_past_the_budget_counts_and_corrections_go_and_pictures_wait_30_days(desk):
    set_budget(desk, 1)
    desk.catch(2)
    data_budget.spend(desk.trap, 10**6)
    assert "budget" in wish(desk, full=True).reason
    desk.tap(names={desk.finds[0].id: "bollworm"})
    desk.wake()
    assert desk.listed.findings.revision == desk.in_office.revision == 2
    with_pictures = []
    for _ in range(17):
        desk.catch(1)
        assert desk.counts == {"armyworm": 1}
        with_pictures.append(bool(desk.pictures))
    assert with_pictures == [False] * 15 + [True] * 2


@pytest.mark.parametrize("years", [-3, 3])
def test_a_wrong_date_neither_refills_the_budget_nor_blocks_it_for_good(desk, years):
    trap, stamp = desk.trap, desk.trap.now()
    data_budget.spend(trap, 150 * 10**6)
    left = []
    for boot in range(1, 18):
        at = stamp.at.replace(year=stamp.at.year + years) + timedelta(2 * boot)
        trap.now = functools.partial(stamp.but, at=at, boot=str(boot), uptime_seconds=60)
        data_budget.spend(trap, 0)
        left.append(data_budget.bytes_left(trap))
    assert (set(left[:14]), left[-1]) == ({0}, 145_500_000)


def test_the_oldest_pictures_make_way_and_reviewed_crops_go_last(desk):
    first = desk.catch(2)
    desk.tap(names={desk.finds[0].id: "bollworm"})
    sizes = select(*stored_pictures.c["reading_id", "kind", "size_bytes"])
    desk.part.room_bytes = 1.7 * sum(row.size_bytes for row in desk.fleet.rows(sizes))
    second, third = desk.catch(2), desk.catch(2)
    kept = {row[:2] for row in desk.fleet.rows(sizes)}
    assert kept == {(first.id, "crops"), (third.id, "crops"), (third.id, "tray")}
    assert second.id not in [entry.reading_id for entry in desk.queue]


def test_what_is_no_picture_or_list_or_is_too_large_is_set_aside(desk):
    reading = desk.catch(1)
    good, before = desk.listed.findings, (desk.pictures, desk.listed.findings)
    (moth,) = good.count.moths

    def listing(*moths, **changes):
        return pieces.packed(good.but(count=good.count.but(moths=moths), **changes))

    files = [
        ("tray", b"<svg onload='alert(1)'/>"),
        ("tray", jpeg((64, 64), format="PNG")),
        ("tray", jpeg((2001, 8))),
        ("tray", jpeg((64, 64), progressive=True)),
        ("tray", jpeg((64, 64)) + bytes(300_000)),
        ("photo", jpeg((8, 8001))),
        ("crops", jpeg((64, 8))),
        ("crops", jpeg((64, 64), comment='["a"]')),
        ("crops", jpeg((64, 8), comment='["<b>"]')),
        ("moths", b"not gzip"),
        ("moths", gzip.compress(b" " * 10**7 + good.model_dump_json().encode())),
        ("moths", listing(moth.but(species="<b>"))),
        ("moths", listing(moth.but(box=(5, 5, 5, 5)))),
        ("moths", listing(*[moth] * 3001)),
        ("moths", listing(moth, revision=2**40)),
        ("moths", listing(moth, width=0)),
        ("moths", listing(moth, most_corrections=0)),
    ]
    whole = json.loads(incoming(reading, "tray", jpeg((64, 64)))[0].payload)
    wrong = [
        {"trap": "other"},
        {"simulated": False},
        {"digest": "0"},
        {"number": 2},
        {"data": "*"},
        {"id": "\0"},
    ]
    tries = [incoming(reading, kind, file) for kind, file in files]
    tries += [[Incoming("traps/bench/preview", json.dumps(whole | w).encode())] for w in wrong]
    for number, messages in enumerate(tries):
        assert "set aside" in desk.office.take(messages, desk.now)[0]["text"], number
    assert (desk.pictures, desk.listed.findings) == before


def test_files_that_never_become_whole_take_bounded_room(desk):
    reading = desk.catch(0)
    for number in range(3):
        desk.carry(incoming(reading, "photo", bytes([number]) * 3_900_000)[1:])
    assert sum(row[0] for row in desk.fleet.rows(select(picture_pieces.c.size_bytes))) <= 8 * 10**6
