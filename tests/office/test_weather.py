import json
from datetime import date, datetime, timedelta, timezone

import pytest
from sqlalchemy import insert

from rigs.weather import PEAK, OpenMeteoMock, flight_counts, steady, store_counts
from trapd.errors import TrapError
from trapd.office.county.forecasts import forecasts, weather_credit
from trapd.office.receiving.parts import OfficeLoop
from trapd.office.receiving.subscriber import Incoming, Subscriber
from trapd.office.store.database import Fleet
from trapd.office.store.tables import temperatures
from trapd.office.store.traps import set_trap
from trapd.office.weather.mqtt_station import StationsPart
from trapd.office.weather.open_meteo import OpenMeteo, OpenMeteoPart, fetch, stale_stations
from trapd.office.weather.stations import Station, StoredWeather, days_held, save_days, stations_for

NOW = datetime(2026, 7, 10, 12, tzinfo=timezone.utc)
TODAY, PLACE = NOW.date(), (43.1234, -77.6789)


@pytest.fixture
def fleet():
    made = Fleet()
    store_counts(made, "a", flight_counts())
    with made.writing() as connection:
        set_trap(connection, "a", latitude=PLACE[0], longitude=PLACE[1])
    return made


@pytest.fixture
def service():
    with OpenMeteoMock(TODAY) as running:
        yield running


def test_a_trap_takes_the_nearest_stations_and_open_meteo_last():
    near, far = Station("near", "file", 43.2, -77.7), Station("far", "file", 45, -77.7)
    anywhere, service = Station("any"), Station("service", "open-meteo", *PLACE)
    assert stations_for(PLACE, [service, far, anywhere, near]) == [near, anywhere, service]
    assert stations_for(None, [near, far]) == []
    assert stations_for(None, [near]) == [near]


def test_stored_days_after_the_forecast_s_day_are_not_used(fleet):
    with fleet.writing() as connection:
        save_days(connection, Station("north"), steady(last=TODAY), NOW)
    before = forecasts(fleet, TODAY)
    with fleet.writing() as connection:
        save_days(connection, Station("north"), steady(TODAY + timedelta(1), low=25, high=30), NOW)
    assert forecasts(fleet, TODAY) == before
    assert before[0].next_flight.date == PEAK + timedelta(61)


def test_open_meteo_gives_the_past_the_coming_days_and_a_credit(fleet, service):
    service.nulls = {PEAK + timedelta(2), PEAK + timedelta(3)}
    part = OpenMeteoPart(fleet, OpenMeteo(service.url))
    part.chore(NOW)
    (found,) = forecasts(fleet, TODAY)
    assert found.next_flight.date == PEAK + timedelta(61)
    assert "Open-Meteo.com up to 25 July" in found.basis
    assert "earlier years (5)" in found.basis
    assert "no temperatures (2)" in found.basis
    assert "CC BY 4.0" in weather_credit(fleet)
    assert {(query["latitude"], query["longitude"]) for _, query in service.asked} == {
        ("43.0", "-77.75")
    }
    part.chore(NOW + timedelta(hours=1))
    part.chore(NOW + timedelta(hours=13))
    assert [path for path, _ in service.asked] == ["/v1/archive", "/v1/forecast", "/v1/forecast"]


def test_a_past_day_asks_open_meteo_for_nothing_later(service):
    assert max(OpenMeteo(service.url).days(PLACE, PEAK, TODAY)) == PEAK
    assert [path for path, _ in service.asked] == ["/v1/archive"]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ((429, {"error": True, "reason": "Daily API request limit exceeded"}), "limit exceeded"),
        ((400, {"error": True, "reason": "The key hunter2 is invalid"}), "HTTP 400"),
        ((502, b"<html>"), "HTTP 502"),
        ((200, b"<html>"), "not a list"),
        ((200, {"daily": {"time": ["2026-06-01"]}}), "not a list"),
        ((200, b" " * 3_000_000), "over the limit"),
    ],
    ids=range(6),
)
def test_a_refusal_names_its_cause_and_never_the_key(service, answer, cause):
    service.answer = answer
    with pytest.raises(TrapError, match=cause) as raised:
        OpenMeteo(service.url, "hunter2").days(PLACE, TODAY, TODAY)
    assert "hunter2" not in str(raised.value)
    assert service.asked[0][1]["apikey"] == "hunter2"


def test_after_a_refusal_the_office_waits_and_keeps_its_days(fleet, service):
    part = OpenMeteoPart(fleet, OpenMeteo(service.url))
    part.chore(NOW)
    held, service.answer, service.asked = days_held(fleet), (429, b""), []
    for minutes in (0, 5, 30, 61):
        part.chore(NOW + timedelta(hours=13, minutes=minutes))
    assert (len(service.asked), days_held(fleet)) == (2, held)


def test_a_refused_place_holds_up_no_other(fleet, service):
    with fleet.writing() as connection:
        for trap, latitude in (("sea", 10), ("b", 50), ("c", 60)):
            set_trap(connection, trap, latitude=latitude, longitude=0)
    service.refuses, part = {10}, OpenMeteoPart(fleet, OpenMeteo(service.url))
    for minutes in (0, 2, 4):
        part.chore(NOW + timedelta(minutes=minutes))
    assert len(days_held(fleet)) == 2
    with pytest.raises(TrapError, match=r"No data is available .*, for 10,0"):
        fetch(fleet, OpenMeteo(service.url), stale_stations(fleet, NOW), NOW)
    assert len(days_held(fleet)) == 3


