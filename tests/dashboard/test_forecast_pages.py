import io
import json
import re
from datetime import datetime, timedelta, timezone

import pytest
from paho.mqtt import publish
from playwright.sync_api import expect

from rigs.waiting import free_port, until
from rigs.weather import (
    PEAK,
    days_from,
    flight_counts,
    nightly_readings,
    spoil_a_reading,
    steady,
    store_counts,
    weather_file,
)
from trapd.notices import Notice, as_fields
from trapd.office.county.flight_alerts import repeats_the_office
from trapd.office.county.forecasts import dates_for_alert, stored_forecasts
from trapd.office.dashboard.app import serve_dashboard
from trapd.office.reports.bulletin.printing import Words, as_html
from trapd.office.reports.bulletin.week import week_of
from trapd.office.settings import Settings
from trapd.office.store.batch import Batch
from trapd.office.store.traps import set_trap
from trapd.office.weather.stations import Station, days_held, save_days
from trapd.records import IMPORTED, Alert

NOW = datetime(2026, 6, 22, 12, tzinfo=timezone.utc)
HATCH = "Scout for young larvae then."


def begun(trap="a", days_ago=12):
    said = as_fields(Notice("flight_begun", species="corn_borer", per_night=5.0, trough=0.0), "en")
    names = {"trap": trap, "id": "x", "key": "x", "kind": "flight_begun", "species": "corn_borer"}
    return Alert(**names, at=NOW - timedelta(days_ago), **said)


def save(fleet, records):
    batch = Batch()
    for record in records:
        batch.add(record.trap, record)
    fleet.save(batch)


def chores(dashboard):
    dashboard.now = NOW
    for part in dashboard.office.parts:
        part.chore(NOW)


@pytest.fixture
def flying(dashboard):
    store_counts(dashboard.fleet, "a", flight_counts(after=7))
    save(dashboard.fleet, [begun()])
    chores(dashboard)
    return dashboard


def upload(dashboard, tmp_path, **form):
    file = io.BytesIO(weather_file(tmp_path / "w", steady()).read_bytes()), "north.csv"
    answer = dashboard.send("/forecast/weather", {"file": file, **form})
    chores(dashboard)
    return answer


def test_uploaded_weather_puts_dates_on_every_page(flying, tmp_path):
    assert "no temperatures: 1." in flying.get("/").text
    assert upload(flying, tmp_path, place="north").status_code == 422
    upload(flying, tmp_path)
    assert re.search(r"young larvae <b>2\d Jun – ", flying.get("/").text)
    for path in ("/", "/alerts", "/traps/a", "/forecast"):
        assert HATCH in flying.get(path).text, path
        assert "The model is tested on flights only." in flying.get(path).text, path
    assert "Scout for young larvae" in dates_for_alert(flying.fleet, begun())
    for path in ("/?lang=zh", "/alerts", "/traps/a", "/forecast"):
        assert "卵孵化盛期为 6 月" in flying.get(path).text, path
    flying.send("/forecast/weather/remove", {"name": "north"})
    chores(flying)
    assert stored_forecasts(flying.fleet)[0].larvae is None


def test_the_pages_say_when_the_nearest_station_is_too_far(flying, tmp_path):
    with flying.fleet.writing() as connection:
        set_trap(connection, "a", latitude=43, longitude=2)
    upload(flying, tmp_path, place="45, 2")
    assert "the station north is too far away, at 222 km" in flying.get("/traps/a").text
    assert "A station over 100 km away is too far." in flying.get("/").text


def test_a_new_reading_or_model_changes_the_stored_forecast(flying, tmp_path):
    upload(flying, tmp_path)
    store_counts(flying.fleet, "b", flight_counts(after=7))
    chores(flying)
    assert [one.model for one in stored_forecasts(flying.fleet)] == ["ostrinia_nubilalis"] * 2
    flying.send("/forecast/models", {"model:corn_borer": "ostrinia_furnacalis"})
    chores(flying)
    assert [one.model for one in stored_forecasts(flying.fleet)] == ["ostrinia_furnacalis"] * 2


