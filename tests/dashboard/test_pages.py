import ast
import re
from dataclasses import replace
from importlib.resources import files
from threading import Thread

import pytest
from babel.messages.extract import extract_from_dir

from rigs.fleet import alert, catch, status
from trapd.errors import UsageError
from trapd.notices import Notice, as_fields
from trapd.office.store.traps import KnownTrap, find_trap
from trapd.ui.language import translations

PAGES = ["/", "/map", "/traps", "/alerts", "/alerts?show=all", "/visits", "/sites"]
PAGES += ["/changes", "/accounts"]


def stored_trap(dashboard, trap="a"):
    with dashboard.fleet.engine.connect() as connection:
        return find_trap(connection, trap)


def dots(page):
    return dict(re.findall('"><title>(.*?) · (.*?)</title>', page.text))


def lines(page, colour):
    """The points of the wide chart's lines of one colour, the first panel's first."""
    wide = page.text.partition('class="wide"')[2]
    paths = re.findall(f'<path d="M([^"]*)h.1"[^>]*stroke="{colour}"', wide)
    return [[tuple(map(float, point.split())) for point in path.split("L")] for path in paths]


def cells(page, trap):
    row = re.search(
        rf'<th scope="row"><a href="/traps/{trap}">.*?</th>(.*?)</tr>', page.text, re.S
    )[1]
    return [
        " ".join(re.sub("<.*?>", "", cell).split())
        for cell in re.findall("<td.*?>(.*?)</td>", row, re.S)
    ]


def test_every_page_opens_before_any_reading_and_with_any_address(dashboard):
    assert {dashboard.get(path).status_code for path in PAGES} == {200}
    dashboard.hear("status", status("a"))
    odd = "page=99999999999999999999&species=%00&year=1&find=%00&trap=%00&place=x&week=0001-01-01"
    odd += "&view=0,nan,1e999&compare=1"
    for path in [*PAGES, "/traps/a"]:
        assert dashboard.get(path).status_code == 200
        assert dashboard.get(f"{path.partition('?')[0]}?{odd}").status_code == 200
    assert {dashboard.get(path).status_code for path in ("/traps/b", "/map?week=x")} == {404}


def test_no_data_never_looks_like_zero(dashboard):
    dashboard.hear("catch", catch("zero", 10, 0), catch("gap", 10, counts=None), catch("silent", 1))
    dashboard.hear("catch", catch("one-species", 10, counts={"bollworm": 3}))
    dashboard.hear("status", *(status(t, latitude=0, longitude=0) for t in ("zero", "gap")))
    page = dashboard.get("/")
    assert cells(page, "zero") == ["0"] * 5
    assert cells(page, "gap") == cells(page, "silent") == ["no data"]
    assert cells(page, "one-species") == ["no data", "1.5", "no data", "no data", "no data"]
    page = dashboard.get("/map?species=armyworm&week=2026-06-21")
    assert dots(page) == {"zero": "0", "gap": "–"}


def test_only_a_sure_zero_is_a_plain_zero(dashboard):
    unnamed = {"flags": ["uncertain", "unnamed"], "bounds": {"armyworm": [0, 7]}}
    dashboard.hear("catch", catch("unnamed", 10, 0, **unnamed))
    dashboard.hear("catch", catch("lapsed", 10, 0, unlured=["armyworm"]))
    for page in map(dashboard.get, ("/", "/map?species=armyworm")):
        assert cells(page, "unnamed")[0].startswith("0–3.5")
        assert cells(page, "lapsed")[0] == "no data no lure"
        assert "15 Jun – 21 Jun" in page.text or "16 Jun – 22 Jun" in page.text


def test_the_map_keeps_its_species_in_a_week_with_no_data_and_lists_every_trap(dashboard):
    dashboard.hear("catch", *(catch(f"t{n}", 10, 40 - n) for n in range(27)))
    assert cells(dashboard.get("/map?page=2"), "t26") == ["7.0 Nights: 2"]
    assert "<h1>fall armyworm</h1>" in dashboard.get("/map?species=fall_armyworm").text


