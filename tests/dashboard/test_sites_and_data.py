"""Sites and areas, a season's summary, and the data that leaves as Excel or through the API."""

import io
from datetime import date, datetime, timedelta

import jsonschema
import openpyxl
import pytest
from sqlalchemy import text

from rigs.fleet import alert, catch, status
from trapd.office.dashboard import excel
from trapd.office.reports.notifications.recipients import read_recipients, recipients_file
from trapd.office.reports.tables import TABLES
from trapd.office.sheets.imports import add_import
from trapd.office.store.traps import all_traps
from trapd.records import utc_now

NATIONAL_FORM = """调查日期,乡镇,监测点,虫种,诱捕器1,诱捕器2,诱捕器3,合计,平均
2026-05-24,东乡,河口,棉铃虫,0,0,0,0,0
2026-05-31,东乡,河口,棉铃虫,7,14,9,30,10
2026-06-07,东乡,河口,棉铃虫,10,20,30,60,20
2026-06-14,东乡,河口,棉铃虫,40,50,60,150,50
2026-06-21,东乡,河口,棉铃虫,14,,28,42,21
2025-05-31,东乡,河口,棉铃虫,3,6,9,18,6
2025-06-07,东乡,河口,棉铃虫,1,2,3,6,2
2025-06-28,东乡,河口,棉铃虫,90,90,90,270,90
"""


def imported(dashboard, sheet):
    return add_import(dashboard.fleet, "f", sheet.encode(), "", dashboard.now)


def known(dashboard):
    with dashboard.fleet.engine.connect() as connection:
        return all_traps(connection)


def rows_of(dashboard, name, **query):
    return dashboard.get(f"/api/v1/{name}", query_string=query).json[name]


@pytest.fixture
def county(dashboard):
    imported(dashboard, NATIONAL_FORM)
    dashboard.hear("catch", *(catch("cam", n, 3 * n) for n in range(1, 11)))
    dashboard.hear("alert", alert("cam", "flight_begun", 20))
    dashboard.hear("status", status("cam"))
    form = {"name": "=Mill()", "latitude": 36, "longitude": 117, "area": "West"}
    dashboard.send("/traps/cam", form)
    dashboard.office.do_chores(dashboard.now)
    return dashboard


@pytest.mark.parametrize(
    "sheet",
    [
        "date,site,species,Trap 1,Trap 2,total\n2026-06-01,Mill,armyworm,2,4,6",
        "date,site,armyworm (trap A),armyworm (trap B),armyworm total\n2026-06-01,Mill,2,4,6",
        "date,site,虫种,1号诱捕器,2号诱捕器,平均\n2026-06-01,Mill,黏虫,2,4,3",
        "date,site,黏虫诱捕器一雌,黏虫诱捕器一雄,黏虫诱捕器二雌,黏虫诱捕器二雄\n2026-06-01,Mill,1,1,3,1",
        "date,site,trap,armyworm\n2026-06-01,Mill,1,2\n2026-06-01,MILL,2,4",
    ],
)
def test_a_site_s_traps_stay_apart_and_its_figure_is_their_mean(dashboard, sheet):
    imported(dashboard, sheet)
    assert sorted(row["count"] for row in rows_of(dashboard, "catches")) == [2, 4]
    (season,) = rows_of(dashboard, "seasons")
    assert (season["site"], season["traps"], season["total"]) == ("Mill", 2, 3)


def test_a_season_s_summary_is_what_the_sheet_gives_by_hand(county):
    """The weekly means are 0, 10, 20, 50 and 21, and last year's 6 and 2 to the same day."""
    (season,) = rows_of(county, "seasons", area="东乡", day="2026-06-21")
    days = [season[key][5:] for key in ("first_catch", "peak", "day_16", "day_50", "day_84")]
    assert days == ["05-31", "06-14", "06-07", "06-14", "06-21"]
    assert (season["total"], season["nights"], season["last_year_total"]) == (101, 35, 8)
    page = county.get("/sites?day=2026-06-21&area=东乡").text
    assert '"total">101<' in page and "<b>3.0</b>" in page
    for option in ("", "&every_site=on"):
        assert "<b>101</b>" in county.get(f"/bulletin/print?week=2026-06-21{option}").text
    (camera, *_) = rows_of(county, "seasons", trap="cam")
    assert (camera["total"], camera["last_year_total"]) == (165, None)


def test_a_season_with_a_crowded_tray_has_no_upper_bound(dashboard):
    dashboard.hear("catch", catch("cam", 1, 3), catch("cam", 2, 400, flags=["crowded"]))
    season, *_ = rows_of(dashboard, "seasons")
    assert (season["total"], season["lower"], season["upper"]) == (403, 403, None)
    assert '"total">≥403<' in dashboard.get("/sites").text


def test_an_area_filters_the_pages_until_another_is_chosen(county):
    paths = ["/", "/map?species=armyworm", "/traps", "/alerts", "/sites"]
    county.get("/?area=东乡")
    assert not any("/traps/cam" in county.get(path).text for path in paths)
    county.get("/visits?area=West")
    pages = [county.get(path).text for path in paths]
    assert all("/traps/cam" in page and "河口" not in page for page in pages)
    assert "河口" not in county.get("/bulletin/print?area=West").text
    assert "河口" in county.get("/?area=").text


