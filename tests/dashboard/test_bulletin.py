"""The week's bulletin says what the counts say, and never outgrows two pages."""

import html
import os
import random
import re
import shlex
import shutil
import subprocess
from datetime import date, timedelta
from pathlib import Path

import pytest

from rigs.fleet import FIRST, catch
from rigs.waiting import free_port
from trapd.errors import UsageError
from trapd.office.county.forecasts import given_weather
from trapd.office.county.season import latest_week
from trapd.office.dashboard.app import serve_dashboard
from trapd.office.reports.bulletin.printing import MOST_NOTE_LINES, Words, as_html, as_pdf
from trapd.office.reports.bulletin.week import parse_week, week_of
from trapd.office.settings import Settings
from trapd.office.sheets.imports import add_import
from trapd.office.store.database import Fleet

MONDAY, TODAY = date(2025, 7, 7), date(2026, 1, 1)
SUNDAY = MONDAY + timedelta(6)
WARM = given_weather({SUNDAY - timedelta(n): (29, 17) for n in range(200)}, SUNDAY, "warm.csv")
DOCS = Path(__file__).parents[2] / "docs"


def add(fleet, header, rows):
    table = "\n".join([header, *(",".join(map(str, row)) for row in rows)])
    add_import(fleet, "f", table.encode(), "", FIRST)


def county(fleet):
    """Weekly counts up to Sunday. West falls silent, and only North was there last year."""
    counts = {
        ("North<i>", 36.2, 0): [0, 0, 0, 0, 7, 70],
        ("South", 36.0, 0): [0, 0, 0, 0, 0, 0],
        ("West", 36.1, 1): [0, 0, 0, 700, 700],
        ("North<i>", 36.2, 52): [14, 14],
    }
    rows = [
        (trap, north, 117, SUNDAY - timedelta(weeks=ago + back), moths, 0)
        for (trap, north, ago), own in counts.items()
        for back, moths in enumerate(reversed(own))
    ]
    add(fleet, "trap,lat,lon,date,corn_borer,fall_armyworm", rows)


def text_of(page):
    body = re.sub(r"<(style|svg|title).*?</\1>", "", page, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())


def pages_of(pdf):
    done = subprocess.run(["pdftotext", "-layout", "-", "-"], input=pdf, capture_output=True)
    return [" ".join(page.split()) for page in done.stdout.decode().split("\f")[:-1]]


def test_the_week_stands_beside_last_week_and_last_year_and_silence_is_no_zero(fleet):
    county(fleet)
    week = week_of(fleet, MONDAY, TODAY, WARM)
    page = as_html(week, Words(notes="Walk <b>the</b> rows"))
    text = text_of(page)
    assert "Traps with data: 2 of 3. Rising: corn borer." in text  # although the mean fell
    assert "Corn borer 5.0 (2) 33.7 (3) 2.0 (1) ↑ rising Begun at 1 of 2 first on 13 Jul" in text
    assert "Fall armyworm 0 (2) 0 (3) 0 (1) steady No flight alert" in text
    assert "No data does not mean no moths: West." in text
    assert "No date for fall armyworm" in text
    larvae = week.species[0].outlooks[0].larvae
    assert re.search(
        rf"Corn borer, in the north: eggs hatch .*? most around {larvae.date.day} Jul", text
    )
    assert "Walk <b>the</b> rows" in text and "North<i>: 10.0" in text and "<i>" not in page
    assert "there are no temperatures" in as_html(week_of(fleet, MONDAY, TODAY), Words())
    chinese = text_of(as_html(week, Words("zh")))
    assert set(re.findall("[A-Za-z]{3,}", chinese)) == {"North", "West"}
    assert latest_week(fleet, TODAY) == MONDAY


def test_a_zero_without_a_lure_is_left_out_and_a_week_with_no_data_says_so(dashboard):
    lapsed = {"unlured": ["armyworm"], "flags": ["lure_lapsed"]}
    dashboard.hear("catch", catch("a", 2, 8), catch("b", 2, 0, **lapsed))
    text = text_of(dashboard.get("/bulletin/print?week=2026-W23").text)
    assert "Armyworm 4.0 (1) – –" in text and "There is no map" in text
    assert "Traps with data: 0 of 2" in dashboard.get("/bulletin/print?week=2026-W33").text
    assert "No trap has data" in dashboard.get("/bulletin/print?week=2020-W33").text


def test_a_trap_s_own_database_gives_a_bulletin(bench):
    for moths in (2, 4, 4, 4):
        bench.catch(moths)
    store = bench.trap.store
    day = store.last_reading().end.date()
    page = as_html(week_of(store, parse_week(str(day)), day), Words())
    assert "Traps with data: 1 of 1." in page and "These counts are simulated" in page


@pytest.fixture(scope="module")
def fullest():
    """More of everything than there is room for, with long names."""
    fleet, chance = Fleet(), random.Random(1)
    species = [
        "ecb",
        "cew",
        "armyworm",
        "baw",
        *(f"Western variegated {n} cutworm" for n in "abcde"),
    ]
    rows = []
    for n in range(60):
        name = f"{'黄河北岸王家庄示范田' if n % 2 else 'Westmoreland Mountain Meadows'} {n}"
        place, peak = (36 + chance.random(), 117 + chance.random()), n % 7
        for back in [*range(n % 3 == 0, 10), 52]:
            moths = [round(900 * 0.15 ** abs(back % 50 - peak) / (1 + k / 9)) for k in range(9)]
            rows.append((name, *place, SUNDAY - timedelta(weeks=back), *moths))
    add(fleet, ",".join(["trap,lat,lon,date", *species]), rows)
    return week_of(fleet, MONDAY, TODAY, WARM)


