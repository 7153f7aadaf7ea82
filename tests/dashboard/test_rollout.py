"""Lessons and models in the office: its commands, its pages, and a real trap that takes them."""

import io
import json
import re
import shutil
import zipfile
from contextlib import closing

import pytest
from playwright.sync_api import expect

from rigs.desk import Desk
from rigs.reviewable import add_reading
from rigs.rollout import County, examples, tiny_bundle, zipped
from rigs.site import REPOSITORY
from rigs.waiting import until
from trapd.office.rollout import sending
from trapd.office.rollout.library import Library
from trapd.office.store.tables import changes, requests
from trapd.records import Correction
from trapd.storage.bundles import model_in_use
from trapd.storage.store import Store
from trapd.tasks.catch.readings import record
from trapd.vision.bundle import SHIPPED
from trapd.vision.teaching.lesson_file import pack, unpack
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.teaching.pictures import length_mm
from trapd.vision.teaching.synthetic_lesson import drawn_examples

LESSON = examples("armyworm", "armyworm", "not_a_moth")


@pytest.fixture
def library(fleet, store):
    return Library(fleet, store)


@pytest.fixture
def bundle(tmp_path):
    return {file.name: file.read_bytes() for file in tiny_bundle(tmp_path, "mine", 1000).iterdir()}


def upload_model(dashboard, files):
    return dashboard.send(
        "/rollout/model", {"files": [(io.BytesIO(d), n) for n, d in files.items()]}
    )


def upload_lesson(dashboard, pictures=LESSON, name="june.zip"):
    return dashboard.send("/rollout/lesson", {"file": (io.BytesIO(pack(pictures)), name)})


def come_online(dashboard, *traps):
    dashboard.hear("status", *({"trap": trap, "state": "asleep"} for trap in traps))


def test_a_bundle_is_the_same_model_as_files_or_zipped_in_a_folder(dashboard, library, bundle):
    inside = {f"../any/{name}": data for name, data in bundle.items()} | {"../any/run.sh": "x"}
    for files in (bundle, {"Mine.ZIP": zipped(inside).read()}):
        assert upload_model(dashboard, files).status_code == 303
    (model,) = library.all()
    assert {file.read_bytes() for file in library.folder.iterdir()} == set(bundle.values())
    assert library.named("model", "mine") == model


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"model.json": None}, "not a bundle"),
        ({"model.json": b"[" * 100_000}, "not JSON"),
        ({"model.json": b" " * 3_000_000}, "over the limit"),
        ({"weights.bin": None}, "weights.bin is missing"),
        ({"weights.bin": b""}, "empty"),
        ({"weights.bin": b"other"}, "does not match"),
    ],
)
def test_a_wrong_bundle_is_refused_and_leaves_no_file(dashboard, library, bundle, change, words):
    files = {name: data for name, data in (bundle | change).items() if data is not None}
    for upload in (files, {"a.zip": zipped(files).read()}):
        answer = upload_model(dashboard, upload)
        assert (answer.status_code, words in answer.text) == (422, True)
    assert (library.all(), list(library.folder.glob("*"))) == ([], [])


def test_a_lesson_is_kept_once_and_its_name_stays_its_own(dashboard, library):
    first = upload_lesson(dashboard)
    assert upload_lesson(dashboard, name="again.zip").location == first.location
    assert "another is named june" in upload_lesson(dashboard, LESSON[:1]).text
    assert upload_lesson(dashboard, LESSON[:1], "x" * 71).status_code == 422
    assert sorted(unpack(io.BytesIO(dashboard.get(f"{first.location}/lesson.zip").data))) == sorted(
        LESSON
    )
    assert len(list(library.folder.iterdir())) == 1


def test_a_lesson_is_made_from_the_moths_that_people_named(dashboard, library, bench, tmp_path):
    form = {"name": "desk", "days": "365"}
    assert "review some first" in dashboard.send("/rollout/reviews", form).text
    desk = Desk(bench, tmp_path, dashboard.fleet)
    desk.catch(3)
    desk.tap(names={desk.finds[0].id: "bollworm", desk.finds[1].id: "not_a_moth"})
    assert dashboard.send("/rollout/reviews", form | {"trap": "other"}).status_code == 422
    saved = dashboard.get(f"{dashboard.send('/rollout/reviews', form).location}/lesson.zip")
    assert [(one.label, length_mm(one.name)) for one in unpack(io.BytesIO(saved.data))] == [
        ("bollworm", 18),
        ("not_a_moth", 18),
    ]


