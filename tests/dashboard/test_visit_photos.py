"""Scouts' photos of real liners, from the phone to the review."""

import shutil
from datetime import timedelta

import cv2
import numpy as np
import pytest
import requests
from playwright.sync_api import expect
from sqlalchemy import select, text
from werkzeug.security import generate_password_hash
from werkzeug.wrappers import Response

from rigs.browser import QUIET
from rigs.scouts import FORM, LINER_MM, held, jpeg, liner, send_visit
from rigs.waiting import free_port, until
from trapd.errors import TrapError
from trapd.office.dashboard.app import create_app, serve_dashboard
from trapd.office.review import queue
from trapd.office.review.figures import stored_revisions
from trapd.office.settings import Settings
from trapd.office.store import accounts, tables
from trapd.office.visits import worker as jobs
from trapd.office.visits.photos import PhotoCounter
from trapd.records import utc_now
from trapd.vision import liners
from trapd.vision.teaching.lessons import Lessons


@pytest.fixture
def office(dashboard, store):
    dashboard.send("/plain-traps", FORM | {"name": "North"})
    dashboard.counter = PhotoCounter(dashboard.fleet, store)
    yield dashboard
    dashboard.counter.worker.stop()
    dashboard.app.extensions["photo_worker"].stop()


def reading_of(office, sent):
    office.counter.work(office.now)
    with office.fleet.engine.connect() as connection:
        return stored_revisions(connection, "North", sent.reading)[-1]


def total(reading):
    return sum(reading.counts.values())


@pytest.mark.long
@pytest.mark.parametrize("name", ["27", "28"])
def test_a_liner_held_25_degrees_off_counts_as_the_straight_one(data, counter, name):
    pixels = liner(data, name)
    straight = len(counter.examine(liners.as_it_is(jpeg(pixels), LINER_MM), LINER_MM).counted)
    slanted, corners = held(pixels, slant=25, turn=8)
    found = np.array(liners.find_corners(slanted))
    assert all(abs(found - corner).max(1).min() < 0.02 for corner in corners)
    for given in (None, corners[::-1]):
        photo, width_mm = liners.straightened(jpeg(slanted), (LINER_MM, LINER_MM), given)
        assert len(counter.examine(photo, width_mm).counted) == pytest.approx(straight, rel=0.1)
    assert straight > 20


def test_a_patch_of_sun_is_not_taken_for_the_liner(data):
    photos = sorted((data / "traps/orchard-liners/images").iterdir())
    small = [cv2.imread(str(photo), cv2.IMREAD_REDUCED_COLOR_4) for photo in photos]
    assert [liners.find_corners(pixels) for pixels in small] == [None] * len(photos)


@pytest.mark.long
def test_on_a_liner_that_was_not_changed_only_new_moths_are_the_catch(office, data):
    full = liner(data, "27")
    half = full.copy()
    half[:, 420:] = cv2.medianBlur(full[:, 420:], 151)
    send_visit(office, 21)
    later = send_visit(office, 7, photo=jpeg(held(full, 20, 95)[0]), emptied=False)
    all_moths = total(reading_of(office, later))
    first = reading_of(office, send_visit(office, 14, photo=jpeg(held(half)[0]), emptied=False))
    second = reading_of(office, later)
    assert (first.nights, second.nights, second.revision > 1) == (7, 7, True)
    assert min(total(first), total(second)) > 8
    assert total(first) + total(second) == pytest.approx(all_moths, abs=3)
    assert set(second.counts) == {"codling_moth", "unidentified"}
    other_liner = reading_of(office, send_visit(office, 0, photo=jpeg(held(liner(data, "28"))[0])))
    assert "baseline_unknown" in other_liner.flags and "baseline_unknown" not in second.flags


