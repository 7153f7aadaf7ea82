"""The Settings and Requests pages, with a bench trap that answers."""

import json
import re

import pytest
from playwright.sync_api import expect

from rigs.fleet import status
from rigs.requests import Pair
from rigs.waiting import until
from trapd.mqtt.payloads import status_message
from trapd.mqtt.requests import Setting
from trapd.office.requests.keys import OfficeKeys
from trapd.office.store.audit import record_change
from trapd.tasks.publishing.status import status_of

BOLLWORM = "alerts.per_night.bollworm"


@pytest.fixture
def pair(bench, tmp_path, fleet, dashboard, store):
    made = Pair(bench, tmp_path, fleet, OfficeKeys.of_store(store))
    made.now = dashboard.now
    made.wake()
    dashboard.hear("status", status("bench"), status("silent"))
    return made


def words(page):
    return " ".join(re.sub("<[^>]*>", " ", page.text).split())


def test_a_setting_is_pending_then_in_force_and_can_be_taken_back(pair, dashboard):
    pair.report()
    dashboard.send("/settings?trap=bench", {BOLLWORM: "5", "schedule.at": " "})
    assert "bollworm In force: not set pending 5" in words(dashboard.get("/settings?trap=bench"))
    pair.wake()
    pair.report()
    assert "In force: 5 set by the office Wanted: 5" in words(dashboard.get("/settings?trap=bench"))
    dashboard.send("/settings?trap=bench", {"unset": BOLLWORM})
    pair.wake()
    assert pair.trap.config.alerts.per_night == {}
    assert [request.state for request in pair.requests()] == ["applied"] * 2
    assert "Took back a setting" in dashboard.get("/changes").text


@pytest.mark.parametrize(
    "wrong", [{"schedule.every_hours": "1"}, {"cleaner.pin": "7"}, {"alerts.per_night.yeti": "2"}]
)
def test_a_form_with_one_wrong_value_sends_nothing(pair, dashboard, wrong):
    assert dashboard.send("/settings", {BOLLWORM: "5", **wrong}).status_code == 422
    assert pair.requests() == []


def test_a_hand_count_from_the_office_reaches_the_trap_s_accuracy_card(pair, dashboard, bench):
    def hear_status():
        found = status_of(pair.trap.config, pair.trap.store, pair.trap.state, pair.trap.now())
        dashboard.hear("status", json.loads(status_message(found, "asleep").payload) | real)
        return words(dashboard.get("/traps/bench"))

    reading, real = bench.catch(8), {"simulated": False}
    dashboard.hear("catch", bench.published("catch")[0] | real)
    assert "Accuracy not reported" in words(dashboard.get("/traps/bench"))
    assert "accuracy is unknown" in hear_status()
    for form, code in (({}, 422), ({"count-yeti": "3"}, 422), ({"count-armyworm": "10"}, 303)):
        sent = dashboard.send("/traps/bench/hand-count", {"reading": reading.id} | form)
        assert sent.status_code == code
    pair.wake()
    assert "armyworm 8 10 20 % -20 % All moths 8 10" in hear_status()


def test_all_traps_are_those_in_use_and_a_request_to_all_is_cancelled_at_once(pair, dashboard):
    dashboard.hear("status", status("retired"))
    dashboard.send("/traps/retired", {"retired": "on"})
    dashboard.send("/settings", {BOLLWORM: "5", "alerts.lure_days": "21"})
    assert [request.trap for request in pair.requests()] == ["bench", "silent"] * 2
    page = words(dashboard.get("/requests?state=pending"))
    assert page.count("Cancel for 2 traps") == 4 and page.count("No sign yet") == 2
    dashboard.send("/requests/1/cancel", {"all": "1"})
    dashboard.send("/requests/4/cancel")
    assert [r.state for r in pair.requests()] == ["cancelled", "cancelled", "pending", "cancelled"]
    assert dashboard.send("/requests/1/cancel").status_code == 422


def test_a_trap_s_words_stay_text_and_odd_addresses_are_refused(pair, dashboard):
    text, asked = "'\"><img src=x>%(n)s", pair.ask(Setting(key="trap.name", value="<img>"))
    answer = {"id": asked, "state": "refused", "reason": {"text": text}}
    pair.answer(answers=[answer])
    said = {"model": text, "lessons": [text], "settings": {BOLLWORM: text}, "office_settings": {}}
    dashboard.hear("status", status("bench", **said))
    for path in ("/requests", "/settings", "/settings?trap=bench", "/traps/bench"):
        page = dashboard.get(path).text
        assert "&lt;img" in page and "<img" not in page, path
    for path in ("/requests?trap=%00", "/requests?state=lost", "/settings?trap=nobody"):
        assert dashboard.get(path).status_code == 404


def test_a_damaged_key_is_named_and_holds_up_nothing_but_requests(pair, dashboard):
    pair.keys.file.write_text("half a key")
    pair.ask(Setting(key=BOLLWORM, value="5"))
    assert pair.publish() == b""
    assert "restore it from your backup" in dashboard.get("/settings").text


