"""Plain traps, and the counts that scouts type."""

import re
from datetime import timedelta, timezone

import pytest
from sqlalchemy import select, text
from werkzeug.security import generate_password_hash

from rigs.fleet import status
from rigs.scouts import FORM, send_visit
from trapd.office.county.visits_due import visits
from trapd.office.review.figures import stored_revisions
from trapd.office.sheets.imports import add_import, take_back
from trapd.office.store import accounts, tables
from trapd.storage.tables import alerts


@pytest.fixture
def office(dashboard):
    assert dashboard.send("/plain-traps", FORM | {"name": "North"}).status_code == 303
    return dashboard


def catches(office, trap="North"):
    query = "SELECT nights, count FROM catches WHERE species = 'codling_moth' AND trap = :trap"
    return [tuple(row) for row in office.fleet.rows(text(f"{query} ORDER BY ended_at"), trap=trap)]


def revisions(office, reading, trap="North"):
    with office.fleet.engine.connect() as connection:
        return stored_revisions(connection, trap, reading)


def mend(office, reading, trap="North", **form):
    form.setdefault("revision", revisions(office, reading, trap)[-1].revision)
    if "moths" in form:
        form["count-codling_moth"] = form.pop("moths")
    return office.send(f"/mend/{trap}/{reading}", form)


def due(office):
    found = visits(office.fleet, office.now, timezone.utc)
    return {trap: [reason.kind for reason in reasons] for trap, reasons in found.items()}


def import_counts(office, trap, days_ago):
    lines = [f"{(office.now - timedelta(n)).date()},{trap},codling moth,4" for n in days_ago]
    sheet = "\n".join(["date,trap,species,count", *lines]).encode()
    return add_import(office.fleet, "counts.csv", sheet, "ann", office.now).number


def test_visits_that_arrive_twice_and_out_of_order_are_each_one_catch(office):
    send_visit(office, 20)
    for _ in range(2):
        assert send_visit(office, 3, 9, id="a" * 24).json["stored"] == "a" * 24
    assert catches(office) == [(None, None), (17, 9)]
    send_visit(office, 10, 0, stage="silking")
    assert catches(office) == [(None, None), (10, 0), (7, 9)]
    assert office.fleet.rows(select(tables.visits.c.stage).filter_by(stage="silking"))


def test_a_visit_with_no_count_ends_a_period_only_if_the_trap_was_emptied(office):
    send_visit(office, 20)
    send_visit(office, 16, emptied=False, new_lure=True)
    send_visit(office, 13, 5)
    send_visit(office, 8)
    send_visit(office, 6, 2)
    assert catches(office) == [(None, None), (0, None), (7, 5), (5, None), (2, 2)]


def test_a_visit_is_dated_by_the_phone_s_own_calendar(office):
    at = office.now.astimezone(timezone.utc).replace(hour=2) - timedelta(2)
    sent = send_visit(office, (office.now - at) / timedelta(1), 1, timezone="America/Chicago")
    ((day,),) = office.fleet.rows(text("SELECT DISTINCT date FROM catches"))
    assert (sent.status_code, day) == (200, str(at.date() - timedelta(1)))


def test_a_far_out_number_alerts_nobody_until_a_person_confirms_it(office):
    for days_ago, moths in [(29, 0), (22, 0), (15, 1), (8, 0)]:
        send_visit(office, days_ago, moths)
    sent = send_visit(office, 1, 300)
    office.office.do_chores(office.now)
    assert "300 of codling moth is far more" in sent.json["warning"]
    assert (catches(office)[-1], office.fleet.rows(select(alerts))) == ((7, None), [])
    assert "question" in due(office)["North"]
    assert f"/readings/North/{sent.reading}" in office.get("/visits").text
    assert 'value="300"' in office.get(f"/readings/North/{sent.reading}").text
    assert mend(office, sent.reading, moths=300).status_code == 422
    mend(office, sent.reading, moths=300, sure="on")
    office.office.do_chores(office.now)
    assert catches(office)[-1] == (7, 300)
    assert office.fleet.rows(select(alerts))
    assert "question" not in due(office)["North"]


def test_a_scout_who_was_asked_is_believed_and_a_second_count_of_one_day_is_not(office):
    send_visit(office, 8, 2)
    send_visit(office, 1, 90, sure=True)
    assert "another count" in send_visit(office, 0.9999, 9).json["warning"]
    assert catches(office) == [(None, 2), (7, 90), (0, None)]


def test_a_count_is_mended_removed_and_put_back_with_its_history_kept(office):
    send_visit(office, 15, 1)
    reading = send_visit(office, 8, 21).reading
    send_visit(office, 1, 3)
    mend(office, reading, moths=12)
    assert mend(office, reading, moths=13, revision=1).status_code == 409
    mend(office, reading, remove="count")
    assert catches(office) == [(None, 1), (7, None), (7, 3)]
    mend(office, reading, remove="visit")
    assert catches(office) == [(None, 1), (0, None), (14, 3)]
    mend(office, reading, moths=12)
    assert catches(office) == [(None, 1), (7, 12), (7, 3)]
    history = [one.counts and one.counts["codling_moth"] for one in revisions(office, reading)]
    assert history == [21, 12, None, None, 12]
    assert "codling_moth 21 → 12" in office.get("/changes").text