@pytest.mark.long
def test_two_real_photos_of_one_liner_add_no_catch(office, data):
    one, other = (jpeg(held(liner(data, n), turn=t)[0]) for n, t in (("41", 0), ("42", 180)))
    first = send_visit(office, 7, photo=one, emptied=False)
    second = send_visit(office, 0, photo=other)
    assert total(reading_of(office, first)) > 15
    assert total(reading_of(office, second)) <= 2


@pytest.mark.long
def test_a_blurred_photo_is_refused_at_once_and_can_be_taken_again(office, data):
    sharp = held(liner(data, "27"))[0]
    for photo in (b"no photo", jpeg(cv2.GaussianBlur(sharp, (0, 0), 9))):
        sent = send_visit(office, 0, photo=photo, id="b" * 24)
        assert sent.json["refused"]
    assert "blurred" in sent.json["warning"]
    assert reading_of(office, sent).counts is None
    assert "blurred" in office.get("/visits").text
    assert "/original/" in office.get(f"/readings/North/{sent.reading}").text
    assert not send_visit(office, 0, photo=jpeg(sharp), id="b" * 24).json["refused"]
    assert total(reading_of(office, sent)) > 20
    assert "blurred" not in office.get("/visits").text


@pytest.mark.long
def test_a_worker_out_of_memory_or_time_loses_no_photo(office, data, store):
    sent = send_visit(office, 0, photo=jpeg(held(liner(data, "27"))[0]))
    starved = PhotoCounter(office.fleet, store)
    starved.worker.most_bytes = 150 * 10**6
    starved.work(office.now)
    assert "photo is not counted" in office.get("/visits").text
    with pytest.raises(TrapError, match="no answer"):
        office.counter.worker.run(0.01, jobs.load_model)
    assert total(reading_of(office, sent)) > 20


@pytest.mark.long
def test_office_count_stores_a_file_once_and_queues_it_for_review(site, data, store, fleet):
    def count(name, day, status=0):
        photo = data / f"traps/orchard-liners/images/{name}.jpg"
        options = "--trap", "p1", "--date", day, "--width-mm", 330, "--lures", "codling_moth"
        return site.trapctl("office", "count", photo, *options, "--store", store, status=status)

    count("27", "2026-06-01")
    count("28", "2026-06-01", status=2)
    for _ in range(2):
        count("28", "2026-06-08")
    rows = fleet.rows(text("SELECT nights, count FROM catches WHERE species = 'codling_moth'"))
    assert [(nights, moths > 20) for nights, moths in rows] == [(None, True), (7, True)]
    with fleet.engine.connect() as connection:
        assert queue.length(connection) == 2


def log_in(page, name, address="/login"):
    page.goto(address)
    page.fill("[name=name]", name)
    page.fill("[name=password]", "correct horse")
    page.keyboard.press("Enter")