def test_a_failing_trap_stops_no_other_s_forecast(flying, tmp_path):
    for trap in ("0-bad", "b"):
        store_counts(flying.fleet, trap, flight_counts(after=7))
    spoil_a_reading(flying.fleet, "0-bad")
    upload(flying, tmp_path)
    found = {one.trap: one for one in stored_forecasts(flying.fleet)}
    assert found["a"].larvae and found["b"].larvae
    assert "could not be worked out" in found["0-bad"].basis


def test_open_meteo_s_credit_is_a_link(flying):
    with flying.fleet.writing() as connection:
        save_days(connection, Station("open-meteo 43,2", "open-meteo", 43, 2), steady(), NOW)
    chores(flying)
    link = r'<a href="https://open-meteo.com/"[^>]*>Weather data by Open-Meteo.com'
    for path in ("/", "/traps/a", "/forecast"):
        assert re.search(link, flying.get(path).text), path
    assert re.search(link, as_html(week_of(flying.fleet, PEAK, NOW.date()), Words()))


@pytest.mark.long
def test_the_chart_reaches_to_the_next_flight(flying, tmp_path, window, store):
    upload(flying, tmp_path)
    with serve_dashboard(flying.app, Settings(store, port=free_port())) as address:
        page = window(address.rstrip("/"), phone=True)
        page.goto("/traps/a")
        expect(page.locator("#season .narrow svg")).to_be_visible()
        texts = page.locator("#season .narrow text").all_text_contents()
    assert {"eggs", "young larvae", "next flight"} < set(texts)
    assert max(text for text in texts if re.fullmatch(r"\d\d-\d\d", text)) > "07-20"


def test_the_office_announces_a_faint_flight_once_and_withdraws_it_if_corrected(dashboard):
    fleet, days = dashboard.fleet, days_from(PEAK - timedelta(20), NOW.date())
    last_year = flight_counts(PEAK - timedelta(365), height=4, before=40, after=40)
    for trap, moths in (("faint", 1), ("near", 3), ("far", 1)):
        store_counts(
            fleet, trap, last_year | {day: moths * (day > PEAK + timedelta(2)) for day in days}
        )
        with fleet.writing() as connection:
            set_trap(connection, trap, latitude=50 if trap == "far" else 43, longitude=2)
    for _ in range(2):
        dashboard.restart(dashboard.settings)
        chores(dashboard)
    (alert,) = [alert for alert in fleet.alerts() if alert.trap != "near"]
    assert (alert.trap, alert.kind, alert.state) == ("faint", "flight_begun", "raised")
    assert "traps nearby" in dashboard.get("/").text
    assert repeats_the_office(fleet, begun("faint", 0))
    assert not repeats_the_office(fleet, begun("far", 0))

    save(fleet, (r.but(revision=2) for r in nightly_readings("faint", dict.fromkeys(days, 0))))
    chores(dashboard)
    assert [alert.state for alert in fleet.alerts() if alert.trap == "faint"] == ["withdrawn"]
    assert "at the traps nearby no longer show it" in dashboard.get("/alerts?show=all").text


def test_a_hand_counted_trap_gets_alerts_for_the_last_days_only(dashboard):
    for trap, peak in (("now", NOW.date()), ("past", PEAK - timedelta(25))):
        counts = {day: n for day, n in flight_counts(peak, after=35).items() if day <= NOW.date()}
        save(dashboard.fleet, (r.but(flags=(IMPORTED,)) for r in nightly_readings(trap, counts)))
    chores(dashboard)
    assert {alert.trap for alert in dashboard.fleet.alerts()} == {"now"}


@pytest.mark.long
def test_a_running_office_follows_a_station_that_is_added_later(serve, fleet, broker):
    serve()
    with fleet.writing() as connection:
        save_days(connection, Station("roof", "mqtt", topic="weather/roof"), {}, NOW)
    day = json.dumps({"date": "2026-06-01", "tmax_c": 25, "tmin_c": 15})
    publish.single("weather/roof", day, 1, True, "127.0.0.1", broker.port)
    assert until(lambda: days_held(fleet))["roof"][0] == 1