def test_acknowledging_keeps_the_page_s_filter(dashboard):
    dashboard.hear("alert", alert("a", "surge", 20))
    came_from = {"Referer": "http://localhost/alerts?show=all&page=2"}
    done = dashboard.send("/alerts/acknowledge", {"alert": "a/surge-20"}, headers=came_from)
    assert done.location == "/alerts?show=all&page=2"


def test_a_refused_form_keeps_what_was_typed(dashboard):
    dashboard.hear("status", status("a"))
    page = dashboard.send("/traps/a", {"name": "East field", "latitude": "113", "longitude": "34"})
    assert 'value="East field"' in page.text and 'value="113"' in page.text
    assert "Give a latitude from" in page.text


def test_two_traps_never_show_one_name(dashboard):
    dashboard.hear("status", status("a", name="Avon"), status("b", name="Avon"), status("c"))
    assert "Avon (a)" in dashboard.get("/").text and "Avon (b)" in dashboard.get("/").text
    assert 'value="Avon"' in dashboard.get("/traps/a").text
    assert dashboard.send("/traps/c", {"name": "avon"}).status_code == 422
    assert stored_trap(dashboard, "c").name is None


def test_the_office_s_own_work_waits_for_a_page(dashboard):
    done = []
    work = Thread(target=lambda: done.append(dashboard.fleet.traps()))

    @dashboard.app.get("/slow")
    def slow():
        work.start()
        work.join(0.1)
        return {"done": len(done)}

    assert dashboard.get("/slow").json == {"done": 0}
    work.join()
    assert done == [set()]


def test_this_morning_is_the_traps_morning_whatever_the_office_s_zone(dashboard):
    dashboard.now = dashboard.now.replace(day=20, hour=23, minute=30)
    dashboard.hear(
        "catch", catch("a", 10, to="2026-06-21T07:00:00+08:00", timezone="Asia/Shanghai")
    )
    assert "Sunday 21 June 2026" in dashboard.get("/").text


def test_a_season_lies_beside_last_year_s_and_the_nearest_traps(dashboard):
    places = {"a": 34, "near": 34.01, "next": 34.1, "far": 36}
    dashboard.hear(
        "status", *(status(t, latitude=north, longitude=113) for t, north in places.items())
    )
    dashboard.hear("catch", *(catch(trap, 10, 8) for trap in places))
    dashboard.hear("catch", catch("a", 1, 3, to="2025-06-21T07:00:00+00:00") | {"from": None})
    page = dashboard.get("/traps/a")
    ((x, before),), ((near_x, near),) = lines(page, "#555555")[0], lines(page, "#7b3294")[0]
    floor = lines(page, "#7b3294")[1][0][1] - 124  # of the next panel, which has zeros
    assert x == near_x and (floor - before) / (floor - near) == pytest.approx(1.5 / 4, abs=0.01)
    assert "06-21: 4 a night" in page.text
    assert re.findall(">(near|next|far)</text>", page.text) == ["near", "next"] * 2
    assert 'href="/readings/a/a-10"' in page.text


def test_any_earlier_year_can_be_compared_and_one_old_count_is_drawn(dashboard):
    dashboard.hear("catch", catch("a", 1, 3, to="2022-06-21T07:00:00+00:00") | {"from": None})
    assert "06-21: 1.5 a night" in dashboard.get("/traps/a").text
    dashboard.hear("catch", catch("a", 10))
    page = dashboard.get("/traps/a")
    assert "compare=2022" in page.text and not lines(page, "#555555")
    assert lines(dashboard.get("/traps/a?compare=2022"), "#555555")


def test_the_later_word_on_a_name_stands_whether_the_trap_s_or_the_office_s(dashboard):
    dashboard.hear("status", status("a", name="Old", latitude=1, longitude=2))
    dashboard.send(
        "/traps/a", {"name": " 河边 ", "latitude": "34°30′S", "longitude": "１１３,２５"}
    )
    dashboard.hear("status", status("a", state="online", name="Old", latitude=1, longitude=2))
    dashboard.hear("status", status("a", state="offline"))
    assert stored_trap(dashboard) == KnownTrap("a", "河边", -34.5, 113.25)
    dashboard.hear("status", status("a", name="New", latitude=1, longitude=2))
    assert stored_trap(dashboard) == KnownTrap("a", "New", -34.5, 113.25)


