"""The lure log can be corrected, and the readings follow it."""

from datetime import timedelta

import pytest

from trapd.errors import TrapError
from trapd.simulation.world import PowerCut
from trapd.species import TARGETS, UNIDENTIFIED
from trapd.storage.database import DATABASE
from trapd.tasks.catch.readings import baited_for
from trapd.tasks.service import lures


@pytest.fixture
def bench(bench):
    """Its counter names moths by the lure if there is only one, and else leaves them unnamed."""
    count = bench.worker.count

    def count_by_lure(request):
        found = count(request)
        name = request.lures[0] if len(request.lures) == 1 else UNIDENTIFIED
        return found.but(moths=tuple(moth.but(species=name) for moth in found.moths))

    bench.worker.count = count_by_lure
    return bench


def named(bench):
    readings = bench.trap.store.readings()
    return [{key: n for key, n in reading.counts.items() if n} for reading in readings]


def delete_all_but(bench, kept):
    log = bench.trap.store.lure_log()
    lures.delete_entries(bench.trap, [entry.id for entry in log if entry.species != kept])


def test_deleting_lures_that_were_never_fitted_mends_names_and_flags_and_outlasts_a_rebuild(bench):
    lures.log_change(bench.trap, TARGETS)
    bench.catch(2)
    assert bench.catch(3).unlured == ()
    delete_all_but(bench, "bollworm")
    bench.tick()
    assert named(bench) == [{"bollworm": 2}, {"bollworm": 3}]
    last = bench.published("latest")[-1]
    assert (last["counts"]["bollworm"], len(last["unlured"])) == (3, 3)
    bench.trap.store.close()
    (bench.trap.store.directory / DATABASE).write_bytes(b"damaged")
    bench.restart()
    assert [entry.species for entry in bench.trap.store.lure_log()] == ["bollworm"]
    assert bench.trap.state.recount_from is None


def test_a_lure_that_was_taken_out_counts_until_then_and_its_alert_ends(bench):
    lures.log_change(bench.trap, ["bollworm"])
    lures.log_change(bench.trap, ["armyworm"], life_days=8)
    readings = [bench.catch(n) for n in (1, 2, 3, 4)]
    taken_out = readings[1].end + timedelta(hours=5)
    lures.take_out(bench.trap, ["armyworm"], taken_out)
    assert lures.recount_if_due(bench.trap) == {"counted": 1, "revised": 1, "passed_over": 0}
    assert named(bench) == [*({UNIDENTIFIED: n} for n in (1, 2, 3)), {"bollworm": 4}]
    store = bench.trap.store
    assert baited_for(store, readings[1].end) == ("armyworm", "bollworm")
    assert baited_for(store, taken_out) == ("bollworm",)
    assert ["armyworm" in r.unlured for r in store.readings()] == [False, False, True, True]
    assert bench.alerts("lure")[-1]["state"] == "cleared"
    lures.log_change(bench.trap, ["armyworm"])
    assert set(store.lures_in_place(bench.world.now)) == {"armyworm", "bollworm"}


def test_a_forgotten_lure_names_the_moths_since_and_a_lure_renewed_recounts_nothing(bench):
    first, _ = bench.catch(1), bench.catch(2)
    lures.log_change(bench.trap, ["corn_borer"], at=first.end + timedelta(hours=1))
    bench.tick()
    assert named(bench) == [{UNIDENTIFIED: 1}, {"corn_borer": 2}]
    lures.log_change(bench.trap, ["corn_borer"], at=first.end + timedelta(hours=9))
    assert bench.trap.state.recount_from is None


@pytest.mark.parametrize("fault", ["model damaged", "battery flat", "power cut"])
def test_a_recount_that_cannot_run_is_done_later(bench, fault):
    def cut_power(request):
        raise PowerCut

    lures.log_change(bench.trap, TARGETS)
    bench.catch(2)
    delete_all_but(bench, "bollworm")
    count = bench.worker.count
    if fault == "power cut":
        bench.worker.count = cut_power
        with pytest.raises(PowerCut):
            bench.tick()
    else:
        bench.suffer(fault)
        bench.tick()
    assert named(bench) == [{UNIDENTIFIED: 2}]
    bench.worker.count = count
    bench.mend()
    bench.restart()
    assert bench.next_cycle() is None
    assert named(bench) == [{"bollworm": 2}]


def test_only_a_lure_that_was_in_the_trap_can_be_taken_out(bench):
    lures.log_change(bench.trap, ["bollworm"])
    with pytest.raises(TrapError, match="no armyworm lure in the trap"):
        lures.take_out(bench.trap, ["bollworm", "armyworm"])
    with pytest.raises(TrapError, match="new bollworm lure on 2026-06-20"):
        lures.take_out(bench.trap, ["bollworm"], bench.world.now - timedelta(days=2))
    assert len(bench.trap.store.lure_log()) == 1
    lures.take_out(bench.trap, ["bollworm"], bench.world.now - timedelta(hours=2))
    assert baited_for(bench.trap.store, bench.world.now) == ()


@pytest.mark.long
def test_the_log_is_corrected_from_the_command_line(site):
    def held(*arguments):
        return site.trapctl("lure", *arguments).stdout.split("now holds: ")[1].strip()

    site.trapctl("lure", "all", "--on", "2026-06-01")
    site.trapctl("lure", "all")
    assert "armyworm" in held("armyworm", "beet armyworm", "--mistake")
    never_fitted = "armyworm", "beet armyworm", "--mistake", "--on", "2026-06-01"
    assert held(*never_fitted) == "bollworm, corn borer"
    assert held("corn borer", "--remove") == "bollworm"
    assert [lure["species"] for lure in site.json("status")["lures"]] == ["bollworm"]
    assert "no entry" in site.trapctl("lure", "armyworm", "--mistake", status=2).stderr
    assert "future" in site.trapctl("lure", "bollworm", "--on", "2999-01-01", status=2).stderr
