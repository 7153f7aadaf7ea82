"""The figures behind the pages, in both kinds of store."""

from datetime import date, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rigs.fleet import FIRST, alert, catch, status
from rigs.postgres import postgres
from trapd.analysis.season.weeks import weekly_rows
from trapd.office.county import trap_states
from trapd.office.county.open_alerts import acknowledge, count_open, pest_alerts
from trapd.office.county.rates import rates, week_to
from trapd.office.county.season import seasons_of
from trapd.office.county.visits_due import visits
from trapd.office.store.batch import Batch
from trapd.office.store.database import Fleet
from trapd.office.store.traps import KnownTrap, set_trap
from trapd.records import Reading

DAY = date(2026, 6, 21)  # of each trap's tenth reading


@pytest.fixture(params=["sqlite", "postgresql"])
def either(request, tmp_path):
    if request.param == "sqlite":
        yield str(tmp_path / "fleet.sqlite")
    else:
        with postgres() as url:
            yield url


def season(trap, moths, **changes):
    return [catch(trap, n, count, **changes) for n, count in enumerate(moths, 1)]


def armyworm(fleet, day=DAY):
    return {one.trap: one for one in trap_states.standings(fleet, day) if one.species == "armyworm"}


def reasons(dashboard):
    found = visits(dashboard.fleet, dashboard.now, timezone.utc)
    return [(trap, [reason.kind for reason in own]) for trap, own in found.items()]


class TestInBothStores:
    @pytest.fixture
    def store(self, either):
        return either

    def test_a_county_stands_worst_first_and_every_page_shows_it(self, dashboard):
        dashboard.hear("catch", *season("quiet", [0] * 10), *season("silent", [6] * 6))
        dashboard.hear("catch", *season("rising", [2] * 6 + [10] * 4))
        dashboard.hear("catch", *season("falling", [90] * 6 + [20] * 4, unlured=["armyworm"]))
        dashboard.hear("catch", *season("blind", [0] * 10, counts=None))
        dashboard.hear("catch", *season("revised", [2] * 10), catch("revised", 10, 9, revision=2))
        dashboard.hear("alert", alert("rising", "flight_begun", 16))
        dashboard.hear(
            "alert", alert("falling", "flight_begun", 4), alert("falling", "peak_passed", 18)
        )
        found = armyworm(dashboard.fleet).values()
        assert [(s.trap, s.per_night, s.trend, s.flight, s.lure_lapsed) for s in found] == [
            ("rising", 5, "rising", "begun", False),
            ("falling", 10, "falling", "peak_passed", True),
            ("revised", 2, "rising", "none", False),
            ("quiet", 0, "steady", "none", False),
            ("silent", None, None, "none", False),
        ]
        in_use = {trap.id for trap in trap_states.traps_in_use(dashboard.fleet, week_to(DAY))}
        with_data = {trap for trap, _ in rates(dashboard.fleet, week_to(DAY))}
        assert in_use - with_data == {"blind", "silent"}
        assert reasons(dashboard) == [("silent", ["overdue"])]
        for path in ("/", "/map", "/traps", "/traps/rising", "/alerts", "/changes?trap=rising"):
            assert "rising" in dashboard.get(path).text
        dashboard.send("/alerts/acknowledge", {"alert": ["rising/flight_begun-16", "\0/"]})
        assert count_open(dashboard.fleet, dashboard.now) == 2


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.integers(1, 20), st.none() | st.integers(0, 99)), min_size=1, max_size=8)
)
def test_weekly_rates_agree_with_the_weekly_export(catches):
    fleet, batch, end = Fleet(), Batch(), FIRST
    for n, (nights, moths) in enumerate(catches, 1):
        start, end = end, end + timedelta(nights)
        counts = None if moths is None else {"armyworm": moths}
        ids = {"trap": "a", "id": str(n), "revision": 1, "sequence": n}
        batch.add("a", Reading(**ids, start=start, end=end, nights=nights, counts=counts))
    fleet.save(batch)
    rows = [
        r for r in weekly_rows(batch.readings) if r["species"] == "armyworm" and r["nights_covered"]
    ]
    mondays = [FIRST.date() + timedelta(n) for n in range(0, (end - FIRST).days + 1, 7)]
    found = [
        (str(monday), rate.nights, rate.per_night * rate.nights)
        for monday in mondays
        for rate in rates(fleet, week_to(monday + timedelta(6)), "armyworm").values()
    ]
    assert found == [
        (r["monday"], r["nights_covered"], pytest.approx(r["total"], abs=0.01)) for r in rows
    ]
    fleet.close()


