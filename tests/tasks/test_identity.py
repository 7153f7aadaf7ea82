import pytest

from rigs.link import ACL, delivered
from trapd.storage.outbox import waiting
from trapd.tasks.publishing.status import status_of
from trapd.tasks.review import correcting
from trapd.tasks.service import maintenance


def rename(bench, trap_id):
    bench.restart(trap=bench.sections["trap"] | {"id": trap_id})


def test_a_new_id_has_no_period_or_baseline_and_the_old_readings_keep_theirs(bench):
    bench.catch(4)
    bench.suffer("cleaner jammed")
    bench.catch(6)
    bench.mend()
    rename(bench, "new")
    trap = bench.trap
    assert status_of(trap.config, trap.store, trap.state, trap.now())["last_reading"] is None
    bench.land(1)
    first = bench.tick().reading
    assert (first.trap, first.sequence, first.start, first.bounds) == ("new", 1, None, None)
    assert first.counts["armyworm"] == 7
    assert bench.catch(2).nights == 2
    stored = [(r.trap, r.sequence, r.counts["armyworm"]) for r in trap.store.readings()]
    assert stored == [("bench", 1, 4), ("bench", 2, 6), ("new", 1, 7), ("new", 2, 2)]
    assert {reading.trap for reading in trap.store.season(150)} == {"new"}
    rename(bench, "bench")
    assert bench.tick().reading.sequence == 3


@pytest.mark.parametrize("ending", ["done", "new season", "forgotten"])
def test_an_id_that_is_given_in_a_service_still_counts_all_on_the_tray(bench, ending):
    bench.catch(4)
    bench.land(3)
    maintenance.lock(bench.trap)
    maintenance.record_catch(bench.trap)
    rename(bench, "new")
    bench.land(2)
    bench.tick()
    if ending == "forgotten":
        bench.wait(3)
    else:
        began = bench.trap.state.service_began
        maintenance.done(bench.trap, began, new_season=ending == "new season")
    bench.tick()
    bench.next_cycle()
    first = next(bench.trap.store.readings(trap="new"))
    assert (first.sequence, first.start, first.counts["armyworm"]) == (1, None, 5)


def test_a_photo_taken_under_the_old_id_is_never_credited_to_the_new_one(bench):
    bench.catch(4)
    bench.suffer("model damaged")
    bench.catch(6)
    bench.mend()
    bench.published("catch")
    bench.received.clear()
    rename(bench, "new")
    bench.tick()
    correcting.recount(bench.trap, None, 300)
    sent = [(c["trap"], c["sequence"], c["counts"]["armyworm"]) for c in bench.published("catch")]
    assert sorted(sent) == [("bench", 2, 6), ("new", 1, 0)]
    assert [latest["trap"] for latest in bench.published("latest")] == ["new"]


def test_a_renamed_trap_empties_its_outbox_and_raises_its_faults_under_the_new_id(bench, broker):
    broker.start_with_acl(ACL, "new", "office")
    office = broker.subscriber(login=("office", "x"))
    bench.suffer("cleaner jammed")
    bench.catch(9)
    rename(bench, "new")
    bench.catch(1)
    bench.mend()
    bench.catch(1)
    assert delivered(bench, url=broker.url, username="new", password="x") is None
    assert waiting(bench.trap.store) == 0
    alerts = [(a["trap"], a["state"]) for a in office.wait("alert", 2) if a["kind"] == "sweep"]
    assert alerts == [("new", "raised"), ("new", "cleared")]


def test_a_new_id_outlasts_a_rebuild_from_the_journal(bench):
    bench.catch(1)
    rename(bench, "new")
    bench.catch(2)
    bench.trap.store.close()
    bench.trap.store.path.unlink()
    bench.trap.store.backup.unlink()
    bench.restart()
    reading = bench.catch(3)
    assert (reading.trap, reading.sequence, reading.nights) == ("new", 2, 2)