def test_a_setting_that_a_technician_has_changed_shows_as_wanted_and_not_in_force(pair, dashboard):
    pair.set(BOLLWORM, "5")
    pair.restart_trap(alerts={"per_night": {"bollworm": 7}})
    pair.report()
    page = words(dashboard.get("/settings"))
    assert "7 on 1 trap · not reported on 1 trap Wanted: 5 on 1 trap not in force on 1 trap" in page
    assert "Threshold for bollworm 5 7" in words(dashboard.get("/traps/bench"))


def test_a_released_trap_has_not_reported_whatever_it_has_answered(pair, dashboard):
    pair.set(BOLLWORM, "5")
    dashboard.hear("status", status("bench", model="old@1"))
    assert "In force: not reported Wanted: 5" in words(dashboard.get("/settings?trap=bench"))
    assert "Model – not reported Lessons – not reported Threshold for bollworm 5 not reported" in (
        words(dashboard.get("/traps/bench"))
    )


def test_a_last_will_leaves_what_the_trap_has_reported(dashboard):
    said = {"model": "mine@1", "lessons": [], "settings": {}, "office_settings": {}}
    will = {"trap": "east", "state": "offline"}
    dashboard.hear("status", status("east", **said), will)
    dashboard.restart(dashboard.settings)
    assert dashboard.hear("status", will) == []
    assert "Model – mine@1 Lessons – none" in words(dashboard.get("/traps/east"))


@pytest.mark.parametrize(
    ("what", "detail", "english", "chinese"),
    [
        ("Sent a setting", f"{BOLLWORM} 5 (× 2)", "Threshold for bollworm 5 (× 2)", "预警阈值 5"),
        ("Took back a setting", "schedule.at", "Time of day for readings", "记录时刻"),
        ("Chose a model", "corn_borer=auto", "corn borer: By each", "玉米螟"),
        ("Chose a model", "bollworm=helicoverpa_zea", "bollworm: Helicoverpa zea", "棉铃虫"),
        ("Reviewed moths", "#3: not_a_moth ×2, undo ×1", "#3: not a moth ×2, Undo ×1", "撤销 ×1"),
        ("Changed a role", "ana (reader)", "ana (can only read)", "ana (只读)"),
        ("Replaced the key", "ab" * 32, " abababab…", " abababab…"),
    ],
)
def test_changes_are_shown_in_words(dashboard, fleet, what, detail, english, chinese):
    with fleet.writing() as connection:
        record_change(connection, "ana", what, dashboard.now, detail=detail)
    assert english in words(dashboard.get("/changes"))
    dashboard.get("/?lang=zh")
    assert chinese in words(dashboard.get("/changes"))


def test_the_pages_are_all_chinese(pair, dashboard):
    pair.set("alerts.per_night.fall_armyworm", None)
    pair.set("schedule.at", "06:00")
    dashboard.send("/settings", {BOLLWORM: "5"})
    dashboard.get("/?lang=zh")
    names = {"English", "trapd", "bench", "silent", "ana", "off", pair.requests()[-1].queued_by}
    for path in ("/requests", "/settings", "/settings?trap=bench"):
        text = re.sub(r"[0-9a-f]{64}|mqtt\.office_key", "", words(dashboard.get(path)))
        assert set(re.findall(r"[A-Za-z][\w-]{2,}", text, re.A)) <= names, path


@pytest.mark.long
def test_a_threshold_goes_from_a_phone_to_a_trap_that_was_off(site, broker, store, serve, window):
    key = site.trapctl("office", "key", "--store", store).stdout.strip()
    site.configure(mqtt={"url": broker.url, "office_key": key, "monthly_mb": 0})
    site.configure(camera={"kind": "simulated", "size": "800x600"})
    seen, office = broker.subscriber("traps/#"), serve()
    seen.publish("traps/field-7/status", status("field-7"), retain=True)
    seen.wait("receipt")
    page = window(office.address, phone=True)
    page.goto("/settings")
    page.get_by_role("combobox").select_option("field-7")
    page.wait_for_url("**/settings?trap=field-7")
    page.get_by_label("Threshold for bollworm").fill("5")
    page.get_by_label("Hours between readings").fill("1")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Hours between readings")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Hours between readings").fill("")
    page.get_by_role("button", name="Send to field-7").click()
    seen.wait("requests")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375

    # The broker forgets everything, and the office is not there when the trap answers.
    office.kill()
    office.wait()
    broker.start("allow_anonymous true")
    seen, office = broker.subscriber("traps/#"), serve()
    seen.wait("requests")
    office.kill()
    assert [answer["state"] for answer in site.json("capture-now")["requests"]] == ["applied"]
    assert f"{BOLLWORM}: 5" in site.trapctl("status").stdout
    serve()
    until(lambda: page.goto("/requests") and page.locator(".requests .good").count())
    page.goto("/changes")
    expect(page.get_by_text("Threshold for bollworm 5")).to_be_in_viewport(ratio=1)
    assert site.json("office", "requests", "--store", store)["state"] == "applied"
