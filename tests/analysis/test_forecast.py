from datetime import date, timedelta
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigs.weather import PEAK, days_from, flight_counts, steady
from trapd.analysis.forecast.dates import WIDEST_DAYS, WINDOWS, Forecast, Window, forecast
from trapd.analysis.forecast.degree_day_models import DegreeDayModel, shipped_models
from trapd.analysis.forecast.outlooks import across_traps
from trapd.analysis.forecast.temperatures import Temperatures
from trapd.analysis.season.periods import Period
from trapd.notices import in_language

ON = PEAK + timedelta(25)


def made(counts=None, days=None, on=ON, model="ostrinia_nubilalis", trap="a", km=None):
    counts, days = flight_counts() if counts is None else counts, steady() if days is None else days
    history = [Period(day, 1, None if n is None else {"moth": n}) for day, n in counts.items()]
    weather = Temperatures(
        {day: pair for day, pair in days.items() if day <= on}, on, "north", (0, 0)
    )
    place = None if km is None else (km / 111.2, 0)
    blank = Forecast(trap, "moth", on, model, "")
    return forecast(blank, history, shipped_models().get(model), weather, place)


def width(window):
    return (window.latest - window.earliest).days


def without(days, first, last):
    return {day: value for day, value in days.items() if not first <= day <= last}


def test_at_ten_degree_days_a_day_the_dates_follow_the_constants():
    found = made()
    assert [(getattr(found, stage).date - PEAK).days for stage in WINDOWS] == [0, 4, 10, 22, 61]
    assert "with its middle on 15 June" in found.basis
    assert "from north up to 10 July" in found.basis


def test_each_stage_has_its_own_base():
    # 37.52 / (25 - 16.27) = 4.3 days, 54.52 / (25 - 14.35) = 5.1 and 504.52 / (25 - 11.92) = 38.6.
    found = made(days=steady(low=25, high=25), model="ostrinia_furnacalis")
    assert [(w.date - PEAK).days for w in (found.eggs, found.larvae, found.next_flight)] == [
        4,
        9,
        39,
    ]
    assert "has not been tested" in found.basis


def test_the_advice_is_to_scout_in_either_language():
    advice = made(on=PEAK + timedelta(9)).advice
    assert "most around 25 June. Scout for young larvae then." in advice
    assert "高峰在 6 月 25 日前后" in in_language(advice, "zh")
    assert "Scout" not in made().advice


def test_nothing_after_the_day_is_read():
    later = flight_counts() | flight_counts(ON + timedelta(20), 500, before=19)
    assert made(later) == made()


@pytest.mark.parametrize("first", [date(2025, 1, 1), date(2026, 5, 1)])
def test_missing_days_widen_the_interval_and_are_not_taken_for_no_heat(first):
    warm = steady(first, low=18, high=28)
    whole = made(days=warm)
    holed = made(days=without(warm, PEAK + timedelta(1), PEAK + timedelta(14)))
    for stage in ("larvae", "next_flight"):
        assert getattr(holed, stage).date == getattr(whole, stage).date
        assert width(getattr(holed, stage)) > width(getattr(whole, stage))
    assert "Days with no temperatures (14)" in holed.basis


def test_past_the_last_known_day_the_earlier_years_are_used():
    hot_summers = steady(low=25, high=30) | steady(date(2026, 1, 1))
    # 25 days bring 250 of the 612, and the rest takes 20.7 days at 17.5.
    assert (made(days=hot_summers).next_flight.date - PEAK).days == 46
    assert width(made(days=steady(date(2026, 1, 1))).next_flight) > width(made().next_flight)


def test_a_model_file_with_a_first_flight_loads():
    stage = {"degree_days": 351, "base_c": 10, "source": "ours"}
    model = DegreeDayModel.model_validate({"latin_name": "x", "egg": stage, "first_flight": stage})
    assert model.egg.degree_days == 351


def test_every_date_says_whether_its_model_is_tested():
    on = PEAK + timedelta(7)
    for model, said in [("ostrinia_nubilalis", "on flights only"), ("helicoverpa_zea", "untested")]:
        found = made(on=on, model=model)
        (outlook,) = across_traps([found], on)
        assert all(said in text for text in (found.advice, found.for_alert(PEAK), outlook.advice))


def test_a_far_station_is_named_and_one_too_far_gives_no_date():
    assert "km" not in made(km=40).basis
    assert "The station is 70 km away" in made(km=70).basis
    found = made(km=130)
    assert (found.larvae, found.next_flight) == (None, None)
    assert "the station north is too far away, at 130 km" in found.advice


def test_a_window_too_wide_to_act_on_is_left_out_with_its_cause():
    found = made(days=steady(low=11, high=22))
    assert (bool(found.larvae), found.next_flight) == (True, None)
    assert "would span over 35 days" in found.basis


def test_an_alert_gets_the_dates_of_its_own_flight_while_they_lie_ahead():
    assert "Eggs hatch from" in made(on=PEAK + timedelta(7)).for_alert(PEAK)
    assert made(on=PEAK + timedelta(7)).for_alert(PEAK - timedelta(40)) is None
    assert made().for_alert(PEAK) is None
    assert "hatch" not in made().advice
    cool = made(days=steady(low=11, high=17))
    assert cool.for_alert(PEAK) and cool.for_alert(ON) is None


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"counts": flight_counts(height=0.7)}, "no_clear_flight"),
        ({"counts": dict.fromkeys(flight_counts(), 6)}, "no_clear_flight"),
        ({"counts": dict.fromkeys(flight_counts())}, "no_recent_counts"),
        ({"on": PEAK + timedelta(300)}, "no_recent_counts"),
        ({"model": "mythimna_separata"}, "no_constants"),
        ({"model": None}, "no_constants"),
        ({"days": {}}, "no_temperatures"),
        ({"days": steady(date(2026, 1, 1), date(2026, 2, 1))}, "no_temperatures"),
    ],
)
def test_with_too_little_to_go_on_it_says_so_and_gives_no_date(changes, reason):
    found = made(**changes)
    assert (found.eggs, found.larvae, found.next_flight) == (None, None, None)
    assert found.advice.code == reason


