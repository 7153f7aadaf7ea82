"""A standard reader opens the archive, and finds no absence that was not observed."""

import json
import math
import zipfile

import pytest
from dwca.read import DwCAReader
from hypothesis import given
from hypothesis import strategies as st

from rigs.fleet import FIRST, catch
from trapd.analysis.places import distance_km
from trapd.office.darwin_core.terms import blurred, location
from trapd.office.database import Fleet, fleet_engine
from trapd.office.sheets.imports import add_import
from trapd.office.subscriber import Incoming, Subscriber
from trapd.office.traps import Trap, set_trap

HAND = "site,lat,lon,date,ECB,FAW,vine moth\nMill Farm,42.61,-77.04,2024-06-13,3,0,1\n"
HAND += "Mill Farm,,,2024-06-20,,,\nMill Farm,,,2024-06-27,0,,\n"


@pytest.fixture
def store(tmp_path):
    payloads = [
        catch("east", 1),
        catch("east", 2, counts=None, per_night=None, flags=["gap", "service"]),
        catch("east", 3, unlured=["bollworm", "beet_armyworm"], flags=["lure_lapsed"]),
    ]
    with fleet_engine(str(tmp_path / "fleet.sqlite"), must_exist=False) as engine:
        fleet, sent = Fleet(engine), [json.dumps({"schema": 1} | one).encode() for one in payloads]
        Subscriber(fleet).take([Incoming("traps/east/catch", one) for one in sent], FIRST)
        add_import(fleet, "f", HAND.encode(), "", FIRST)
        with fleet.writing() as connection:
            set_trap(connection, "east", name='=东\t"庄', latitude=36.5, longitude=117.25)
    return tmp_path / "fleet.sqlite"


def events_of(path):
    def short(row):
        return {term.rpartition("/")[2]: value for term, value in row.data.items()}

    with DwCAReader(str(path)) as archive:
        assert archive.descriptor.core.type == "http://rs.tdwg.org/dwc/terms/Event"
        assert "2024-06-06 to 2026-06-07" in archive.metadata.findtext("dataset/title")
        return [(short(row), list(map(short, row.extensions))) for row in archive]


def test_zeros_are_absences_and_gaps_are_left_out(site, store, tmp_path):
    path = tmp_path / "moths.zip"
    done = site.trapctl("export", "--store", store, "--format", "dwca", "--output", path)
    assert "vine_moth has no scientific name" in done.stderr
    events = events_of(path)
    found = [{one["scientificName"]: one["individualCount"] for one in own} for _, own in events]
    asian = {"Mythimna separata": "4", "Ostrinia furnacalis": "0"}
    assert found == [
        {"Ostrinia nubilalis": "3", "Spodoptera frugiperda": "0", "vine moth": "1"},
        {"Ostrinia nubilalis": "0"},
        asian | {"Helicoverpa armigera": "0", "Spodoptera exigua": "0"},
        asian,
    ]
    every = [one for _, own in events for one in own]
    assert len({one["occurrenceID"] for one in every}) == len(every)
    assert all((o["occurrenceStatus"] == "absent") == (o["individualCount"] == "0") for o in every)
    assert [own[0]["basisOfRecord"][:5] for _, own in events] == ["Human"] * 2 + ["Machi"] * 2
    by_hand, by_camera = events[1][0], events[2][0]
    assert (by_hand["eventDate"], by_hand["sampleSizeValue"]) == ("2024-06-20/2024-06-27", "7")
    assert (by_hand["locality"], by_hand["decimalLongitude"]) == ("Mill Farm", "-77.04")
    assert (by_camera["locality"], by_camera["decimalLatitude"]) == ("'=东 \"庄", "36.5")


def test_a_blurred_archive_has_neither_the_place_nor_the_name(site, store, tmp_path):
    path, options = (
        tmp_path / "moths.zip",
        ["--blur-km", 10, "--taxon", "vine_moth=Lobesia botrana"],
    )
    site.trapctl("export", "--store", store, "--format", "dwca", "--output", path, *options)
    with zipfile.ZipFile(path) as archive:
        whole = b"".join(map(archive.read, archive.namelist())).decode()
    assert [word for word in ("Mill", "east", "庄", "42.61\t", "117.25\t") if word in whole] == []
    event, found = events_of(path)[0]
    place = float(event["decimalLatitude"]), float(event["decimalLongitude"])
    assert 0 < distance_km(place, (42.61, -77.04)) < 7.1
    assert found[2]["scientificName"] == "Lobesia botrana"


def test_blurring_is_not_ignored_by_another_format(site, store):
    assert "dwca" in site.trapctl("export", "--store", store, "--blur-km", 5, status=2).stderr


@given(st.floats(-70, 70), st.floats(-179, 179), st.floats(0.1, 200))
def test_the_true_place_is_within_the_stated_uncertainty(latitude, longitude, km):
    stated = location(Trap("a", None, latitude, longitude), 1, km)["coordinateUncertaintyInMeters"]
    away = distance_km(blurred(latitude, longitude, km), (latitude, longitude))
    assert math.ceil(1000 * away) <= stated
