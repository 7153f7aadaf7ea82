"""The review queue and a reading's page."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from werkzeug.security import generate_password_hash

from rigs.desk import Desk, figures_of, share_of
from rigs.fleet import catch
from rigs.waiting import free_port
from trapd.office.dashboard import desk as desk_pages
from trapd.office.dashboard.app import create_app, serve_dashboard
from trapd.office.settings import Settings
from trapd.office.store import accounts


@pytest.fixture
def desk(bench, tmp_path, fleet):
    return Desk(bench, tmp_path, fleet)


@pytest.fixture
def address(desk, store):
    settings = Settings(store, port=free_port())
    with serve_dashboard(create_app(desk.fleet, settings, lambda: desk.now), settings) as served:
        yield served.rstrip("/")


def page_of(desk):
    return f"/readings/bench/{desk.reading.id}"


def stored(page):
    """Waits until the office has answered each tap."""
    expect(page.locator(".crop.waiting")).to_have_count(0)


@pytest.mark.long
def test_a_liner_of_one_species_takes_three_keys_and_is_one_request(desk, address, window):
    desk.catch(36, species="unidentified", doubtful=3, groups=[n % 5 for n in range(39)])
    page = window(address)
    page.goto(page_of(desk))
    expect(page.locator("#moths .group")).to_have_count(5)
    for key in "m20":
        page.keyboard.press(key)
    expect(page.locator("#said")).to_contain_text("The review is finished.")
    page.keyboard.press("n")
    expect(page.get_by_text("No reading waits")).to_be_visible()
    desk.wake()
    assert (len(desk.requests()), desk.on_trap.revision, desk.counts) == (1, 2, {"bollworm": 36})
    assert "reviewed" in desk.on_trap.flags


@pytest.mark.long
def test_steps_outlast_a_closed_page_and_a_silent_office(desk, address, window):
    desk.catch(3, groups=[0, 0, 1])
    page = window(address)
    page.goto(page_of(desk))
    page.keyboard.press("2")
    stored(page)
    page.context.set_offline(True)
    page.keyboard.press("3")
    expect(page.get_by_text("kept in this browser")).to_be_visible()
    page.goto("about:blank")
    page.context.set_offline(False)
    with page.expect_response("**/review/taps/**"):
        page.goto("/review")
    desk.office.tick(desk.now + timedelta(minutes=1))
    desk.wake()
    assert (len(desk.requests()), desk.on_trap.revision) == (1, 2)
    assert desk.counts == {"bollworm": 2, "corn_borer": 1}


def test_enter_on_a_page_that_was_open_before_a_colleague_s_name_asks_first(desk, address, window):
    desk.catch(2)
    page = window(address)
    page.goto(page_of(desk))
    desk.step("bo", names={desk.finds[0].id: "bollworm"})
    for key in ("Enter", "n"):
        page.keyboard.press(key)
    expect(page.locator("#question")).to_contain_text("bollworm × 1. You said: armyworm × 1")
    assert desk.counts == {"armyworm": 1, "bollworm": 1}
    page.get_by_text("Use my name").click()
    stored(page)
    assert desk.counts == {"armyworm": 2}


@pytest.mark.long
def test_a_queue_is_reviewed_with_the_keyboard_alone(desk, address, window):
    desk.catch(1)
    desk.catch(4, doubtful=2, groups=[0, 0, 1, 1])
    page = window(address)
    page.goto("/review")
    expect(page.locator(":focus")).to_have_text("Start with the first")
    page.keyboard.press("Enter")
    expect(page.locator(".crop[aria-pressed=true]")).to_have_count(2)
    for key in ["ArrowRight", "2", "0", "Enter", "4", "u", "u", "y"]:
        page.keyboard.press(key)
    expect(page.locator("#checked")).to_have_text("4/6")
    stored(page)
    for key in ["ArrowRight", "3", "a", *["ArrowUp"] * 25, *["ArrowLeft"] * 25, "2"]:
        page.keyboard.press(key)
    expect(page.locator("#added .crop")).to_have_text("✓ bollworm")
    page.keyboard.press("r")
    page.keyboard.press("n")
    expect(page.locator(".crop")).to_have_count(1)
    assert (desk.counts, len(desk.queue)) == ({"armyworm": 2, "bollworm": 2, "corn_borer": 1}, 1)
    foreseen = desk.in_office
    desk.wake()
    assert figures_of(foreseen) == figures_of(desk.on_trap)
    page.goto("/changes")
    expect(page.get_by_text("Reviewed moths").first).to_be_visible()


@pytest.mark.long
def test_on_a_phone_in_chinese_a_moth_is_added_a_conflict_settled_and_the_photo_fetched(
    desk, address, window
):
    desk.catch(2, missed=1)
    moth = desk.finds[0]
    desk.tap("张", names={moth.id: "bollworm"})
    desk.tap_on_trap(moth, "corn_borer")
    desk.wake()
    page = window(address, "zh-CN", phone=True)
    page.goto("/review")
    page.get_by_text("同一头蛾有两个名称").tap()
    expect(page.locator(".conflict")).to_be_visible()
    assert set(re.findall("[A-Za-z]{3,}", page.inner_text("main"))) == {"bench"}
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    page.get_by_role("button", name="办公室（张）：棉铃虫").tap()
    expect(page.locator(".conflict")).to_have_count(0)

    page.route("**/review/taps/**", lambda route: route.abort(), times=1)
    frame, (x, y) = page.locator("#tray").bounding_box(), share_of(desk.missed[0])
    page.locator("#add").tap()
    page.locator("#tray").tap(position={"x": x * frame["width"], "y": y * frame["height"]})
    page.locator("#labels").get_by_text("玉米螟").tap()
    expect(page.locator("#added .crop")).to_have_count(1)
    page.locator("#added .crop").tap()
    page.get_by_text("8×").tap()
    expect(page.locator(".marker")).to_be_in_viewport()
    stored(page)
    desk.end_review()
    page.get_by_text("请求完整照片").tap()
    expect(page.get_by_text("诱捕器会在下次唤醒时发送")).to_be_visible()
    desk.wake()
    page.reload()
    expect(page.get_by_text("打开完整照片")).to_be_visible()
    assert desk.counts == {"armyworm": 1, "bollworm": 1, "corn_borer": 1}
    assert figures_of(desk.in_office) == figures_of(desk.on_trap)


def test_a_picture_is_served_only_as_an_image(desk, dashboard):
    desk.catch(1)
    answer = dashboard.get(f"/pictures/bench/tray/{desk.reading.id}")
    assert (answer.mimetype, answer.headers["X-Content-Type-Options"]) == ("image/jpeg", "nosniff")
    for path in ("/pictures/bench/moths/x", "/readings/bench/x", "/readings/bench/%00"):
        assert dashboard.get(path).status_code == 404


def test_a_reading_of_a_trap_without_a_key_has_its_counts_and_revisions(dashboard):
    dashboard.hear(
        "catch", catch("a", 1, 4), catch("a", 1, 7, revision=2), catch("a", 2, counts=None)
    )
    text = dashboard.get("/readings/a/a-1").text
    assert re.findall(r"armyworm (\d)</span>", text) == ["7", "4"]
    assert ("no picture" in text, "Ask for" in text) == (True, False)
    assert "has no count" in dashboard.get("/readings/a/a-2").text


def test_a_refusal_is_shown_with_its_reason_and_a_photo_is_asked_for_once(desk, dashboard):
    desk.catch(1)
    desk.tap(names={desk.finds[0].id: "bollworm"})
    for _ in range(2):
        dashboard.now = desk.now
        dashboard.send(f"/review/photo/bench/{desk.reading.id}", {"full": ""})
    assert [request.kind for request in desk.requests()] == ["correction", "photo"]
    desk.inbox.handlers.clear()
    desk.wake()
    text = dashboard.get(page_of(desk)).text
    assert ("A correction was refused" in text, "did not send the photo" in text) == (True, True)


def test_the_queue_goes_on_over_pages(desk, dashboard, monkeypatch):
    monkeypatch.setattr(desk_pages, "_LISTED", 2)
    ids = [desk.catch(1).id for _ in range(3)]
    first = dashboard.get("/review?trap=bench").text
    more = re.search(r'href="(/review\?[^"]*below[^"]*)"', first)[1].replace("&amp;", "&")
    listed = re.findall(r'<li><a href="/readings/bench/([\w-]+)', first + dashboard.get(more).text)
    assert listed == ids[::-1]
    assert "To review <b>3</b>" in dashboard.get("/").text


def test_an_account_that_only_reads_sees_the_moths_and_changes_nothing(desk, dashboard):
    desk.catch(1)
    with desk.fleet.writing() as connection:
        accounts.add_account(
            connection, "bo", "reader", generate_password_hash("x", "pbkdf2:sha256:1")
        )
    dashboard.send("/login", {"name": "bo", "password": "x"})
    text = dashboard.get(page_of(desk)).text
    assert ('id="moths"' in text, 'id="labels"' in text, "Ask for" in text) == (True, False, False)
    taps = {"taps": [{"id": "a", "seen": 0, "names": {desk.finds[0].id: "bollworm"}}]}
    assert dashboard.send(f"/review/taps/bench/{desk.reading.id}", json=taps).status_code == 403
    assert desk.requests() == []