@pytest.mark.long
def test_three_visits_made_offline_are_sent_once_then_reviewed_and_mended(
    office, data, store, window, tmp_path
):
    office.now, fleet = utc_now(), office.fleet
    for name in ("South", "West"):
        office.send("/plain-traps", FORM | {"name": name})
    for trap in ("North", "South", "West"):
        send_visit(office, 7, 3, trap=trap, timezone="UTC")
    with fleet.writing() as connection:
        for name, role in (("sam", "scout"), ("ann", "writer")):
            password = generate_password_hash("correct horse", "pbkdf2:sha256:1")
            accounts.add_account(connection, name, role, password)
    slanted, corners = held(liner(data, "27"), slant=25)
    (photo := tmp_path / "liner.jpg").write_bytes(jpeg(slanted))
    settings = Settings(store, port=free_port())
    app = create_app(fleet, settings)
    site, signal, stored = app.wsgi_app, {"is": "good"}, []

    def link(environ, respond):
        """With no signal nothing arrives. With a weak one, the first visit is never answered."""
        if signal["is"] == "weak" and environ["REQUEST_METHOD"] == "POST":
            answer = Response.from_app(site, environ, buffered=True)
            stored.append(answer.json["stored"])
            if stored[-1] != stored[0]:
                return answer(environ, respond)
        elif signal["is"] != "none":
            return site(environ, respond)
        respond("502 Bad Gateway", [])
        return []

    def catches():
        query = "SELECT trap, count FROM catches WHERE species = 'codling_moth' AND nights > 0"
        return dict(map(tuple, fleet.rows(text(query))))

    app.wsgi_app = link
    with serve_dashboard(app, settings) as address:
        phone = window(address.rstrip("/"), phone=True)
        log_in(phone, "sam", "/visit?trap=North")
        expect(phone.locator("#ready")).to_be_visible()
        signal["is"] = "none"
        phone.context.set_offline(True)
        questions = []
        phone.on("dialog", lambda box: (questions.append(box.message), box.dismiss()))
        for n, (trap, moths) in enumerate([("South", "21"), ("West", "4"), ("North", None)], 1):
            phone.goto(f"/visit?trap={trap}")
            phone.get_by_label("Yes, it is empty").tap()
            phone.get_by_label("silking").tap()
            if moths:
                phone.get_by_label("codling moth").fill(f"{moths}00")
                phone.get_by_text("Save the visit").tap()
                phone.get_by_label("codling moth").fill(moths)
            else:
                phone.set_input_files("[name=photo]", photo)
                expect(phone.locator("#liner .pin")).to_have_count(4)
                frame = phone.locator("#liner").bounding_box()
                for x, y in corners:
                    where = {"x": x * frame["width"], "y": y * frame["height"]}
                    phone.locator("#liner").tap(position=where)
            phone.get_by_text("Save the visit").tap()
            expect(phone.locator("#unsent li")).to_have_count(n)
        assert (len(questions), catches()) == (2, {})
        signal["is"] = "weak"
        phone.context.set_offline(False)
        expect(phone.locator("#unsent li")).to_have_count(1)
        phone.reload()
        until(lambda: stored.count(stored[0]) > 1)
        expect(phone.locator("#unsent li")).to_have_count(1)
        phone.goto("about:blank")  # or its own next try could come before the form is opened again
        signal["is"] = "good"
        phone.goto("/visit")
        expect(phone.locator("#sent li")).to_have_count(1)
        expect(phone.locator("#unsent li")).to_have_count(0)
        app.extensions["photo_worker"].stop()
        office.counter.chore(utc_now())
        counted = until(lambda: catches().get("North"))
        assert catches() == {"South": 21, "West": 4, "North": counted}
        made = fleet.rows(select(tables.visits).filter_by(who="sam").order_by("at"))
        assert [one.stage for one in made] == ["silking"] * 3
        assert np.allclose(made[-1].corners, corners, atol=0.01)

        desk = window(address.rstrip("/"))
        log_in(desk, "ann", "/review")
        desk.get_by_text("Start with the first").click()
        expect(desk.locator("#moths .crop").first).to_be_visible()
        desk.keyboard.press("ArrowRight")
        for key in "0m10":
            desk.keyboard.press(key)
        expect(desk.locator("#said")).to_contain_text("The review is finished.")
        desk.keyboard.press("n")
        expect(desk.get_by_text("No reading waits")).to_be_visible()
        desk.goto("/traps/South")
        desk.locator("#health h3 a").first.click()
        desk.get_by_label("codling moth").fill("12")
        desk.get_by_role("button", name="Save").click()
        expect(desk.locator("#revisions")).to_contain_text("codling moth 21")
        desk.goto("/advice")
        rule = desk.locator("#rules fieldset").first
        for name, choice in (("species", "codling_moth"), ("stage", "silking"), ("grade", "4")):
            rule.locator(f"[name={name}]").select_option(choice)
        rule.get_by_label("From moths a night").fill("1")
        rule.get_by_label("Your words").fill("Walk the rows")
        desk.get_by_text("Save the table").click()
        expect(desk.get_by_text("Saved.")).to_be_visible()
        desk.goto(f"/bulletin/print?week={office.now.date()}")
        expect(desk.locator("tr", has_text="Walk the rows")).to_contain_text("North, South")
        expect(desk.locator("tr", has_text="grade 1")).to_contain_text("West")
        expect(desk.get_by_text("South: 1.7")).to_be_visible()
        desk.goto("/accounts")
        desk.get_by_label("What the program is called").fill("map")
        desk.get_by_text("Make a token").click()
        bearer = {"Authorization": f"Bearer {desk.locator('#new-token').inner_text()}"}
        given = {
            name: requests.get(f"{address}api/v1/{name}", headers=bearer, timeout=30).json()[name]
            for name in ("rates", "catches")
        }
        moths = {name: [r for r in given[name] if r["species"] == "codling_moth"] for name in given}
        assert [(row["per_night"], row["grade"]) for row in moths["rates"]] == [
            (pytest.approx(count / 7), grade)
            for count, grade in ((counted - 1, 4), (12, 4), (4, 1))
        ]
        assert {row["trap"]: row["count"] for row in moths["catches"]} == catches()
        desk.goto("/traps/North")
        expect(desk.locator("#accuracy")).to_contain_text(f"codling moth{counted}{counted - 1}")
        desk.goto("/plain-traps/labels?trap=West")
        label = np.frombuffer(desk.locator("figure img").screenshot(), np.uint8)
        read = cv2.QRCodeDetector().detectAndDecode(cv2.imdecode(label, cv2.IMREAD_GRAYSCALE))[0]
    assert read == f"{address}visit?trap=West"
    assert catches() == {"South": 12, "West": 4, "North": counted - 1}
    assert fleet.rows(select(tables.requests)) == []
    office.counter.work(utc_now())
    lessons = Lessons(office.counter.worker.folder)
    assert lessons.tally()["codling_moth"] > 20 and len(lessons.checked()) == 1
    office.client.delete_cookie(f"trapd-office{office.settings.port}")
    office.send("/login", {"name": "sam", "password": "correct horse"})
    office.now += timedelta(7)
    taught = reading_of(office, send_visit(office, 0, photo=jpeg(held(liner(data, "28"))[0])))
    assert taught.model.endswith(f"+{lessons.digest()}")


