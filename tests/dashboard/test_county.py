"""The figures behind the pages, in both kinds of store."""

from datetime import date, timedelta, timezone

import pytest

from rigs.fleet import FIRST, alert, catch, status
from rigs.postgres import postgres
from trapd.office.county import trap_states
from trapd.office.county.open_alerts import acknowledge, count_open, pest_alerts
from trapd.office.county.rates import rates, week_to
from trapd.office.county.season import seasons_of
from trapd.office.county.visits_due import visits
from trapd.office.sheets.imports import add_import, take_back
from trapd.office.store.traps import KnownTrap, set_trap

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
    states = trap_states.trap_states(fleet, week_to(day))
    return {one.trap: one for one in states if one.species == "armyworm"}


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
        assert [
            (s.trap, s.rate.per_night, s.trend, s.flight, s.rate.lure_lapsed) for s in found
        ] == [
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

    def test_stored_flights_of_hand_counts_follow_an_import_that_is_replaced(self, dashboard):
        def add(counts):
            rows = [f"a,{DAY - timedelta(weeks=n)},{m}" for n, m in enumerate(reversed(counts))]
            sheet = "\n".join(["trap,date,armyworm", *rows]).encode()
            return add_import(dashboard.fleet, "f", sheet, "", dashboard.now).number

        number = add([0, 1, 2, 6, 60, 95, 130])
        for _ in ("found when asked for", "stored"):
            found = armyworm(dashboard.fleet)["a"]
            assert (found.flight, found.flight_since) == ("begun", DAY - timedelta(14))
            assert "In flight at 1 of 1 traps" in dashboard.get("/").text
            dashboard.office.do_chores(dashboard.now)
        take_back(dashboard.fleet, number, "", dashboard.now)
        add([0, 1, 2, 1, 0, 2, 1])
        assert armyworm(dashboard.fleet)["a"].flight == "none"

    def test_a_second_catch_of_one_day_is_spread_with_the_first(self, dashboard):
        again = catch("a", 7, 6, id="again", nights=0) | {"sequence": 8}
        dashboard.hear("catch", catch("a", 7, 2), again)
        found = armyworm(dashboard.fleet)["a"]
        assert (found.rate.per_night, found.before.per_night) == (4, 4)


def test_older_moths_make_no_rate_and_a_second_catch_of_one_day_adds_to_its_night(dashboard):
    again = catch("a", 10, 3, id="again", nights=0) | {"sequence": 11}
    dashboard.hear("catch", catch("a", 9, 80, flags=["baseline_unknown"]), catch("a", 10, 1), again)
    dashboard.hear("catch", catch("a", 8, 70, nights=None))
    found = armyworm(dashboard.fleet)["a"]
    assert (found.rate.per_night, found.rate.nights) == (2, 2)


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
    assert (found.rate.per_night > 0, found.flight) == (True, "none")


@pytest.mark.long
@pytest.mark.parametrize(
    ("moths", "last_day"),
    [([9] * 4 + [0] * 4 + [3] * 6, 15), ([9] * 13 + [3] * 5 + [12] * 6, 31)],
)
def test_a_flight_that_ended_never_comes_back_with_its_old_date(dashboard, moths, last_day):
    dashboard.hear("catch", *season("a", moths))
    dashboard.hear("alert", alert("a", "flight_begun", 2))
    ages = range(2, 2 * len(moths) + 3)
    states = {age: armyworm(dashboard.fleet, FIRST.date() + timedelta(age))["a"] for age in ages}
    assert [age for age in ages if states[age].flight == "begun"] == list(range(2, last_day + 1))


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