def test_sending_twice_queues_once_and_is_on_record(dashboard, fleet):
    come_online(dashboard, "east-1", "west-2")
    page = upload_lesson(dashboard).location
    for form in ({}, {"trap": ["east-1", "nobody"]}, {"all": "on"}):
        dashboard.send(f"{page}/send", form)
    assert [row.trap for row in fleet.rows(requests.select())] == ["east-1", "west-2"]
    assert [row.what for row in fleet.rows(changes.select())] == [
        "Added a lesson",
        *["Sent a lesson"] * 2,
    ]


@pytest.mark.parametrize(
    "result",
    [{"photos": "<b>"}, {"percent": 10**9}, {"photos": 1, "moths": 1, "old": 3, "new": []}],
)
def test_figures_that_a_trap_has_made_up_do_not_break_the_page(dashboard, fleet, bundle, result):
    come_online(dashboard, "east-1")
    page = upload_model(dashboard, bundle).location
    dashboard.send(f"{page}/send", {"all": "on"})
    with fleet.writing() as connection:
        connection.execute(requests.update().values(result=result))
    shown = dashboard.get(page)
    assert (shown.status_code, "<progress" in shown.text) == (200, False)


@pytest.fixture
def county(bench, tmp_path, fleet):
    made = County(bench, tmp_path, fleet)
    made.review_a_catch()
    made.report()
    return made


def words(dashboard, about):
    path = about if isinstance(about, str) else f"/rollout/{about.sha256}"
    return " ".join(
        re.sub(r"<[^>]*>|\d{4}-\d\d-\d\d \d\d:\d\d", " ", dashboard.get(path).text).split()
    )


def test_a_trap_s_page_names_the_new_model_before_it_has_counted_with_it(county, dashboard):
    model = county.send_model()
    assert f"Model {model.name} corn-resnet@" in words(dashboard, "/traps/bench")
    county.fetch()
    assert f"Model {model.name} {model.name}" in words(dashboard, "/traps/bench")


def test_of_two_models_only_one_is_wanted_and_in_force(county, dashboard):
    first, second = county.send_model(), county.send_model("better")
    county.fetch()
    assert "Office: replaced Reported: not in force" in words(dashboard, first)
    assert "Office: wanted Reported: in force" in words(dashboard, second)
    assert words(dashboard, "/rollout").count("in force 1") == 1
    county.take_back(second)
    county.fetch()
    assert "Office: wanted Reported: in force" in words(dashboard, first)


def test_a_lesson_stays_wanted_and_in_force_when_a_later_request_is_cancelled(county, dashboard):
    lesson = county.send_lesson("armyworm")
    county.fetch()
    for ask in (lambda: county.send_lesson("armyworm"), lambda: county.take_back(lesson)):
        ask()
        assert county.cancel(county.requests()[-1].id)
        assert "Office: wanted Reported: in force" in words(dashboard, lesson)
    assert "Lessons june june" in words(dashboard, "/traps/bench")
    county.change_card()
    county.report()
    assert "Office: wanted Reported: not in force" in words(dashboard, lesson)


def test_sending_to_all_keeps_a_trap_s_trial(county, dashboard):
    model = county.send_model()
    county.fetch()
    come_online(dashboard, "released")
    dashboard.send(f"/rollout/{model.sha256}/send", {"all": "on"})
    assert "Photos: 1, moths: 4" in words(dashboard, model)
    county.fetch()
    page = words(dashboard, model)
    assert "bench Office: wanted Reported: in force Photos: 1, moths: 4" in page
    assert "released Office: pending Reported: not reported" in page


