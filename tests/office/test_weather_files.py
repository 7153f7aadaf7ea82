"""A weather file is read as people save it. A doubtful day is held back, and the rest goes in."""

from datetime import date

import pytest

from rigs.sheets import NOW
from trapd.errors import UsageError
from trapd.office.sheets.meanings import Meaning, Memory
from trapd.office.sheets.weather import weather_in
from trapd.office.sheets.weather_imports import add_weather
from trapd.office.store.database import Fleet
from trapd.office.weather.stations import all_stations, days_held

TWO_DAYS = {date(2026, 6, 13): (15, 25), date(2026, 6, 14): (-2.5, 10)}


def read(text, **said):
    data = text.encode("gb18030" if "日" in text else "utf-8")
    return weather_in(data, "w.csv", Meaning(**said), Memory())


def june(*cells, header="date,tmax_c,tmin_c"):
    return "\n".join([header, *(f"2026-06-{n:02},{one}" for n, one in enumerate(cells, 1))])


def add(fleet, text, name=None, place=None, **said):
    return add_weather(fleet, "export.csv", text.encode(), Meaning(**said), name, place, "me", NOW)


@pytest.mark.parametrize(
    "text",
    [
        "date,tmax_c,tmin_c\n2026-06-13,25,15\n2026-06-14,10,-2.5\n2026-06-15,,3\n",
        "date,tmax_f,tmin_f\n6/13/26,77,59\n6/14/26,50,27.5\n6/15/26,-9999,40\n",
        "North\n\nDate;Tmin (°C);Tmax (°C)\n14.06.2026;-2,5;10\n13.06.2026;15;25\nMean;6;17\n",
        "日期,最高气温(℃),最低气温\n2026年6月13日,25,15\n2026年6月14日,10,-2.5\n",
        "latitude,longitude\n43,-77\n\ntime,temperature_2m_max (°C),temperature_2m_min (°C)\n"
        "2026-06-13,25,15\n2026-06-14,10,-2.5\n2026-06-14,10,-2.5\n",
        "年,月,日,最高气温,最低气温\n2026,6,13,25,15\n2026,6,14,10,-2.5\n",
        "2026年气温\n日期,最高温,最低温\n6月13日 周六,25℃,15℃\n6月14日 周日,10°,-2.5°\n",
        "date,high,low\n2026-06-13,77 °F,59 °F\n2026-06-14,50°F,27.5°F\n",
        "date,tmax,tmin\n,°C,°C\n2026-06-13,25,15\n2026-06-14,10,-2.5\n",
        "Date,Avg Air Temp (°F),Max Air Temp (°F),Min Air Temp (°F)\n"
        "6/13/2026,1,77,59\n6/14/2026,1,50,27.5\n6/15/2026,M,M,M\n",
        "日期,日最高气温(0.1℃),日最低气温(0.1℃)\n20260613,250,150\n20260614,100,-25\n20260615,32766,1",
    ],
    ids=range(11),
)
def test_a_file_is_read_as_people_save_it(text):
    assert (read(text).days, read(text).held_back) == (TWO_DAYS, [])


@pytest.mark.parametrize(
    ("cells", "unit"), [("25,15", "c"), ("77,59", "f"), ("250,150", "tenths-c")]
)
def test_a_unit_is_asked_once_for_each_station(cells, unit):
    fleet, text = Fleet(), june(cells, header="DATE,TMAX,TMIN")
    add(fleet, text, "north", unit=unit)
    assert add(fleet, text.replace("-01", "-02"), "north")[1].days == {date(2026, 6, 2): (15, 25)}
    with pytest.raises(UsageError, match="--unit"):
        add(fleet, text, "south")


def test_other_headers_are_named_once():
    fleet, text = Fleet(), june("25,15", header="Tag,Höchst,Tiefst")
    add(fleet, text, columns={"Tag": "date", "Höchst": "tmax", "Tiefst": "tmin"}, unit="c")
    add(fleet, text.replace("-01", "-02"))
    assert days_held(fleet)["export"][0] == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("date,tmax,tmin\n2026-06-13,25,15", "no unit"),
        ("date,tmax_c\n2026-06-13,25", "needs the columns"),
        ("date,tmax_c,tmin_f\n2026-06-13,25,15", "needs the columns"),
        ("date,tmax_c,tmin_c\n2026-06-13,77,59", "line 2: 59 °C cannot be"),
        ("date,tmax_c,tmin_c\n2026-06-13,15,25", "line 2: the lowest"),
        ("date,tmax_c,tmin_c\n2026-06-13,warm,15", "line 2"),
        ("date,tmax_c,tmin_c\n2026-06-13,25,5,15,0", "more cells"),
        ("date,tmax_c,tmin_c\n2026-06-13,25,15\n2026-06-13,26,15", "line 3: .* twice"),
        ("date,tmax_c,tmin_c\n01/02/2026,25,15", "date-order"),
        ("date,tmax_c,tmin_c\n2026-06-13,,", "no day"),
        ("date,tmax_c,tmin_c\nJune 13,25,15", "--year"),
        ("日期,最高气温,最低气温\n2026-06-13,250,150", "--unit"),
        (june(*["50,40"] * 20, *["60,45"] * 3), "--unit"),
        (june("25,15,a", "25,15,b", header="date,tmax_c,tmin_c,station"), "several stations"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [(["0,0"] * 10, "are 0"), (["25,-40"], "away"), (["250,15"], "cannot"), (["hot,1"], "hot")],
)
def test_doubtful_days_are_held_back_and_the_rest_goes_in(cells, cause):
    found = read(june("25,15", "26,16", *cells, "24,14"))
    assert list(found.days.values()) == [(15, 25), (16, 26), (14, 24)]
    assert [cause in text for text in found.held_back] == [True] * len(cells)


@pytest.mark.parametrize("in_file", [False, True])
def test_two_files_of_one_name_at_two_places_are_two_stations(in_file):
    fleet = Fleet()
    for place in ("43.12,-77.68", "42.75,-73.8") * 2:
        if in_file:
            add(fleet, june(f"25,15,{place}", header="date,tmax_c,tmin_c,latitude,longitude"))
        else:
            add(fleet, june("25,15"), place=place)
    places = {station.name: station.place for station in all_stations(fleet)}
    assert places == {"export": (43.12, -77.68), "export 42.75,-73.80": (42.75, -73.8)}


def test_a_last_row_of_means_does_not_hide_the_station_s_place():
    text = june("25,15,43,-77", header="date,tmax_c,tmin_c,lat,lon") + "\nMean,25,15,,"
    assert read(text).place == (43, -77)


def test_another_station_s_file_of_the_same_name_replaces_nothing_unasked():
    fleet = Fleet()
    add(fleet, june("25,15", "25,15", "25,15"))
    add(fleet, june("25,15", "25,15", "26,15", "27,15"))
    with pytest.raises(UsageError, match="--name"):
        add(fleet, june("20,10", "20,10", "20,10"))
    add(fleet, june("20,10", "20,10", "20,10"), "export")
    assert list(days_held(fleet)) == ["export"]


def test_the_commands_take_a_unit_and_list_what_is_held_back(site, tmp_path):
    file, store = tmp_path / "w.csv", ("--store", tmp_path / "fleet.sqlite")
    file.write_text(june("77,59", "0,0", header="DATE,TMAX,TMIN"))
    done = site.trapctl("weather", "add", file, "--unit", "F", *store)
    assert ("w: 1 days" in done.stdout, "line 3" in done.stderr) == (True, True)