@pytest.mark.long
@pytest.mark.parametrize(
    ("language", "words"), [("en", "Walk Many Rows "), ("zh", "下田查卵，勿延误")]
)
def test_the_fullest_bulletin_has_two_pages(fullest, language, words):
    notes = "\n".join([words * 5] * MOST_NOTE_LINES)
    pdf = as_pdf(
        fullest, Words(language, (words * 4)[: 60 if language == "en" else 30], words * 3, notes)
    )
    pages = pages_of(pdf)
    assert len(pages) == 2
    assert " ".join(pages).count(words.strip()) >= 5 * MOST_NOTE_LINES
    with pytest.raises(UsageError, match="Shorten it"):
        Words(notes=f"{notes}\none more")


def test_signs_among_chinese_leave_ink(fleet):
    def ink(notes):
        pdf = as_pdf(week_of(fleet, MONDAY, TODAY), Words("zh", notes=notes))
        picture = subprocess.run(["pdftoppm", "-gray", "-r", "50"], input=pdf, capture_output=True)
        return sum(value < 200 for value in picture.stdout)

    assert ink("气温" + "℃℉ⅤⅩ∼ǎ" * 4) > ink("气温") + 40


def test_chinese_without_its_font_is_refused_rather_than_printed_as_boxes(site, fleet, store):
    fonts = site.folder / "fonts.conf"
    fonts.write_text(
        f"<fontconfig><dir>/usr/share/fonts/truetype/dejavu</dir>"
        f"<cachedir>{site.folder}</cachedir></fontconfig>"
    )
    site.env["FONTCONFIG_FILE"], output = os.fspath(fonts), site.folder / "a.pdf"
    done = site.trapctl("bulletin", "--store", store, "--lang", "zh", "--output", output, status=1)
    assert "fonts-wqy-microhei" in done.stderr and not output.exists()


@pytest.mark.parametrize("text", ["2025-W28", "2025w28", "2025-28", "2025年第28周", "2025/7/13"])
def test_spellings_of_a_week(text):
    assert parse_week(text) == MONDAY


@pytest.mark.parametrize("text", ["2025-W53", "2025-07", "28", "2025-02-30", "0001-W01"])
def test_what_is_no_week_is_refused(text):
    with pytest.raises(UsageError, match="2027-W28"):
        parse_week(text)


def test_the_button_gives_a_pdf_and_keeps_words_that_do_not_fit(dashboard, store, window):
    county(dashboard.fleet)
    settings = Settings(store, port=free_port())
    dashboard.restart(settings)
    with serve_dashboard(dashboard.app, settings):
        page = window(f"http://127.0.0.1:{settings.port}", "zh-CN", phone=True)
        page.goto("/bulletin")
        page.get_by_label("植保意见").fill("查卵\n" * 20)
        page.get_by_role("button", name="下载 PDF").click()
        assert "请缩短" in page.get_by_role("alert").inner_text()
        assert page.get_by_label("植保意见").input_value() == "查卵\n" * 20
        page.get_by_label("植保意见").fill("请于本周查卵。")
        with page.expect_download() as download:
            page.get_by_role("button", name="下载 PDF").click()
        assert download.value.suggested_filename == "bulletin-2025-W28.pdf"
        assert "请于本周查卵。" in pages_of(download.value.path().read_bytes())[0]


def test_a_hand_counted_trap_s_chart_marks_its_flight_and_no_alert_is_raised(dashboard):
    county(dashboard.fleet)
    dashboard.office.do_chores(dashboard.now)
    assert ">flight</text>" in dashboard.get("/traps/West").text
    assert dashboard.fleet.alerts() == []


def test_a_present_flight_is_announced_and_goes_when_its_import_is_taken_back(dashboard):
    county(dashboard.fleet)
    dashboard.now = FIRST.replace(2025, 7, 14)
    dashboard.office.do_chores(dashboard.now)
    assert "flight_begun" in [alert.kind for alert in dashboard.fleet.alerts()]
    dashboard.send("/imports/1/undo")
    assert dashboard.fleet.alerts() == []
    assert "North&lt;" not in dashboard.get("/").text


@pytest.mark.long
def test_the_manual_s_commands_lead_from_real_counts_to_a_forecast_and_a_bulletin(
    site, data, monkeypatch
):
    monkeypatch.chdir(site.folder)
    for file in ("counts/NY.csv", "weather/rochester.csv"):
        shutil.copy(data / file, site.folder)
    manual = (DOCS / "office.md").read_text("utf-8")
    block = re.search(r"### From a sheet of counts.*?```sh\n(.*?)```", manual, re.S)[1]
    commands = [shlex.split(line) for line in block.replace("\\\n", "").splitlines()]
    said = {words[1]: site.trapctl(*words[1:]).stdout for words in commands}
    assert "Added 4690 readings of 73 traps" in said["import"]
    assert re.search("corn borer: .*Eggs hatch from", said["forecast"])
    first, second = pages_of(Path("bulletin.pdf").read_bytes())
    assert "Week 31 of 2011" in first and re.search("Corn borer, .*: eggs hatch", first)
    assert "Where they were caught" in second and "km" in second