def test_an_area_is_the_whole_site_s_and_a_trap_that_joins_takes_it(county):
    one = next(trap for trap in known(county).values() if trap.area == "东乡")
    county.send("/traps/cam", {"name": "cam", "site": one.site, "area": "West"})
    assert {trap.area for trap in known(county).values()} == {"东乡"}
    county.send("/traps/cam", {"name": "cam", "site": one.site, "area": "South"})
    assert {trap[-2:] for trap in known(county).values()} == {(one.site, "South")}


def test_a_recipient_of_an_area_hears_of_its_traps_alone(county, store, site):
    form = {"name": "li", "url": "json://127.0.0.1/", "language": "en", "topic": "pests"}
    assert county.send("/messages", form | {"area": "East"}).status_code == 422
    county.send("/messages", form | {"area": "west"})
    recipient = read_recipients(recipients_file(store))["li"]
    assert [key for key, trap in known(county).items() if recipient.wants("pests", trap)] == ["cam"]
    assert "West" in site.trapctl("office", "notify", "list", "--store", store).stdout


def test_the_api_s_catches_are_those_of_the_view(county):
    viewed = county.fleet.rows(text("SELECT * FROM catches WHERE trap = 'cam'"))
    given = rows_of(county, "catches", trap="cam")
    assert list(given[0]) == list(viewed[0]._fields)
    figures = "reading_id", "species", "count", "per_night", "date"
    assert sorted(tuple(row[key] for key in figures) for row in given) == sorted(
        tuple(getattr(row, key) for key in figures) for row in viewed
    )
    days = {
        row["date"] for row in rows_of(county, "catches", since="2026-06-21", until="2026-06-21")
    }
    assert days == {"2026-06-21"}


@pytest.mark.parametrize("name", TABLES)
def test_pages_give_each_row_once_as_the_openapi_file_describes_it(county, name):
    answers = county.get("/api/v1/openapi.json").json["paths"][f"/{name}"]["get"]["responses"]
    schema = answers["200"]["content"]["application/json"]["schema"]
    whole, paged, path = rows_of(county, name), [], f"/api/v1/{name}?limit=3"
    while path:
        page = county.get(path).json
        jsonschema.validate(page, schema)
        paged, path = paged + page[name], page["next"]
    assert paged == whole != []
    assert set(whole[0]) == set(schema["properties"][name]["items"]["properties"])


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("catches?trap=nowhere", 404),
        ("catches?area=nowhere", 404),
        ("catches?traps=cam", 400),
        ("catches?limit=10001", 400),
        ("catches?since=0001-01-01", 400),
        ("rates?day=9999-12-31", 400),
        ("catches?page=x", 400),
        ("accounts", 404),
    ],
)
def test_a_wrong_question_gets_its_cause(county, path, code):
    answer = county.get(f"/api/v1/{path}")
    assert (answer.status_code, list(answer.json)) == (code, ["problem"])


@pytest.mark.long
def test_a_token_is_needed_with_a_login_and_stays_revoked_after_a_restore(
    county, site, store, tmp_path
):
    def office(*arguments):
        return site.trapctl("office", *arguments, "--store", store).stdout.strip()

    def asked(path, token):
        return county.get(path, headers={"Authorization": f"Bearer {token}"}).status_code

    token = office("token", "add", "map")
    password = {"password": "correct horse", "again": "correct horse"}
    county.send("/accounts", {"name": "ann", "role": "writer"} | password)
    assert county.get("/api/v1/traps").status_code == asked("/api/v1/traps", "guess") == 401
    assert (asked("/api/v1/traps", token), asked("/excel/traps", token)) == (200, 303)
    office("backup", tmp_path / "backup")
    assert token.encode() not in (tmp_path / "backup").read_bytes()
    county.now = utc_now()
    county.send("/login", {"name": "ann"} | password)
    assert "new-token" in county.send("/accounts/tokens", {"name": "other"}).text
    county.send("/accounts/tokens/revoke", {"name": "map"})
    assert asked("/api/v1/traps", token) == 401
    county.fleet.engine.dispose()
    assert "Revoked a token" in office("restore", tmp_path / "backup")
    assert asked("/api/v1/traps", token) == 401


@pytest.mark.parametrize("name", TABLES)
def test_excel_has_the_api_s_rows_with_names_places_and_areas(county, name):
    sheet = openpyxl.load_workbook(io.BytesIO(county.get(f"/excel/{name}?area=West").data)).active
    header, *rows = sheet.values
    assert len(rows) == len(rows_of(county, name, area="West"))
    first = dict(zip(header, rows[0], strict=True))
    assert (first["Site"], first["Area"], first.get("Latitude", 36)) == ("=Mill()", "West", 36)
    assert "f" not in {cell.data_type for row in sheet for cell in row}
    chinese = openpyxl.load_workbook(io.BytesIO(county.get(f"/excel/{name}?lang=zh").data)).active
    assert not any(heading.isascii() and "%" not in heading for heading in next(chinese.values))


def test_excel_keeps_no_data_empty_and_refuses_too_many_rows(county, monkeypatch):
    county.hear("catch", catch("cam", 11, counts=None, flags=["gap"]))
    book = openpyxl.load_workbook(io.BytesIO(county.get("/excel/catches?trap=cam").data))
    header, *rows = book.active.values
    last = dict(zip(header, rows[-1], strict=True))
    assert last["Moths"] is None and isinstance(last["Day"], datetime)
    assert last["Day"].date() - date(2026, 6, 21) <= timedelta(3)
    monkeypatch.setattr(excel, "MOST_ROWS", 5)
    assert "more than 5 rows" in county.get("/excel/catches").text
