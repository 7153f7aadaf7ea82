import csv
import io
import json
import sqlite3
from contextlib import closing
from datetime import datetime

import openpyxl
import pytest
from PIL import Image

from trapd.storage import export, workbook

DOCUMENTED = """trap reading_id revision sequence date from to species count nights per_night lower
upper provisional flags model simulated"""


@pytest.fixture
def season(bench, site):
    bench.restart(trap={"id": "玉米地", "timezone": "Asia/Shanghai"})
    bench.catch(1)
    bench.catch(6)
    bench.suffer("model damaged")
    bench.catch(9)
    return site.configure(storage={"directory": str(bench.trap.store.directory)})


def armyworm(rows):
    return [row for row in rows if row["species"] == "armyworm"]


def test_csv_opens_in_excel_and_no_data_is_empty(season):
    season.trapctl("export", "--output", "out.csv")
    raw = (season.folder / "out.csv").read_bytes()
    assert raw.startswith(b"\xef\xbb\xbftrap,reading_id,")
    assert raw.count(b"\r\n") == 16
    rows = armyworm(csv.DictReader(io.StringIO(raw.decode("utf-8-sig"))))
    assert [(r["count"], r["nights"], r["per_night"]) for r in rows] == [
        ("1", "", ""), ("6", "2", "3.0"), ("", "2", "")
    ]  # fmt: skip
    assert (rows[1]["trap"], rows[1]["to"]) == ("玉米地", "2026-06-22T07:00:00+08:00")


@pytest.mark.parametrize("day", ["2026-06-22", "2026/6/22", "20260622", "2026年6月22日"])
def test_since_and_until_are_local_days_and_inclusive(season, day):
    rows = json.loads(
        season.trapctl("export", "--format", "JSON", "--since", day, "--until", day).stdout
    )
    assert [row["count"] for row in armyworm(rows)] == [6]


def test_an_ambiguous_date_is_refused(site):
    assert "year first" in site.trapctl("export", "--since", "01/02/2026", status=2).stderr


def test_the_sqlite_copy_is_whole_and_cannot_overwrite_the_store(season, bench):
    season.trapctl("export", "--format", "sqlite", "--output", "copy.db")
    with closing(sqlite3.connect(season.folder / "copy.db")) as copy:
        query = "SELECT count FROM catches WHERE species = 'armyworm'"
        assert copy.execute(query).fetchall() == [(1,), (6,), (None,)]
        assert copy.execute("SELECT count(*) FROM captures").fetchone() == (6,)
        columns = [row[1] for row in copy.execute("PRAGMA table_info(catches)")]
        assert columns[:17] == DOCUMENTED.split()
    season.trapctl("export", "--output", bench.trap.store.path, status=2)
    (season.folder / "copy.db").replace(bench.trap.store.path)
    bench.restart()
    bench.wait(48)
    bench.tick()
    with closing(sqlite3.connect(bench.trap.store.path)) as restored:
        assert len(restored.execute(query).fetchall()) == 4


@pytest.mark.long
def test_weeks_and_the_chart_show_gaps_as_gaps(season):
    weeks = season.trapctl("export", "--by", "week", "--format", "json", "--until", "2026-06-28")
    rows = armyworm(json.loads(weeks.stdout))
    assert [(row["total"], row["nights_covered"]) for row in rows] == [(4, 1), (3, 1)]
    assert "uncounted" in season.trapctl("history", "--chart", "season.png").stdout
    picture = Image.open(season.folder / "season.png").convert("RGB")
    colours = {colour for _, colour in picture.getcolors(10**6)}
    assert {(0xD5, 0x5E, 0), (0xE9, 0xE6, 0xDF)} <= colours


def test_a_trap_that_never_ran_exports_nothing_and_creates_nothing(site):
    assert json.loads(site.trapctl("export", "--format", "json").stdout) == []
    assert site.json("status")["last_reading"] is None
    assert not site.storage.exists()


def test_text_is_no_formula():
    file = io.StringIO()
    export.write_csv([{"model": "=cmd|'/c calc'!A0"}], ["model"], file)
    assert file.getvalue().splitlines()[1].startswith("'=")


def test_paging_loses_no_reading(bench, monkeypatch):
    monkeypatch.setattr("trapd.storage.history._PAGE", 2)
    assert [bench.catch(n) for n in range(5)] == list(bench.trap.store.readings())


def test_an_overdue_trap_has_empty_weeks_even_where_it_has_no_reading(season):
    days = ("--since", "2026-07-08", "--until", "2026-07-20")
    rows = json.loads(season.trapctl("export", "--by", "week", "--format", "json", *days).stdout)
    assert [(r["monday"], r["total"], r["upper"], r["nights_covered"]) for r in armyworm(rows)] == [
        (monday, None, None, 0) for monday in ("2026-07-06", "2026-07-13", "2026-07-20")
    ]


def test_a_terminal_without_chinese_shows_the_history_and_an_export_stays_whole(season):
    season.configure(trap={"id": "玉米地"}).env["PYTHONIOENCODING"] = "ascii"
    assert "???" in season.trapctl("status").stdout
    assert "2026-06" in season.trapctl("history").stdout
    assert "玉米地" in season.trapctl("export").stdout


def test_an_xlsx_file_is_a_workbook(season):
    season.trapctl("export", "--by", "week", "--output", "weekly.XLSX")
    header, *rows = openpyxl.load_workbook(season.folder / "weekly.XLSX").active.values
    assert header[-3:] == ("lower", "upper", "per_night")
    assert rows[0][:7] == ("玉米地", "2026-W25", datetime(2026, 6, 15), "armyworm", 4, 1, 3)
    assert rows[-1][4] is None


def test_a_workbook_keeps_text_as_text_and_goes_on_in_a_new_sheet(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "_SHEET_ROWS", 2)
    workbook.write_xlsx([{"model": "=1+1\x00"}] * 3, ["model"], tmp_path / "a.xlsx")
    sheets = openpyxl.load_workbook(tmp_path / "a.xlsx").worksheets
    assert [sheet.max_row for sheet in sheets] == [3, 2]
    assert (sheets[1]["A2"].value, sheets[1]["A2"].data_type) == ("=1+1?", "s")


@pytest.mark.parametrize(
    "text", ["<r><t>a</t></r>", "<r>&</r>", "{=A1}", "https://a.example", " 7 "]
)
def test_a_workbook_takes_no_text_for_markup(text):
    cell = openpyxl.load_workbook(io.BytesIO(workbook.workbook_of("a", ["b"], [[text]]))).active[
        "A2"
    ]
    assert (cell.value, cell.data_type, cell.hyperlink) == (text, "s", None)


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["export", "--trap", "field-8", "--output", "a.csv"], "did you mean field-7"),
        (["history", "--trap", "field-8"], "no trap field-8"),
        (["export", "--output", "a.xls"], "cannot be written"),
        (["export", "--format", "csv", "--output", "a.xlsx"], "does not fit"),
        (["export", "--since", "2026-07-01", "--until", "2026-06-01"], "is after"),
    ],
)
def test_an_export_that_would_mislead_is_refused_and_writes_nothing(site, arguments, says):
    assert says in site.trapctl(*arguments, status=2).stderr
    assert not list(site.folder.glob("a.*"))
