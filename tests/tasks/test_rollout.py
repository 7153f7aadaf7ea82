"""A model travels in pieces, is tried, and is kept only if it is no worse."""

import pytest

from rigs.rollout import County
from trapd.errors import TrapError
from trapd.mqtt.fetch import Piece, piece_message
from trapd.storage.bundles import model_in_use
from trapd.tasks.publishing.data_budget import bytes_used
from trapd.tasks.service import maintenance
from trapd.vision.bundle import open_bundle


@pytest.fixture
def county(bench, tmp_path):
    made = County(bench, tmp_path)
    made.review_a_catch()
    return made


def in_use(county):
    return open_bundle(model_in_use(county.trap.config)).manifest.name


def leftovers(county):
    return list((county.trap.config.storage.directory / "downloads").glob("*"))


def test_a_model_that_is_no_worse_is_kept_and_can_be_taken_back(county):
    model, before = county.send_model(), bytes_used(county.trap)
    county.fetch()
    done = county.state(model)
    assert (done.state, in_use(county), leftovers(county)) == ("applied", "good", [])
    assert (done.trial.photos, done.trial.moths, done.trial.new.total) == (1, 4, 0)
    assert model.size < county.carried_bytes <= bytes_used(county.trap) - before < model.size * 1.01
    county.take_back(model)
    assert county.state(model).state == "taking back"
    county.wake()
    assert (county.state(model).state, in_use(county)) == ("taken back", "corn-resnet")


@pytest.mark.parametrize(
    ("name", "words"), [("short_sighted", "1 mistakes against 0"), ("broken", "does not run")]
)
def test_a_worse_model_is_refused_and_leaves_nothing(county, name, words):
    model = county.send_model(name)
    county.fetch()
    done = county.state(model)
    assert (done.state, in_use(county), leftovers(county)) == ("refused", "corn-resnet", [])
    assert words in done.reason
    assert name == "broken" or "This model: 1 missed, 0 false" in done.figures


def test_with_no_reviewed_photo_nothing_is_fetched_unless_it_may_go_untried(bench, tmp_path):
    county = County(bench, tmp_path)
    model = county.send_model()
    county.fetch()
    assert "no reviewed photo" in county.state(model).reason
    assert county.carried == []
    broken = county.send_model("broken", untried=True)
    county.send_model(untried=True)
    county.fetch()
    assert (county.state(broken).state, in_use(county)) == ("refused", "good")
    assert county.state(model).figures == "No trial was made."


def test_untried_does_not_skip_a_trial_that_can_be_made(county):
    model = county.send_model("short_sighted", untried=True)
    county.fetch()
    assert county.state(model).state == "refused"


def test_no_byte_travels_twice_though_both_ends_restart_after_each_piece(county):
    model, percents = county.send_model(), []
    while county.state(model).state == "pending":
        county.fetch(most=1)
        percents.append(county.state(model).percent)
        county.restart_trap()
        county.restart_office()
    assert in_use(county) == "good"
    assert len(percents) > 8
    assert percents[:-1] == sorted(percents[:-1])
    assert county.carried_bytes == model.size + 40 * len(county.carried)


def test_files_that_the_trap_has_do_not_travel_and_an_older_model_can_be_taken_back(county):
    first = county.send_model()
    county.fetch()
    county.carried.clear()
    second = county.send_model("better")
    county.fetch()
    assert (in_use(county), county.carried_bytes < 5000) == ("better", True)
    county.take_back(first)
    county.wake()
    assert in_use(county) == "better"
    county.take_back(second)
    county.wake()
    assert in_use(county) == "corn-resnet"


def test_a_damaged_model_in_use_is_neither_copied_from_nor_in_the_way(county):
    county.send_model("broken")
    county.worker.load_for_trial, real = lambda _: None, county.worker.load_for_trial
    county.fetch()
    county.worker.load_for_trial = real
    (model_in_use(county.trap.config) / "weights.bin").write_bytes(b"junk")
    model = county.send_model()
    county.fetch()
    assert (in_use(county), county.state(model).trial.old.missed) == ("good", 4)


@pytest.mark.parametrize(("spoiled", "state"), [(1, "applied"), (1000, "refused")])
def test_a_changed_piece_fails_the_signed_digest(county, spoiled, state):
    model, count = county.send_model(), iter(range(1000))
    county.spoil = lambda p: p[:-1] + bytes([p[-1] ^ 1]) if next(count) < spoiled else p
    county.fetch()
    assert (county.state(model).state, in_use(county) == "good") == (state, state == "applied")


def test_pieces_that_were_not_asked_for_are_dropped(county):
    model = county.send_model()
    county.fetch(most=3)
    weights = model.files["weights.bin"].sha256
    strays = [Piece(weights, 0, b"x"), Piece("0" * 64, 32_000, b"x"), Piece(weights, 10**9, b"x")]
    for payload in [b"", b"junk", *county.carried, *(piece_message("a", p).data for p in strays)]:
        county.receiver.hear(payload)
    county.fetch()
    assert county.carried_bytes == model.size + 40 * len(county.carried)
    assert in_use(county) == "good"


@pytest.mark.parametrize("stated", [True, False])
def test_pieces_keep_within_the_broker_s_limit(county, stated):
    lost = []
    if stated:
        county.trap.store.set_broker_packet_bytes(20_000)
    county.spoil = lambda piece: piece if len(piece) < 19_900 else lost.append(piece)
    county.send_model()
    county.fetch()
    assert (in_use(county), len(lost) <= 3 * (not stated)) == ("good", True)