@pytest.mark.parametrize(
    "form",
    [
        {"latitude": "113", "longitude": "34"},
        {"latitude": "34"},
        {"name": "x" * 81},
        {"name": "\0"},
    ],
)
def test_a_wrong_name_or_place_is_refused(dashboard, form):
    dashboard.hear("status", status("a", name="Old"))
    assert dashboard.send("/traps/a", form).status_code == 422
    assert stored_trap(dashboard) == KnownTrap("a", "Old")


def test_a_trap_s_text_stays_text(dashboard):
    text = "'\"><img src=x>%(n)s"
    fault = {"kind": text, "text": text, "code": "battery_low", "arguments": {"volts": 10**400}}
    dashboard.hear(
        "status", status("a", name=text, model=text, health=[fault], latitude=1, longitude=1)
    )
    dashboard.hear("catch", catch("a", 10, counts={text: 4}, flags=[text]))
    dashboard.hear("alert", alert("a", "surge", 20, text=text, species=text))
    for path in [*PAGES[:-2], "/traps/a"]:
        page = dashboard.get(path).text
        assert "&lt;img" in page and "<img" not in page, path


@pytest.mark.parametrize(
    "tiles", ["http://a/1.png", "ftp://a/{z}/{x}/{y}", "http://a; x/{z}/{x}/{y}"]
)
def test_a_wrong_tile_address_is_refused(dashboard, tiles):
    with pytest.raises(UsageError, match="--tiles"):
        replace(dashboard.settings, tiles=tiles)


def test_every_text_and_recorded_change_has_its_chinese():
    kinds, options = [("**.py", "python"), ("**.html", "jinja2")], {"**": {"silent": "false"}}
    texts = {found[2] for found in extract_from_dir(files("trapd.office"), kinds, options)}
    place_of_phrase = {"changed": 1, "_changing": 1, "record_change": 2}
    for path in (*files("trapd.office").rglob("*.py"), *files("trapd.cli").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            place = isinstance(node, ast.Call) and place_of_phrase.get(getattr(node.func, "id", ""))
            if place and len(node.args) > place and isinstance(node.args[place], ast.Constant):
                texts.add(node.args[place].value)
    assert {"This morning", "Retired a trap", "Added an account"} < texts
    chinese = {english: translations("zh").gettext(english) for english in texts}
    assert [english for english in texts if chinese[english] == english] == []
    for english in texts:
        assert {*re.findall(r"%\(\w+\)s", english)} == {*re.findall(r"%\(\w+\)s", chinese[english])}


def test_someone_who_reads_only_chinese_meets_no_english(dashboard):
    begun = as_fields(Notice("flight_begun", species="armyworm", per_night=5.0, trough=0.0), "en")
    battery = {"kind": "battery", **as_fields(Notice("battery_low", volts=11.5), "en")}
    dashboard.hear("catch", catch("东", 10, flags=["uncertain"]), catch("西", 1))
    dashboard.hear("status", status("东", health=[battery]))
    dashboard.hear("alert", alert("东", "flight_begun", 20, **begun))
    dashboard.hear("alert", alert("西", "surge", 2, figures={"per_night": 12.0}))
    dashboard.get("/?lang=zh")
    for path in [*PAGES, "/traps/东", "/traps/西"]:
        text = re.sub(r"<[^>]*>", " ", dashboard.get(path).text)
        assert set(re.findall("[A-Za-z]{3,}", text)) == {"English", "trapd"}, path


def test_a_trap_and_its_species_show_their_trend_on_any_page_of_a_long_list(dashboard):
    catches = [catch(f"t{n}", k, m) for n in range(27) for k, m in ((6, 2), (10, 40 - n))]
    dashboard.hear("catch", *catches)
    page = dashboard.get("/?page=2")
    assert re.findall(r'<th scope="row"><a href="/traps/(\w+)"', page.text) == ["t25", "t26"]
    assert page.text.count('class="trend rising"') == 1 + 2
