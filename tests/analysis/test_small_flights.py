from datetime import date, timedelta

import pytest

from trapd.analysis.flights.rules import Site, events
from trapd.analysis.flights.small_flights import Nights, not_seen_alone, with_neighbours
from trapd.analysis.flights.usual_peaks import usual_peaks
from trapd.analysis.season.periods import Period

FIRST = date(2027, 6, 1)
LAST = FIRST + timedelta(40)
SMALL = [0, 0, 0, 0, 1, 2, 4, 5, 3, 1, 0, 0]
FAINT = [0, 0, 0, 0, 1, 2, 1, 2, 1, 0, 0, 0]


def series(counts):
    return [Period(FIRST + timedelta(2 * n), 2, {"moth": count}) for n, count in enumerate(counts)]


def begun(counts, site):
    return [e for e in events(series(counts), "moth", site=site) if e.kind == "flight_begun"]


def year_of(year, peak, weeks=12):
    return [(date(year, 5, 1) + timedelta(7 * n), 7, 7 * peak * (n == 5)) for n in range(weeks)]


def beside(counts, peaks, theirs=None):
    neighbour = Nights.of(series(counts), "moth", FIRST, LAST), theirs or {}
    return with_neighbours(peaks, [neighbour], FIRST)


def test_the_usual_peak_is_the_median_of_three_earlier_years_that_were_watched():
    catches = [*year_of(2022, 99), *year_of(2023, 2), *year_of(2024, 4), *year_of(2025, 9)]
    peaks = usual_peaks([*catches, *year_of(2026, 0, weeks=3)])
    assert (peaks.get(2022), peaks[2023], peaks[2026], peaks[2027]) == (None, 99, 4, 6.5)


@pytest.mark.parametrize(("peaks", "alerts"), [({}, 0), ({2027: 30}, 0), ({2027: 4}, 1)])
def test_a_small_flight_counts_only_where_flights_are_small(peaks, alerts):
    assert len(begun(SMALL, Site(peaks))) == alerts


def test_stray_moths_are_no_flight_even_where_none_were_ever_caught():
    assert begun([0, 1, 0, 0, 2, 0, 1, 1, 0, 2, 1, 0], Site({2027: 0})) == []


def test_a_faint_flight_is_announced_only_while_the_neighbours_rise():
    assert begun(FAINT, Site({2027: 4})) == begun(FAINT, beside([3] * 12, {2027: 4})) == []
    (event,) = begun(FAINT, beside(SMALL, {2027: 4}))
    assert "traps nearby" in event.text
    assert begun([0] * 12, beside(SMALL, {2027: 4})) == []


def test_a_new_site_borrows_its_neighbours_usual_peak():
    assert len(begun(SMALL, beside([0] * 12, {}, {2027: 4}))) == 1


def test_a_neighbour_s_catch_counts_from_the_day_that_it_was_read():
    history = [Period(FIRST + timedelta(7 * n), 7, {"moth": 70 * (n == 3)}) for n in range(4)]
    site = with_neighbours({}, [(Nights.of(history, "moth", FIRST, LAST), {})], FIRST)
    assert min(site.rising_nearby) == history[-1].last


def test_the_office_does_not_repeat_what_the_trap_sees_itself():
    alone = begun([0] * 5 + [9, 9], Site({2027: 4}))
    assert alone
    assert not_seen_alone(begun([0] * 5 + [9, 9], beside(SMALL, {2027: 4})), alone) == []