@pytest.mark.long
def test_without_https_the_form_says_that_it_will_not_open_offline(office, store, browser):
    """Only loopback is trusted without it, so the browser is told that a name is this machine."""
    with office.fleet.writing() as connection:
        password = generate_password_hash("correct horse", "pbkdf2:sha256:1")
        accounts.add_account(connection, "sam", "scout", password)
    settings = Settings(store, port=free_port(), names=("office.test",))
    options = [*QUIET, "--no-proxy-server", "--host-resolver-rules=MAP office.test 127.0.0.1"]
    with (
        serve_dashboard(create_app(office.fleet, settings), settings),
        browser.browser_type.launch(executable_path=shutil.which("chromium"), args=options) as own,
    ):
        page = own.new_page(base_url=f"http://office.test:{settings.port}")
        log_in(page, "sam", "/visit?trap=North")
        expect(page.get_by_text("will not open without signal")).to_be_visible()
        page.get_by_label("Yes, it is empty").click()
        page.set_input_files(
            "[name=photo]",
            {
                "name": "a.jpg",
                "mimeType": "image/jpeg",
                "buffer": jpeg(np.zeros((900, 1200, 3), np.uint8)),
            },
        )
        page.get_by_text("Save the visit").click()
        expect(page.locator("#said")).to_contain_text("Take the photo again")
        page.get_by_label("codling moth").fill("5")
        page.get_by_text("Save the visit").click()
        expect(page.locator("#said")).to_contain_text("North is sent.")
    assert office.fleet.rows(text("SELECT count FROM catches")) == [(5,)]