def test_an_imported_trap_takes_visits_and_any_of_its_counts_can_be_mended(office):
    number = import_counts(office, "East", [22, 15, 8])
    assert '"East"' in office.get("/visit").text
    send_visit(office, 1, 6, trap="East", timezone="UTC")
    mend(office, f"import:{number}:2", "East", moths=7)
    mend(office, f"import:{number}:3", "East", remove="count")
    assert catches(office, "East")[1:] == [(7, 7), (7, None), (7, 6)]
    assert "Mend or remove" in office.get(f"/readings/East/import:{number}:3").text
    take_back(office.fleet, number, "ann", office.now)
    assert [count for _, count in catches(office, "East")] == [6]


def test_taking_back_an_import_keeps_a_trap_that_was_added_by_hand(office):
    take_back(office.fleet, import_counts(office, "North", [15, 8]), "ann", office.now)
    assert office.get("/traps/North").status_code == 200


def test_missed_visits_and_due_lures_are_on_the_visit_list_in_chinese_too(office):
    for name in ("南", "西"):
        office.send("/plain-traps", FORM | {"name": name})
    send_visit(office, 14, 1, trap="南", new_lure=True)
    send_visit(office, 28, 1, trap="西", new_lure=True)
    send_visit(office, 2, 1, trap="西")
    import_counts(office, "东", [21, 14])
    import_counts(office, "archive", [400, 393])
    office.hear("status", status("旧", health=[{"kind": "sweep", "text": "sweep: it is stuck"}]))
    assert due(office) == {"东": ["missed"], "南": ["missed"], "旧": ["sweep"], "西": ["lure"]}
    words = re.sub(r"<[^>]*>", " ", office.get("/visits?lang=zh").text)
    assert set(re.findall("[A-Za-z]{3,}", words)) == {"English", "trapd"}
    send_visit(office, 0, 1, trap="西", new_lure=True)
    assert "西" not in due(office)
    office.now += timedelta(9)
    assert due(office)["North"] == ["missed"]


def test_a_zero_under_an_expired_lure_is_flagged(office):
    send_visit(office, 45, 1, new_lure=True)
    send_visit(office, 8, 1)
    assert revisions(office, send_visit(office, 1, 0).reading)[-1].unlured == ("codling_moth",)


def test_a_scout_can_only_enter_visits_and_stays_logged_in(office):
    with office.fleet.writing() as connection:
        for role in ("scout", "reader"):
            password = generate_password_hash("correct horse", "pbkdf2:sha256:1")
            accounts.add_account(connection, role, role, password)
    assert office.get("/visit?trap=North").location == "/login"
    assert send_visit(office, 1, 1).status_code == 401
    login = office.send("/login", {"name": "scout", "password": "correct horse"})
    assert "Expires=" in login.headers["Set-Cookie"]
    assert (login.location, office.get("/").location) == ("/visit?trap=North", "/visit")
    assert send_visit(office, 1, 1).status_code == 200
    for rule in office.app.url_map.iter_rules():
        if rule.rule != "/" and not re.match(r"scout\.|log|(ui\.)?static", rule.endpoint):
            ask = office.get if "GET" in rule.methods else office.send
            refusal = 401 if rule.rule.startswith("/api/") else 403
            assert ask(re.sub("<.*?>", "1", rule.rule)).status_code == refusal, rule
    login = office.send("/login", {"name": "reader", "password": "correct horse"})
    assert "Expires=" not in login.headers["Set-Cookie"]
    assert send_visit(office, 0, 1).status_code == 403


@pytest.mark.parametrize(
    "wrong",
    [
        {"trap": "nowhere"},
        {"trap": "camera"},
        {"counts": {"codling_moth": -1}},
        {"counts": {"<b>": 1}},
        {"note": "\0"},
        {"timezone": "../x"},
        {"corners": [[0, 0]]},
        {"days_ago": -2},
        {"days_ago": 9000},
    ],
)
def test_a_visit_that_cannot_be_right_is_refused_with_a_reason(office, wrong):
    office.hear("status", status("camera"))
    answer = send_visit(office, **{"days_ago": 1} | wrong)
    assert answer.status_code in (400, 422) and answer.json["problem"]
    assert office.fleet.rows(select(tables.visits)) == []


@pytest.mark.parametrize(
    "wrong",
    [{"name": "north"}, {"name": " "}, {"lure": []}, {"liner_width": ""}, {"latitude": "91"}],
)
def test_a_trap_that_is_not_described_well_is_not_added(office, wrong):
    assert office.send("/plain-traps", FORM | {"name": "South"} | wrong).status_code == 422
    assert office.fleet.rows(select(tables.traps.c.trap)) == [("North",)]