def test_a_plan_with_no_archive_gives_the_last_months_and_later_the_rest(fleet, service):
    service.has_archive, paid = False, OpenMeteo(service.url, "hunter2")
    OpenMeteoPart(fleet, paid).chore(NOW)
    assert [first for _, first, _ in days_held(fleet).values()] == [TODAY - timedelta(92)]
    assert forecasts(fleet, TODAY)[0].next_flight.date == PEAK + timedelta(61)
    assert max(paid.days(PLACE, PEAK, TODAY)) == PEAK
    with pytest.raises(TrapError, match="a plan with the archive"):
        paid.days(PLACE, date(2025, 7, 1), TODAY)
    service.has_archive = True
    OpenMeteoPart(fleet, paid).chore(NOW + timedelta(hours=13))
    assert [first for _, first, _ in days_held(fleet).values()] == [date(2021, 1, 1)]


def test_a_key_goes_to_the_paid_hosts():
    assert OpenMeteo().address("forecast") == "https://api.open-meteo.com/v1/forecast"
    paid = OpenMeteo(key="k").address("archive")
    assert paid == "https://customer-archive-api.open-meteo.com/v1/archive"


@pytest.fixture
def hear(fleet):
    """Its topic ends as a trap's does, and must not be taken for one."""
    station = Station("roof", "mqtt", topic="home/roof/status", timezone="Asia/Shanghai")
    with fleet.writing() as connection:
        save_days(connection, station, {}, NOW)
    office = OfficeLoop(Subscriber(fleet), [StationsPart(fleet)])
    office.connected(NOW - timedelta(days=5))
    return lambda said, at=NOW, retained=False: office.take(
        [Incoming(station.topic, json.dumps(said).encode(), retained)], at
    )


def test_a_station_s_day_counts_only_if_it_was_measured_throughout(fleet, hear):
    midnight = datetime(2026, 7, 7, 16, tzinfo=timezone.utc)
    for hour in range(0, 40, 2):
        assert hear(10 + hour / 2, midnight + timedelta(hours=hour)) == []
    hear(50, midnight + timedelta(hours=3), retained=True)
    hear({"temperature": "8.5", "time": "2026-07-08T05:00:00"})
    hear({"temperature": None})
    hear({"date": "2026-07-01", "tmax_f": 77, "tmin_f": 59})
    weather = StoredWeather(fleet, TODAY)
    assert weather.days_of(weather.stations[0]) == {
        date(2026, 7, 8): (8.5, 21),
        date(2026, 7, 1): (15, 25),
    }


def measured_day(fleet, hear, faults, every=20):
    """From 12 °C at midnight to 24 °C at noon and back, but for `faults`, which go by minute."""
    midnight = datetime(2026, 7, 7, 16, tzinfo=timezone.utc)
    true = {minute: 24 - abs(minute - 720) / 60 for minute in range(0, 1440, every)}
    for minute, degrees in sorted((true | faults).items()):
        hear(degrees, midnight + timedelta(minutes=minute))
    weather = StoredWeather(fleet, TODAY)
    return weather.days_of(weather.stations[0]).get(date(2026, 7, 8))


@pytest.mark.parametrize(
    "faults",
    [
        {301: -40},
        {0: -40, 1: 12},
        {1439: -40},
        {700: 55, 61: 0},
        dict.fromkeys(range(60, 240, 20), 0),
    ],
    ids=["once", "first", "last", "high and zero", "stuck"],
)
def test_a_sensor_s_spikes_are_not_the_day_s_extremes(fleet, hear, faults):
    assert measured_day(fleet, hear, faults) == (12, 24)


def test_a_storm_s_chill_and_a_sparse_station_are_believed(fleet, hear):
    storm = {minute: 13 - (minute - 900) / 180 for minute in range(900, 1440, 180)}
    assert measured_day(fleet, hear, storm, every=180) == (11, 24)


@pytest.mark.parametrize("start", [0, 480, 1000])
def test_a_day_on_which_the_sensor_fails_for_good_does_not_count(fleet, hear, start):
    assert measured_day(fleet, hear, dict.fromkeys(range(start, 1440, 20), -40)) is None


def test_a_day_that_an_earlier_release_began_is_finished(fleet, hear):
    begun = {"station": "roof", "date": date(2026, 7, 8), "tmin_c": 9, "tmax_c": 14}
    with fleet.writing() as connection:
        connection.execute(insert(temperatures).values(**begun, parts_seen=1))
    assert measured_day(fleet, hear, {0: None}, every=180) == (9, 24)


@pytest.mark.parametrize(
    "said",
    [
        85,
        "warm",
        True,
        [1],
        {"heat": 1},
        {"temperature": 1, "time": 0},
        {"tmax_c": 5},
        {"date": "2026-07-01", "tmax_c": 25, "tmin_c": -40},
        {"date": "2026-07-01", "tmax_c": 0, "tmin_c": 0},
        "1" * 20_000,
    ],
    ids=range(10),
)
def test_a_station_s_nonsense_is_set_aside(fleet, hear, said):
    (event,) = hear(said)
    assert "set aside" in event["text"]
    assert hear(said, NOW + timedelta(minutes=1)) == []
    assert days_held(fleet) == {}