def test_a_migrant_has_larvae_but_no_next_flight():
    found = made(model="spodoptera_exigua")
    assert found.larvae
    assert found.next_flight is None
    assert "migrates" in found.basis


def test_no_flight_is_foretold_across_the_winter():
    winter = steady(date(2025, 7, 20), date(2026, 4, 1), 0, 5)
    found = made(days=steady() | winter)
    assert found.larvae
    assert found.next_flight is None


def test_a_flight_under_way_says_so_and_holds_the_final_date():
    early = made(on=PEAK - timedelta(2))
    assert "still under way" in early.basis
    assert early.larvae.earliest <= made().larvae.date <= early.larvae.latest


def test_the_latest_flight_dates_its_eggs_and_the_generation_after_them():
    second = PEAK + timedelta(58)
    counts = flight_counts() | flight_counts(second, before=32)
    rising, over = (made(counts, on=second + timedelta(days)) for days in (-5, 20))
    assert rising.next_flight.date == rising.flight.date + timedelta(61)
    assert rising.eggs.date > second - timedelta(7)
    assert (over.flight.date, over.next_flight.date) == (second, second + timedelta(61))


def test_nights_with_no_data_widen_the_dates_and_do_not_split_a_flight():
    holed = made(without(flight_counts(), PEAK - timedelta(4), PEAK + timedelta(4)))
    assert holed.larvae.date == made().larvae.date
    assert width(holed.larvae) > width(made().larvae)


def notices_in(said):
    """Each sentence's code, and the days that it names."""
    for part in said.arguments.get("parts", ()):
        named = part["arguments"] | part["arguments"].get("days", {}).get("arguments", {})
        yield part["code"], [date.fromisoformat(v) for k, v in named.items() if k.endswith("_day")]


SENTENCES = [
    *("this_flight", "eggs_are_laid", "eggs_are_still_laid", "eggs_hatch", "eggs_still_hatch"),
    *("third_instar", "next_flight", "model_tested", "model_untested"),
]
FLIGHTS = st.lists(st.tuples(st.integers(-8, 80), st.integers(1, 60)), min_size=1, max_size=3)
TRAPS = st.tuples(FLIGHTS, st.lists(st.none() | st.integers(0, 9), max_size=60))


@given(
    st.lists(TRAPS, min_size=1, max_size=3),
    st.sampled_from(list(shipped_models())),
    st.tuples(st.integers(-5, 30), st.integers(5, 25)),
    st.dates(date(2025, 12, 20), date(2026, 12, 31)),
    st.integers(0, 400),
)
def test_any_forecast_tells_one_story_in_order(traps, model, lows, on, known_days):
    days = steady(on - timedelta(known_days), on, lows[0], lows[0] + 10)
    days |= steady(on - timedelta(min(known_days, 25)), on, lows[1], lows[1] + 10)
    forecasts = []
    for flights, noise in traps:
        nights = dict(zip(days_from(on - timedelta(70), on), noise, strict=False))
        for ago, height in flights:
            nights |= flight_counts(on - timedelta(ago), height, before=12, after=12)
        forecasts.append(made(dict(sorted(nights.items())), days, on, model))
    for found in [*forecasts, *across_traps(forecasts, on)]:
        windows = [window for stage in WINDOWS if (window := getattr(found, stage, None))]
        assert all(window.earliest <= window.date <= window.latest for window in windows)
        for first, then in pairwise(windows):
            assert all(one <= other for one, other in zip(first, then, strict=True))
        assert all(
            width(getattr(found, stage, None) or Window(on, on, on)) <= WIDEST_DAYS
            for stage in WINDOWS[1:]
        )
        assert in_language(found.advice, "zh") != found.advice
        if found.advice != getattr(found, "basis", None) and found.advice.code == "sentences":
            codes = [code for code, _ in notices_in(found.advice)]
            assert codes == sorted(codes, key=SENTENCES.index) and codes[-1].startswith("model_")
    for beside_alert in filter(None, (found.for_alert(on) for found in forecasts)):
        assert all(day >= on - timedelta(7) for _, own in notices_in(beside_alert) for day in own)


def test_traps_with_like_dates_share_a_sentence_that_names_their_side():
    def hatching(trap, days):
        day = ON + timedelta(days)
        return Forecast(trap, "bollworm", ON, None, "", larvae=Window(day, day, day + timedelta(2)))

    days = {"s1": 1, "s2": 3, "n1": 12, "n2": 13, "past": -9}
    places = {"s1": (43, 125), "s2": (43, 125.1), "n1": (44, 125), "n2": (44, 125.1)}
    found = across_traps([hatching(*pair) for pair in days.items()], ON, places)
    assert [(one.traps, one.region) for one in found] == [
        (["s1", "s2"], "in the south"),
        (["n1", "n2"], "in the north"),
    ]
    assert "from 22 July to 24 July" in found[1].advice


def test_a_group_s_dates_do_not_depend_on_the_order_of_its_traps():
    day = date(2026, 7, 1)
    found = [
        Forecast(trap, "bollworm", day, None, "", larvae=Window(day, day, day + timedelta(width)))
        for trap, width in (("a", 3), ("b", 9))
    ]
    assert across_traps(found, day) == across_traps(found[::-1], day)