@pytest.mark.long
def test_a_lesson_goes_from_one_trap_s_file_through_an_office_to_a_file_again(site, store, fleet):
    (site.folder / "first.zip").write_bytes(pack(pictures := drawn_examples()[:3]))
    site.configure(camera={"kind": "folder", "directory": "."})
    site.trapctl("teach", "first.zip")
    site.trapctl("teach", "--save", "trap.zip")
    site.trapctl("office", "lesson", "add", "六月", "trap.zip", "--store", store)
    site.trapctl("office", "lesson", "save", "六月", "office.zip", "--store", store)
    with (site.folder / "office.zip").open("rb") as file:
        assert sorted(unpack(file)) == sorted(pictures)
    with zipfile.ZipFile(site.folder / "other.zip", "w") as other:
        other.writestr("a.txt", "")
    assert "not a lesson" in site.trapctl("teach", "other.zip", status=1).stderr


@pytest.mark.long
def test_a_real_trap_takes_a_lesson_and_a_model_refuses_a_worse_one_and_gives_both_back(
    site, broker, store, library, serve, window, tmp_path
):
    def office(*arguments):
        return site.trapctl("office", *arguments, "--store", store).stdout

    def state_of(name):
        (rollout,) = [one for one in library.all() if one.name.startswith(name)]
        with library.fleet.engine.connect() as connection:
            return sending.progress(connection, rollout)[0]

    broker.start("allow_anonymous true\npersistence true\nmax_packet_size 50000")
    site.configure(mqtt={"url": broker.url, "office_key": office("key").strip(), "monthly_mb": 10})
    (tmp_path / "no-photos").mkdir()
    site.configure(camera={"kind": "folder", "directory": str(tmp_path / "no-photos")})
    capture, _ = add_reading(site, new=4, old=0, doubtful=0, missed=0)
    with closing(Store(site.storage, simulated=False)) as stored:
        word = {"box": capture.count.moths[0].box, "species": "armyworm", "stamp": capture.stamp}
        record(stored, site.config, capture, Correction(id="0", capture_id=capture.id, **word))
    twin = shutil.copytree(SHIPPED, tmp_path / "twin")
    manifest = json.loads((twin / "model.json").read_bytes())
    (twin / "model.json").write_text(json.dumps(manifest | {"name": "twin"}))
    (tmp_path / "june.zip").write_bytes(pack(lesson := drawn_examples()[-1:]))
    address = serve().address
    office("model", "send", REPOSITORY / "tests/fixtures/bundle-1", "--trap", "field-7")
    office("model", "send", twin, "--trap", "field-7")
    site.configure(schedule={"every_hours": 0.005}).daemon()  # it then ticks every few seconds
    until(library.fleet.statuses, 400)
    page = window(address, "zh", phone=True)
    page.goto("/rollout")
    page.locator("[name=file]").set_input_files(tmp_path / "june.zip")
    page.get_by_role("button", name="载入样本集").click()
    page.get_by_label("field-7").check()
    page.get_by_role("button", name="发送").click()
    expect(page.get_by_role("status")).to_contain_text("下次唤醒")
    until(lambda: "pending" not in {state_of(name).state for name in ("june", "twin")}, 400)
    worse, same = state_of("untrained"), state_of("twin")
    assert (worse.state, worse.trial.new.missed, worse.trial.old.missed < 4) == ("refused", 4, True)
    assert (same.state, same.trial.new) == ("applied", same.trial.old)
    assert model_in_use(site.config).name.startswith("twin@")
    assert state_of("june").state == "applied"
    assert {lesson[0].name: lesson[0].label} in Lessons(site.storage).all()
    page.goto("/rollout")
    page.get_by_role("link", name="untrained").click()
    expect(page.locator("[data-trap=field-7]")).to_contain_text("漏检 4")
    until(lambda: state_of("june").in_force and state_of("twin").in_force)
    assert re.search(r"twin@.* wanted .*in force", office("model", "list"))
    site.trapctl("model", "back")
    until(lambda: state_of("twin").in_force is False)
    site.trapctl("model", "install", twin)
    until(lambda: state_of("twin").in_force)
    office("model", "back", "twin", "--all")
    office("lesson", "back", "june", "--all")
    until(lambda: {state_of(name).state for name in ("june", "twin")} == {"taken back"}, 400)
    until(lambda: {state_of(name).in_force for name in ("june", "twin")} == {False})
    assert (model_in_use(site.config), len(Lessons(site.storage).all())) == (SHIPPED, 1)
