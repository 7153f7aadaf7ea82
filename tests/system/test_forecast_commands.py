import json
from datetime import date, timedelta

import pytest

from rigs.weather import (
    PEAK,
    OpenMeteoMock,
    flight_counts,
    nightly_readings,
    steady,
    store_counts,
    weather_file,
)
from trapd.office.store.database import Fleet, fleet_engine
from trapd.office.store.traps import set_trap
from trapd.storage.rows import save_readings

OWN_MODEL = """
latin_name: Cydia pomonella
method: clamped_mean
egg: {degree_days: 90, base_c: 10, source: our own rearing}
"""


def forecast(site, *options):
    done = site.trapctl("forecast", "--on", "2026-07-10", "--json", *options)
    return {line["species"]: line for line in map(json.loads, done.stdout.splitlines())}


def days_after(window):
    return (date.fromisoformat(window["date"]) - PEAK).days


@pytest.fixture
def office(site):
    weather_file(site.folder / "north.csv", steady())
    with fleet_engine(str(site.folder / "fleet.sqlite"), must_exist=False) as engine:
        store_counts(Fleet(engine), "a", flight_counts())
    return "--store", "fleet.sqlite"


@pytest.mark.long
def test_an_office_keeps_its_weather_and_its_own_model(site, office):
    site.trapctl("weather", "add", "north.csv", "--place", "43.1, -77.7", *office)
    assert "2026-12-31" in site.trapctl("weather", "list", *office).stdout
    (found,) = forecast(site, *office, "--trap", "a").values()
    assert [days_after(found[key]) for key in ("eggs", "larvae", "next_flight")] == [4, 10, 61]
    assert set(found["eggs"]) == {"date", "earliest", "latest"}

    (site.folder / "ours.yaml").write_text(OWN_MODEL)
    site.trapctl("weather", "models", "corn_borer=ours.yaml", *office)
    found = forecast(site, *office)["corn_borer"]
    assert (found["model"], days_after(found["larvae"]), found["next_flight"]) == ("ours", 9, None)

    site.trapctl("weather", "remove", "north", *office)
    done = site.trapctl("forecast", "--on", "2026-07-10", "--language", "zh", *office)
    assert "玉米螟: 无法预测" in done.stdout
    assert "--weather" in done.stderr


def test_an_unknown_model_is_answered_with_the_known_ones(site, office):
    done = site.trapctl("forecast", *office, "--model", "corn_borer=ostrinia", status=2)
    assert "ostrinia_nubilalis" in done.stderr


def test_a_place_that_open_meteo_refuses_stops_no_other_trap(site, office):
    with fleet_engine(str(site.folder / "fleet.sqlite"), must_exist=True) as engine:
        store_counts(Fleet(engine), "b", flight_counts())
        with engine.begin() as connection:
            set_trap(connection, "a", latitude=10, longitude=2)
            set_trap(connection, "b", latitude=45, longitude=2)
    with OpenMeteoMock(PEAK + timedelta(25)) as service:
        site.env["TRAPD_OPEN_METEO_URL"], service.refuses = service.url, {10}
        options = "--on", "2026-07-10", "--json", "--open-meteo"
        done = site.trapctl("forecast", *options, *office, status=1)
    assert [bool(json.loads(line)["larvae"]) for line in done.stdout.splitlines()] == [False, True]
    assert "No data is available" in done.stderr and "https://open-meteo.com/" in done.stderr


def test_a_trap_forecasts_from_its_own_store_and_asks_open_meteo_only_if_told(site, bench):
    with bench.trap.store.engine.begin() as connection:
        save_readings(connection, nightly_readings("field-7", flight_counts()))
    place = {"latitude": 43.9, "longitude": 125.3}
    storage = {"directory": str(bench.trap.config.storage.directory)}
    site.configure(trap=site.sections["trap"] | place, storage=storage)
    weather_file(site.folder / "north.csv", steady())
    with OpenMeteoMock(PEAK + timedelta(25)) as service:
        site.env["TRAPD_OPEN_METEO_URL"] = service.url
        copy = "--store", bench.trap.store.file, "--model", "corn_borer=ostrinia_furnacalis"
        from_file = forecast(site, *copy, "--weather", "north.csv")["corn_borer"]
        assert forecast(site)["corn_borer"]["larvae"] is None
        assert service.asked == []
        fetched = forecast(site, "--open-meteo")["corn_borer"]
    assert (fetched["model"], fetched["larvae"]["date"]) == (
        "ostrinia_furnacalis",
        from_file["larvae"]["date"],
    )
