from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapd.analysis.season.weeks import weekly_rows
from trapd.records import Reading


def weeks(*catches):
    """Each catch is its nights and its count. The first begins on Friday 4 June 2027."""
    end, readings = datetime(2027, 6, 4, 7, tzinfo=timezone.utc), []
    for n, (nights, count) in enumerate(catches):
        start, end = end, end + timedelta(nights or 0)
        counts = None if count is None else {"armyworm": count}
        ids = {"trap": "a", "id": str(n), "revision": 1, "sequence": n + 1}
        readings.append(Reading(**ids, start=start, end=end, nights=nights, counts=counts))
    return [row for row in weekly_rows(readings) if row["species"] == "armyworm"]


def test_a_catch_is_spread_over_the_weeks_of_its_nights():
    rows = weeks((4, 20), (5, 5))
    assert [(r["week"], r["total"], r["nights_covered"], r["peak_per_night"]) for r in rows] == [
        ("2027-W22", 10, 2, 5),
        ("2027-W23", 15, 7, 5),
    ]
    assert [row["flags"] for row in rows] == [["incomplete"], []]


def test_a_week_with_no_data_has_no_total():
    assert [row["total"] for row in weeks((2, 0), (7, None), (2, 4))] == [0, None, 4]


def test_a_catch_with_no_night_joins_its_neighbour():
    (row,) = weeks((None, 3), (2, 4), (0, 1))
    assert (row["total"], row["peak_per_night"], "merged" in row["flags"]) == (8, 2.5, True)


@given(
    st.lists(st.tuples(st.none() | st.integers(0, 20), st.none() | st.integers(0, 99)), min_size=1)
)
def test_no_moth_is_lost_between_readings_and_weeks(catches):
    rows = weeks(*catches)
    total = sum(row["total"] or 0 for row in rows)
    assert total == pytest.approx(sum(count or 0 for _, count in catches), abs=0.01 * len(rows))


def week_of(count, bounds, flag):
    end = datetime(2027, 6, 3, 7, tzinfo=timezone.utc)
    fields = {"trap": "a", "id": "1", "revision": 1, "sequence": 1, "nights": 3}
    reading = Reading(
        **fields, start=end - timedelta(3), end=end, counts={"armyworm": count},
        bounds=bounds and {"armyworm": bounds}, flags=tuple(flag.split()),
    )  # fmt: skip
    row = next(weekly_rows([reading]))
    return [row[name] for name in ("total", "nights_covered", "peak_per_night", "lower", "upper")]


@pytest.mark.parametrize(
    ("count", "bounds", "flag", "expected"),
    [
        (30, None, "reviewed", [30, 3, 10, 30, 30]),
        (30, (24, 90), "uncertain", [30, 3, 10, 24, 90]),
        (30, None, "crowded", [30, 3, 10, 30, None]),
        (30, (24, 34), "uncertain crowded", [30, 3, 10, 24, None]),
        (48, (0, 48), "baseline_unknown", [None, 0, None, 0, 48]),
        (6, (6, 48), "baseline_unknown", [6, 3, None, 6, 48]),
        (0, (0, 0), "baseline_unknown", [0, 3, None, 0, 0]),
    ],
)
def test_a_week_has_the_best_estimate_and_its_bounds(count, bounds, flag, expected):
    assert week_of(count, bounds, flag) == expected
