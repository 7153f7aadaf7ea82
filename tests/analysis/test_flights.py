from dataclasses import replace
from datetime import date, timedelta

import pytest

from trapd.analysis.flights.rules import events
from trapd.analysis.season.periods import Period

FIRST = date(2027, 6, 1)
FLIGHT = [0, 1, 0, 2, 6, 14, 32, 50, 54, 36, 14, 6, 2, 1, 0, 0]


def series(counts, species="bollworm", nights=2):
    return [
        Period(FIRST + timedelta(nights * n), nights, None if count is None else {species: count})
        for n, count in enumerate(counts)
    ]


def kinds(history, species="bollworm", **options):
    return [event.kind for event in events(history, species, **options)]


def test_a_flight_begins_before_its_peak_and_passes_after_it():
    found = {event.kind: event.day for event in events(series(FLIGHT), "bollworm")}
    assert found["flight_begun"] < FIRST + timedelta(16) < found["peak_passed"]
    assert kinds(series(FLIGHT * 2)).count("flight_begun") == 2


@pytest.mark.parametrize("counts", [[0] * 20, [2, 4, 1, 5, 3] * 4, [30] * 20])
def test_a_level_series_says_nothing(counts):
    assert kinds(series(counts)) == []


def test_a_gap_fakes_neither_a_peak_nor_a_surge():
    assert "peak_passed" not in kinds(series([0, 0, 0, 40, 60, 60, *[None] * 5, 60, 60]))
    assert kinds(series([30] * 5 + [None] * 6 + [30] * 5)) == []


def test_a_long_period_is_spread_over_its_nights():
    history = series([6] * 6)
    assert kinds([*history, Period(history[-1].last + timedelta(20), 20, {"bollworm": 60})]) == []


def test_a_fresh_lure_fakes_no_surge():
    history = series([4] * 6 + [40, 30, 4, 4, 4, 4, 4])
    assert "surge" in kinds(history)
    assert kinds(history, lure_changes=[history[5].last]) == []


def test_a_dead_lure_and_a_crowded_tray_fake_no_peak():
    history = series([0, 0, 0, 40, 60, 60, 0, 0, 0, 0, 0])
    assert "peak_passed" in kinds(history)
    for change in ({"unlured": frozenset(["bollworm"])}, {"flags": frozenset(["crowded"])}):
        assert "peak_passed" not in kinds(history[:6] + [replace(p, **change) for p in history[6:]])


def test_unidentified_moths_only_surge():
    assert kinds(series([1] * 5 + [50, 50], "unidentified"), "unidentified") == ["surge"]


def test_a_threshold_alerts_once_a_crossing_and_says_if_the_name_is_provisional():
    history = [replace(p, provisional=frozenset(["bollworm"])) for p in series([2, 6, 5, 7, 1, 8])]
    found = list(events(history, "bollworm", threshold=3))
    assert [event.figures["per_night"] for event in found] == [3, 4]
    assert "provisional" in found[0].text


def flagged(history, first, last=None, **changes):
    last = last or len(history)
    return [replace(p, **changes) if first <= n < last else p for n, p in enumerate(history)]


LAPSED = {"unlured": frozenset(["bollworm"])}


def test_moths_on_a_lapsed_lure_raise_every_alert_but_the_peak():
    history = flagged(series(FLIGHT * 2), 0, **LAPSED)
    found = kinds(history, threshold=5)
    assert sorted(found) == sorted(["threshold", "flight_begun", "surge"] * 2)


def test_a_new_lure_after_a_dead_one_fakes_no_flight():
    history = flagged(series([30] * 6 + [0] * 6 + [30] * 6), 6, 12, **LAPSED)
    assert kinds(history) == []


def test_an_uncertain_count_alerts_by_its_best_estimate_and_says_so():
    doubt = {"flags": frozenset(["uncertain"]), "bounds": {"bollworm": (6, 90)}}
    found = events(flagged(series([0] * 5 + [40]), 5, **doubt), "bollworm", threshold=5)
    assert {
        e.kind: (e.figures["lower"], e.figures["per_night"], e.figures["upper"]) for e in found
    } == {
        "threshold": (3, 20, 45),
        "surge": (3, 20, 45),
        "flight_begun": (1.5, 10, 22.5),
    }
    assert all("uncertain" in event.text for event in found)


@pytest.mark.parametrize(("lower", "expected"), [(0, []), (20, ["threshold"])])
def test_without_a_baseline_only_the_lower_bound_can_reach_a_threshold(lower, expected):
    doubt = {"flags": frozenset(["baseline_unknown"]), "bounds": {"bollworm": (lower, 48)}}
    assert kinds(flagged(series([0] * 5 + [48]), 5, **doubt), threshold=5) == expected
