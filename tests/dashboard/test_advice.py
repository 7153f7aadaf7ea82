"""The table of advice, from its page to the map, the bulletin and the messages."""

import re

import pytest

from rigs.fleet import catch, status
from rigs.scouts import FORM, rules_form, send_visit
from trapd.analysis.season.rates import NO_DATA, Rate
from trapd.office.county.advice import AdviceRule, AdviceTable
from trapd.office.county.open_alerts import pest_alerts
from trapd.office.reports.maps import grade_colour
from trapd.office.reports.notifications.wording import line_of, wording_of
from trapd.office.store.traps import KnownTrap

MOTH = "codling_moth"
RULES = [(MOTH, "silking", "1", 2, "Look <twice>"), (MOTH, "silking", "10", 5, "=Act today")]


@pytest.fixture
def office(dashboard):
    dashboard.send("/plain-traps", FORM | {"name": "North", "latitude": 36, "longitude": 117})
    assert dashboard.send("/advice", rules_form(dashboard, RULES)).status_code == 303
    return dashboard


def grades(office, **query):
    rows = office.get("/api/v1/rates", query_string=query).json["rates"]
    return {row["trap"]: row["grade"] for row in rows if row["grade"]}


def alerts(office):
    office.office.do_chores(office.now)
    found = [one.alert for one in pest_alerts(office.fleet) if one.alert.kind == "grade"]
    return sorted((alert.figures["grade"], alert.state) for alert in found)


@pytest.mark.parametrize(
    ("stage", "rate", "expected"),
    [
        ("silking", Rate(0.19, 0.19, 0.19, 7), "1"),
        ("silking", Rate(0.2, 0.2, 0.2, 7), "2"),
        ("silking", Rate(13, 13, 13, 7), "5"),
        ("silking", Rate(0, 0, 14, 7), "1–5"),
        ("silking", Rate(1, 1, None, 7), "2–5"),
        ("whorl", Rate(13, 13, 13, 7), "3"),
        (None, Rate(13, 13, 13, 7), "3"),
        ("silking", NO_DATA, None),
    ],
)
def test_the_grade_is_that_of_the_last_rule_that_the_rate_reaches(stage, rate, expected):
    rules = [("silking", 0.2, 2), ("silking", 13, 5), ("", 10, 3)]
    table = AdviceTable(AdviceRule(MOTH, *rule, "") for rule in rules)
    advice = table.advice(MOTH, stage, rate)
    assert (advice and advice.text) == expected
    assert table.advice("armyworm", stage, rate) is None


def test_a_grade_shows_alike_on_the_pages_the_map_and_the_bulletin(office):
    send_visit(office, 7, 20)
    send_visit(office, 0, 84, stage="silking")
    assert grades(office) == {"North": 5}
    week = f"week={office.now.date()}"
    for path in ("/", f"/map?{week}", "/traps/North", f"/bulletin/print?{week}"):
        page = office.get(path).text
        assert "grade 5" in page and "=Act today" in page, path
        if "week" in path:
            assert re.findall(r'<circle cx=[^>]* fill="(.*?)"/>', page.split("data-view")[1])[
                0
            ] == (grade_colour(5))


def test_a_stage_that_is_unknown_or_old_gives_no_grade_until_the_office_sets_it(office):
    send_visit(office, 28, 20, stage="silking")
    for days_ago in (21, 14, 7, 0):
        send_visit(office, days_ago, 21)
    assert grades(office) == {}
    assert "No grade" in office.get(f"/bulletin/print?week={office.now.date()}").text
    office.send("/advice/stage", {"stage": "silking"})
    assert (grades(office), alerts(office)) == ({"North": 2}, [(2, "raised")])
    assert "silking" in office.get("/changes").text


def test_a_camera_is_graded_by_the_stage_that_a_scout_saw_at_its_site(office):
    office.hear("catch", catch("cam", 10, counts={MOTH: 40}))
    office.hear("status", status("cam"))
    send_visit(office, 1, stage="silking")
    assert grades(office) == {}
    for trap in ("cam", "North"):
        office.send(f"/traps/{trap}", {"name": trap, "site": "Mill"})
    assert (grades(office), alerts(office)) == ({"cam": 5}, [(5, "raised")])


def test_a_rise_alerts_once_and_a_mended_count_withdraws_it(office):
    send_visit(office, 14, 20, stage="silking")
    send_visit(office, 7, 21)
    assert alerts(office) == [(2, "raised")]
    typo = send_visit(office, 0, 120, sure=True)
    assert alerts(office) == alerts(office) == [(2, "raised"), (5, "raised")]
    worst = next(a for a, _ in pest_alerts(office.fleet) if a.figures.get("grade") == 5)
    line = line_of(KnownTrap("North"), "day", wording_of(office.fleet, worst), False, "en")
    assert line == "North, day: 🔴 Grade 5 of 5 for codling moth: 17.1 moths a night. =Act today"
    office.send(f"/mend/North/{typo.reading}", {"revision": 1, f"count-{MOTH}": 12})
    assert alerts(office) == [(2, "raised"), (5, "withdrawn")]
    office.send("/advice", rules_form(office, []))
    assert alerts(office) == [(2, "withdrawn"), (5, "withdrawn")]


@pytest.mark.parametrize(
    "row",
    [
        (MOTH, "silking", "many", 3, "typed"),
        (MOTH, "silking", "nan", 3, "typed"),
        (MOTH, "silking", "1,0", 3, "typed"),
        (MOTH, "silking", "20", 3, "typed"),
        (MOTH, "ripe", "5", 3, "typed"),
        (MOTH, "silking", "5", 6, "typed"),
        ("", "silking", "5", 3, "typed"),
    ],
)
def test_a_wrong_row_is_named_and_what_was_typed_comes_back(office, row):
    answer = office.send("/advice", rules_form(office, [*RULES, row]))
    assert answer.status_code == 422
    assert "Row 3" in answer.text and 'value="typed"' in answer.text
    assert "Look &lt;twice&gt;" in answer.text
    assert len(AdviceTable.of_store(office.fleet).rules) == 2


def test_an_old_page_does_not_undo_another_s_change(office):
    old = rules_form(office, RULES)
    office.send("/advice", rules_form(office, RULES[:1]))
    assert office.send("/advice", old).status_code == 422
    assert len(AdviceTable.of_store(office.fleet).rules) == 1


def test_the_example_has_its_source_and_is_off_until_it_is_saved(dashboard):
    page = dashboard.get("/advice?example=corn_earworm").text
    assert re.findall(r'name="per_night" value="([\d.]+)"', page) == ["0", "0.2", "0.5", "1", "13"]
    assert re.findall(r"Leave (\d) days", page) == ["6", "5", "4", "3"]
    assert "mdmothmap.com/spray-rate" in page
    assert AdviceTable.of_store(dashboard.fleet).rules == []
