from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trapd.analysis.clock.nights import nights_between
from trapd.analysis.clock.schedule import slot_after
from trapd.config import Config


def config(hours, zone="Europe/Berlin"):
    parts = {"camera": {"kind": "simulated"}, "cleaner": {"kind": "none"}}
    return Config(trap={"id": "a", "timezone": zone}, schedule={"every_hours": hours}, **parts)


@pytest.mark.parametrize(
    ("last", "hours", "due"),
    [
        ("2027-01-31T07:00:05+01:00", 48, "2027-02-02T07:00+01:00"),
        ("2027-03-27T07:00+01:00", 48, "2027-03-29T07:00+02:00"),
        ("2027-10-30T07:00+02:00", 48, "2027-11-01T07:00+01:00"),
        ("2027-06-01T15:00+02:00", 48, "2027-06-03T07:00+02:00"),
        ("2027-06-01T07:01+02:00", 12, "2027-06-01T19:00+02:00"),
        ("2027-06-01T07:00+02:00", 36, "2027-06-02T19:00+02:00"),
    ],
)
def test_readings_fall_at_the_local_time_of_day(last, hours, due):
    assert slot_after(datetime.fromisoformat(last), config(hours)) == datetime.fromisoformat(due)


@given(st.integers(0, 400 * 86_400), st.sampled_from([0.5, 1, 6, 24, 48, 168]))
def test_the_next_reading_is_always_about_an_interval_ahead(seconds, hours):
    last = datetime(2027, 1, 1, tzinfo=timezone.utc) + timedelta(seconds=seconds)
    ahead = (slot_after(last, config(hours)) - last) / timedelta(hours=1)
    assert ahead > 0
    assert abs(ahead - hours) <= min(hours, 24) / 2 + 1


def test_nights_are_local_midnights():
    start, end = (datetime(2027, 6, 1, hour, tzinfo=timezone.utc) for hour in (15, 17))
    assert nights_between(start, end, config(48, "Asia/Shanghai").trap.zone) == 1
    assert nights_between(start, end, timezone.utc) == 0