def test_with_the_office_away_the_trap_gives_up_in_a_minute_and_tries_at_its_next_wake(county):
    model, began = county.send_model(), county.bench.world.now
    county.spoil = lambda piece: None
    county.fetch()
    assert (county.bench.world.now - began).total_seconds() < 60
    assert "No piece comes" in county.state(model).reason
    county.spoil = lambda piece: piece
    county.review_a_catch()
    county.fetch()
    assert in_use(county) == "good"


def test_a_sleeping_trap_on_a_slow_link_fetches_for_a_limited_time_in_each_wake(county):
    county.restart_trap(power={"mode": "suspend"})
    model, began = county.send_model(weights_bytes=400_000), county.bench.world.now
    county.fetch(seconds_each=8)
    assert (county.bench.world.now - began).total_seconds() < 600
    assert "next wake" in county.state(model).reason
    county.review_a_catch()
    county.fetch(seconds_each=8)
    assert in_use(county) == "good"


def test_it_stops_at_the_data_budget_and_goes_on_when_that_is_raised(county):
    county.configure_mqtt(monthly_mb=1)
    model = county.send_model(weights_bytes=700_000)
    county.fetch()
    assert "budget is used up" in county.state(model).reason
    assert 100_000 < county.carried_bytes < 501_000
    county.configure_mqtt(monthly_mb=50)
    county.fetch()
    assert in_use(county) == "good"


def test_no_piece_is_asked_for_while_a_count_waits_or_a_reading_falls_due(county):
    county.bench.catch(1)
    model = county.send_model()
    county.fetch()
    assert ("Counts go first" in county.state(model).reason, county.carried) == (True, [])
    county.bench.published("catch")
    county.fetch(most=1)
    county.send_lesson("armyworm")
    county.wake()
    county.bench.wait(49)
    county.inbox.apply()
    assert not county.inbox.is_busy


def test_the_trap_stays_awake_while_a_fresh_revision_goes_ahead_of_the_pieces(county):
    county.bench.catch(1)
    county.send_model()
    county.wake()
    assert (county.inbox.is_busy, list(county.asked)) == (True, [])


@pytest.mark.parametrize(("label", "state"), [("armyworm", "applied"), ("bollworm", "refused")])
def test_a_lesson_does_not_wait_for_a_model_that_is_stuck(county, label, state):
    model = county.send_model()
    county.library.path(model.files["weights.bin"].sha256).unlink()
    county.fetch()
    lesson = county.send_lesson(label, "not_a_moth")
    county.fetch()
    done = county.state(lesson)
    assert (done.state, len(county.worker.taught), county.state(model).state) == (
        state,
        2,
        "pending",
    )
    assert done.figures == "Examples named right: 75%, from 50% before."


@pytest.mark.parametrize("words", ["battery is low", "service is over"])
def test_it_waits_for_the_battery_and_for_a_service(county, words):
    if "battery" in words:
        county.bench.suffer("battery flat")
    else:
        maintenance.lock(county.trap)
    model = county.send_model()
    county.fetch()
    waiting = county.state(model)
    assert (waiting.state, words in waiting.reason, county.carried) == ("pending", True, [])


def test_a_card_without_room_refuses_it_before_a_byte_travels(county):
    county.restart_trap(storage=county.bench.sections["storage"] | {"min_free_mb": 10**8})
    model = county.send_model()
    county.fetch()
    assert ("make room" in county.state(model).reason, county.carried) == (True, [])


def test_a_model_that_takes_the_board_down_is_refused_in_the_end(county):
    model = county.send_model("deadly")
    for _ in range(3):
        with pytest.raises(SystemExit):
            county.fetch()
        county.restart_trap()
    county.fetch()
    assert ("stopped 3 times" in county.state(model).reason, in_use(county)) == (
        True,
        "corn-resnet",
    )


def test_a_kill_just_after_the_switch_loses_neither_the_model_nor_its_figures(county, monkeypatch):
    def killed(*_, **__):
        if in_use(county) == "good":
            raise SystemExit

    model = county.send_model()
    monkeypatch.setattr(county.receiver, "_tidy", killed)
    with pytest.raises(SystemExit):
        county.fetch()
    county.restart_trap()
    county.fetch()
    assert (county.state(model).trial.moths, county.worker.loaded) == (4, ["good", "corn-resnet"])


def test_taking_back_a_model_on_its_way_stops_it_and_frees_its_pieces(county):
    model = county.send_model()
    county.fetch(most=3)
    assert leftovers(county)
    with pytest.raises(TrapError, match="still pending"):
        county.library.remove(model, "ana", county.now)
    assert (county.take_back(model), county.take_back(model)) == (["bench"], [])
    county.fetch()
    assert (len(county.carried), leftovers(county), in_use(county)) == (3, [], "corn-resnet")
    county.library.remove(model, "ana", county.now)
    assert list(county.library.folder.iterdir()) == []


def test_the_office_gives_a_trap_only_what_is_pending_for_it(county):
    model = county.send_model()
    fetch = {"sha256": model.files["weights.bin"].sha256, "offset": 0, "length": 10}
    assert len(county.pieces_for("bench", fetch)) == 1
    assert county.pieces_for("another", fetch) == []
    assert county.pieces_for("bench", fetch | {"offset": 300_000}) == []
    for wrong in ({"sha256": "../office.key"}, {"length": 10**7}, {"offset": -1}, {"x": "x" * 999}):
        with pytest.raises(ValueError, match=r"sha256|length|offset|limit"):
            county.pieces_for("bench", fetch | wrong)
    county.take_back(model)
    assert county.pieces_for("bench", fetch) == []