def test_older_moths_make_no_rate_and_a_second_catch_of_one_day_adds_to_its_night(dashboard):
    again = catch("a", 10, 3, id="again", nights=0) | {"sequence": 11}
    dashboard.hear("catch", catch("a", 9, 80, flags=["baseline_unknown"]), catch("a", 10, 1), again)
    dashboard.hear("catch", catch("a", 8, 70, nights=None))
    found = armyworm(dashboard.fleet)["a"]
    assert (found.per_night, found.nights) == (2, 2)


@pytest.mark.parametrize(
    ("moths", "alerts", "flight", "over_threshold"),
    [
        (2, [("flight_begun", 0)], "begun", False),
        (0, [("flight_begun", 0)], "none", False),
        (2, [("flight_begun", -20)], "none", False),
        (20, [("flight_begun", -20), ("threshold", -20)], "begun", True),
        (2, [("peak_passed", 2), ("flight_begun", 18), ("threshold", 2)], "begun", False),
        (2, [("peak_passed", -10)], "none", False),
        (2, [("flight_begun", 22)], "none", False),
    ],
)
def test_a_flight_s_state_follows_its_alerts_and_ends(
    dashboard, moths, alerts, flight, over_threshold
):
    dashboard.hear("catch", *season("a", [moths] * 10))
    dashboard.hear("alert", *(alert("a", *one, figures={"threshold": 5}) for one in alerts))
    found = armyworm(dashboard.fleet)["a"]
    assert (found.flight, found.over_threshold) == (flight, over_threshold)


def test_a_stray_moth_does_not_keep_a_flight_going(dashboard):
    dashboard.hear("catch", *season("a", [9] * 6 + [0, 0, 0, 1]))
    dashboard.hear("alert", alert("a", "flight_begun", 2))
    found = armyworm(dashboard.fleet)["a"]
    assert (found.per_night > 0, found.flight) == (True, "none")


@pytest.mark.parametrize(
    ("sequences", "names"),
    [([1, 40, 183], ["2026", "2027"]), ([85, 100, 115, 270], ["2026/27", "2027/28"])],
)
def test_a_season_that_runs_over_new_year_is_not_cut(dashboard, sequences, names):
    dashboard.hear("catch", *(catch("a", n) for n in sequences))
    seasons = seasons_of(dashboard.fleet, KnownTrap("a"), DAY + timedelta(900))
    assert [seasons.name(year) for year in seasons.years] == names


def test_an_alert_is_open_until_it_is_acknowledged_withdrawn_or_old(dashboard):
    dashboard.hear("alert", *(alert("a", "surge", day) for day in (-20, 1, 2, 3)))
    dashboard.hear(
        "alert", alert("a", "surge", 1, revision=2, state="withdrawn"), alert("a", "camera", 4)
    )
    with dashboard.fleet.writing() as connection:
        assert acknowledge(connection, [("a", "surge-2")], "first", dashboard.now)
        assert not acknowledge(
            connection, [("a", "surge-2"), ("a", "camera-4")], "next", dashboard.now
        )
    dashboard.hear("alert", alert("a", "surge", 2, revision=2))
    assert [one.alert.id for one in pest_alerts(dashboard.fleet, dashboard.now)] == ["surge-3"]
    assert [who for _, who in pest_alerts(dashboard.fleet)] == [None, "first", None, None]


def test_visits_have_their_reasons_whether_a_status_or_an_alert_gave_them(dashboard):
    lure = {"kind": "lure", "species": "armyworm", "text": "lure: change it"}
    dashboard.hear("catch", catch("late", 1), catch("retired", 1))
    dashboard.hear("status", status("lure", health=[lure]), status("new-card"), status("well"))
    dashboard.hear("alert", alert("lure", "lure", 3), alert("new-card", "sweep", 3))
    dashboard.hear("alert", alert("dropped", "camera", 3), alert("dropped", "battery", 4))
    dashboard.hear("status", status("dropped", state="offline", next_reading=None))
    with dashboard.fleet.writing() as connection:
        set_trap(connection, "retired", retired=True)
        set_trap(connection, "by-hand", hand_counted=True)
    assert reasons(dashboard) == [
        ("late", ["overdue"]),
        ("dropped", ["battery", "camera"]),
        ("lure", ["lure"]),
    ]
    assert [event["trap"] for event in dashboard.office.newly_overdue(dashboard.now)] == ["late"]
