"""A standard reader opens the archive, and finds no absence that was not observed."""

import json
import math
import zipfile
from datetime import timedelta

import pytest
from dwca.read import DwCAReader
from hypothesis import given
from hypothesis import strategies as st

from rigs.fleet import FIRST, catch
from trapd.analysis.places import distance_km
from trapd.mqtt.payloads import catch_payload
from trapd.office.receiving.subscriber import Incoming, Subscriber
from trapd.office.reports.darwin_core.terms import blurred, location
from trapd.office.store.database import Fleet, fleet_engine
from trapd.office.store.traps import KnownTrap, set_trap
from trapd.records import Reading

HAND = "site,lat,lon,date,ECB,FAW,vine moth\nMill Farm,42.61,-77.04,2024-06-13,3,0,1\n"
HAND += "Mill Farm,,,2024-06-20,,,\nMill Farm,,,2024-06-27,0,,\n"


@pytest.fixture
def store(site, tmp_path):
    payloads = [
        catch("east", 1),
        catch("east", 2, counts=None, per_night=None, flags=["gap", "service"]),
        catch("east", 3, unlured=["bollworm", "beet_armyworm"], flags=["lure_lapsed"]),
    ]
    with fleet_engine(str(tmp_path / "fleet.sqlite"), must_exist=False) as engine:
        fleet, sent = Fleet(engine), [json.dumps({"schema": 1} | one).encode() for one in payloads]
        Subscriber(fleet).take([Incoming("traps/east/catch", one) for one in sent], FIRST)
        with fleet.writing() as connection:
            set_trap(connection, "east", name='=东\t"庄', latitude=36.5, longitude=117.25)
    import_sheet(site, tmp_path / "fleet.sqlite", HAND)
    return tmp_path / "fleet.sqlite"


def import_sheet(site, store, text):
    (site.folder / "sheet.csv").write_text(text)
    site.trapctl("import", "sheet.csv", "--store", store)


def exported(site, store, *options):
    """What the command printed, the archive's description, and its events."""
    path = site.folder / "moths.zip"
    done = site.trapctl("export", "--store", store, "--format", "dwca", "--output", path, *options)
    with DwCAReader(str(path)) as archive:
        events = [(short(row), list(map(short, row.extensions))) for row in archive]
        return done, archive.metadata, events


def short(row):
    return {term.rpartition("/")[2]: value for term, value in row.data.items()}


def events_of(path):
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


@pytest.mark.long
def test_a_hand_count_s_ids_follow_its_trap_period_and_species(site, tmp_path):
    def records(store):
        events = exported(site, store, "--blur-km", 10)[2]
        assert len({event["eventID"] for event, _ in events}) == len(events)
        return {
            (event["locationID"], event["eventID"], one["occurrenceID"]): one["individualCount"]
            for event, own in events
            for one in own
        }

    first, rebuilt, head = tmp_path / "a.sqlite", tmp_path / "b.sqlite", "trap,date,nights,"
    import_sheet(site, first, head + "ECB,FAW\nMill,2024-06-13,7,1,2\nMill,2024-06-20,7,3,4\n")
    import_sheet(site, rebuilt, head + "FAW\nAvon,2024-06-13,7,9\nMill,2024-06-20,7,4\n")
    import_sheet(site, rebuilt, head + "ECB\nMill,2024-06-20,7,3\n")
    before, after = records(first), records(rebuilt)
    assert sorted((before[key], after[key]) for key in before.keys() & after.keys()) == [
        ("3", "3"),
        ("4", "4"),
    ]


def test_the_archive_has_a_licence_that_gbif_takes(site, store):
    for options, part in [((), "/by-nc/4.0/"), (("--license", "CC0"), "/zero/1.0/")]:
        done, description, events = exported(site, store, *options)
        url = description.find("dataset/intellectualRights/para/ulink").get("url")
        assert part in url and {event["license"] for event, _ in events} == {url}
        assert "The licence is CC" in done.stdout


@pytest.fixture
def heard(site, tmp_path):
    """Exports cameras' catches. `places` has each trap's latitude and longitude."""

    def export(payloads, **places):
        with fleet_engine(str(tmp_path / "own.sqlite"), must_exist=False) as engine:
            messages = [
                Incoming(f"traps/{one['trap']}/catch", json.dumps({"schema": 1} | one).encode())
                for one in payloads
            ]
            Subscriber(Fleet(engine)).take(messages, FIRST)
            with engine.begin() as connection:
                for trap, (north, east) in places.items():
                    set_trap(connection, trap, latitude=north, longitude=east)
        return exported(site, tmp_path / "own.sqlite")

    return export


def test_a_name_that_the_place_leaves_in_doubt_is_not_guessed(heard):
    places = {"iowa": (42, -93), "brazil": (-15, -48), "xinjiang": (44, 81)}
    done, _, events = heard([catch(trap, 1) for trap in (*places, "nowhere")], **places)
    names = {event["locationID"]: [one["scientificName"] for one in own] for event, own in events}
    assert names == {
        "iowa": ["armyworm", "Helicoverpa zea", "Ostrinia nubilalis", "Spodoptera exigua"],
        "brazil": ["armyworm", "bollworm", "corn borer", "Spodoptera exigua"],
        "xinjiang": [
            "Mythimna separata",
            "Helicoverpa armigera",
            "corn borer",
            "Spodoptera exigua",
        ],
        "nowhere": ["armyworm", "bollworm", "corn borer", "Spodoptera exigua"],
    }
    assert "armyworm has no scientific name" in done.stderr


def test_a_species_that_may_be_among_the_unnamed_moths_is_not_absent(heard):
    counts = {"armyworm": 0, "bollworm": 0, "unidentified": 3}
    bounds = {"armyworm": (0, 3), "bollworm": (0, 0), "unidentified": (0, 3)}
    times = {"start": FIRST - timedelta(1), "end": FIRST, "nights": 1}
    reading = Reading(trap="a", id="a", revision=1, sequence=1, **times, counts=counts)
    bounded = reading.but(bounds=bounds, total_bounds=(3, 3))
    events = heard([catch_payload(bounded), catch_payload(reading.but(trap="b", id="b"))])[2]
    found = [{one["vernacularName"]: one["occurrenceStatus"] for one in own} for _, own in events]
    assert found == [{"bollworm": "absent", "unidentified": "present"}, {"unidentified": "present"}]


def test_blurring_is_not_ignored_by_another_format(site, store):
    assert "dwca" in site.trapctl("export", "--store", store, "--blur-km", 5, status=2).stderr


@given(st.floats(-70, 70), st.floats(-179, 179), st.floats(0.1, 200))
def test_the_true_place_is_within_the_stated_uncertainty(latitude, longitude, km):
    stated = location(KnownTrap("a", None, latitude, longitude), km)[
        "coordinateUncertaintyInMeters"
    ]
    away = distance_km(blurred(latitude, longitude, km), (latitude, longitude))
    assert math.ceil(1000 * away) <= stated
