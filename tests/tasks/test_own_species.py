import json

import pytest
import requests
from pydantic import ValidationError

from rigs.desk import Desk
from trapd.analysis.season.weeks import weekly_rows
from trapd.config import TrapSettings
from trapd.office.store.payloads import read_message
from trapd.storage.export import reading_rows
from trapd.tasks.service import lures

OWN = ("corn_borer", "fall_armyworm")


@pytest.fixture
def own(bench):
    """Its stand-in for the model names the site's two species."""
    count = bench.worker.count
    bench.worker.count = lambda request: count(request).but(species=OWN)
    trap = bench.sections["trap"] | {"species": ["Fall Armyworm", "玉米螟"]}
    bench.restart(trap=trap, alerts={"per_night": {"fall armyworm": 3}})
    return bench


@pytest.mark.parametrize(
    "given",
    [["fall armyworm", "Ostrinia furnacalis", "3", "another moth"], "Corn borer，fall-armyworm,"],
)
def test_a_list_is_read_in_any_spelling(given):
    assert TrapSettings(id="a", species=given).species == OWN


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (["bolworm"], "did you mean bollworm"),
        (["7"], "7 is no species"),
        (["beetle"], "by-catch"),
        (["another moth"], "give 1 to 40"),
        ([f"noctuid {n}" for n in range(41)], "give 1 to 40"),
    ],
)
def test_a_wrong_list_is_refused(given, said):
    with pytest.raises(ValidationError, match=said):
        TrapSettings(id="a", species=given)


def test_a_fifth_species_has_lures_alerts_and_rows_and_the_unlisted_have_none(own):
    lures.log_change(own.trap, OWN)
    own.catch(0, "corn_borer")
    reading = own.catch(9, "fall_armyworm")
    assert reading.counts == {"corn_borer": 0, "fall_armyworm": 9, "unidentified": 0}
    assert "lure_lapsed" not in reading.flags
    assert [alert["species"] for alert in own.alerts("threshold")] == ["fall_armyworm"]
    assert {row["species"] for row in weekly_rows(own.trap.store.readings())} == {*reading.counts}
    assert not own.trap.store.raised_alerts(["config"])


def test_a_reading_without_data_names_the_site_s_species_on_the_trap_and_in_the_office(own):
    own.catch(0, "corn_borer")
    own.suffer("model damaged")
    assert own.catch(2, "corn_borer").counts is None
    heard = read_message("traps/bench/catch", json.dumps(own.published("catch")[-1]).encode())
    for reading in (own.trap.store.last_reading(), heard.record):
        rows = [(row["species"], row["count"]) for row in reading_rows([reading])]
        assert rows == [(key, None) for key in (*OWN, "unidentified")]


def test_a_listed_species_that_the_model_cannot_name_is_no_zero_and_raises_an_alert(bench):
    bench.restart(trap=bench.sections["trap"] | {"species": ["armyworm", "fall_armyworm"]})
    assert "fall_armyworm" not in bench.catch(1).counts
    bench.trap.health.follow_config()
    (alert,) = bench.alerts("config")
    assert "fall_armyworm, which the model cannot name yet" in alert["text"]


def test_the_office_s_desk_can_name_a_listed_species_that_the_model_cannot(bench, tmp_path):
    bench.restart(trap=bench.sections["trap"] | {"species": ["armyworm", "fall_armyworm"]})
    desk = Desk(bench, tmp_path)
    desk.catch(3)
    desk.tap(names={desk.finds[0].id: "fall_armyworm"})
    desk.wake()
    assert desk.counts == {"armyworm": 2, "fall_armyworm": 1}
    assert desk.on_trap.counts["fall_armyworm"] == 1


def test_the_page_the_lures_and_home_assistant_have_just_the_listed_species(site, broker):
    subscriber = broker.subscriber()
    trap = site.sections["trap"] | {"species": list(OWN)}
    site.configure(trap=trap, mqtt={"url": broker.url, "home_assistant": True})
    site.daemon("trapctl", "serve")
    names = {config["name"] for config in subscriber.wait("config", 9)}
    assert {"Fall armyworm per night", "Corn borer"} <= names and "Bollworm" not in names
    assert "corn borer, fall armyworm" in site.trapctl("lure", "all").stdout
    page = requests.get(f"http://127.0.0.1:{site.port}/service").text
    assert "fall armyworm" in page and "bollworm" not in page
