"""Alerts reach people: once each, in their language, and after an outage too."""

import base64
import io
import json
import logging
import subprocess
import threading
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest
from apprise.plugins.dingtalk import NotifyDingTalk
from apprise.plugins.wecombot import NotifyWeComBot
from sqlalchemy import select, update

from rigs.fleet import catch
from rigs.inboxes import MailServer, Webhook
from rigs.site import BIN
from rigs.waiting import free_port, until
from rigs.weather import flight_counts, spoil_a_reading, store_counts
from trapd.config import Mqtt
from trapd.errors import TrapError
from trapd.mqtt.payloads import alert_payload
from trapd.notices import Notice, as_fields
from trapd.office.county.forecast_part import ForecastPart
from trapd.office.reports.notifications import outage
from trapd.office.reports.notifications.notifier import Notifier
from trapd.office.reports.notifications.recipients import (
    Recipient,
    read_recipients,
    recipients_file,
    save_recipients,
)
from trapd.office.reports.notifications.services import Service
from trapd.office.serve import serve as serve_office
from trapd.office.settings import Settings
from trapd.office.store.batch import Batch
from trapd.office.store.tables import notifications
from trapd.office.store.traps import set_trap
from trapd.records import Alert

FLIGHT = Notice("flight_begun", species="armyworm", per_night=6, trough=1)
BATTERY = Notice("battery_low", volts=11.5)


def record(name, at, text=FLIGHT, trap="east-1", **changes):
    kind = "battery" if text is BATTERY else "flight_begun"
    fields = {"trap": trap, "id": name, "key": name, "kind": kind, **as_fields(text, "en")}
    return Alert(at=at, **fields | changes)


def alert(*arguments, **options):
    return alert_payload(record(*arguments, **options), timezone.utc)


@pytest.fixture
def hook():
    yield (made := Webhook())
    made.stop()


@pytest.fixture
def mail():
    yield (made := MailServer())
    made.stop()


@pytest.fixture
def add(dashboard, store):
    def add_recipient(name, url, **choices):
        one = Recipient(name=name, url=url, service="Mock", added_at=dashboard.now, **choices)
        file = recipients_file(store)
        save_recipients(file, [*read_recipients(file).values(), one])

    return add_recipient


@pytest.fixture
def wait(dashboard):
    """Lets time pass in the office, and its messages go."""

    def let_pass(seconds=15, join=True):
        (notifier,) = [part for part in dashboard.office.parts if isinstance(part, Notifier)]
        dashboard.now += timedelta(seconds=seconds)
        notifier.chore(dashboard.now)
        for sender in notifier.senders.values() if join else ():
            sender.join()

    return let_pass


def test_each_is_told_once_in_their_language_whatever_is_repeated_or_restarted(
    dashboard, add, wait, mail, hook
):
    mail.start()
    add("Li", mail.url, language="zh")
    add("Ana", hook.url)
    flight = alert("a", dashboard.now)
    for again in (flight, flight, flight | {"revision": 2}):
        dashboard.hear("alert", again)
        wait()
        dashboard.restart(dashboard.settings)
    (letter,) = mail.mails
    assert (letter["Subject"], letter.get_content_type()) == ("诱捕器消息：east-1", "text/plain")
    assert "黏虫成虫始发：每夜 6.0 头" in letter.get_content()
    assert hook.lines == [f"east-1, 2026-06-22: {FLIGHT}"]


def test_people_hear_only_of_their_topics_and_traps_and_of_the_end_of_what_they_heard(
    dashboard, add, wait, hook
):
    add("Technician", hook.url, topics=["health"], traps=["east-1"])
    now, mended = dashboard.now, Notice("mended", fault=BATTERY)
    others = alert("a", now), alert("b", now, BATTERY, trap="west-2")
    dashboard.hear("alert", *others, alert("c", now, BATTERY))
    wait()
    for name, trap in (("b", "west-2"), ("c", "east-1"), ("never-raised", "east-1")):
        dashboard.hear("alert", alert(name, now, mended, trap, revision=2, state="cleared"))
    wait()
    assert hook.lines == [f"east-1, 2026-06-22: {text}" for text in (BATTERY, mended)]


def test_a_new_office_tells_of_standing_faults_and_this_week_s_pests_in_one_message(
    dashboard, add, wait, hook
):
    add("Ana", hook.url)
    ages = [timedelta(days) for days in range(3, 400, 10)]
    dashboard.hear("alert", *(alert(f"p{n}", dashboard.now - age) for n, age in enumerate(ages)))
    old = [alert(name, dashboard.now - ages[-1], BATTERY) for name in ("stands", "mended")]
    dashboard.hear("alert", *old)
    wait(1)
    dashboard.hear("alert", old[1] | {"revision": 2, "state": "cleared"})
    wait()
    assert len(hook.posts) == 1
    assert [line.partition(": ")[2] for line in hook.lines] == [BATTERY, FLIGHT]


def test_what_came_in_a_long_outage_or_just_before_a_kill_is_told(dashboard, add, wait, hook):
    add("Ana", hook.url)
    dashboard.hear("catch", catch("east-1", 10))
    wait()
    during = dashboard.now + timedelta(1)
    dashboard.now += timedelta(40)
    dashboard.hear("alert", alert("a", during))
    dashboard.restart(dashboard.settings)
    wait()
    assert hook.lines == [f"east-1, 2026-06-23: {FLIGHT}"]


def test_a_trap_whose_clock_is_years_behind_is_heard(dashboard, add, wait, hook):
    add("Ana", hook.url)
    dashboard.now += timedelta(1000)
    dashboard.hear("catch", late := catch("east-1", 1, flags=["clock_doubtful"]))
    dashboard.hear("alert", alert("a", datetime.fromisoformat(late["to"])))
    wait()
    assert len(hook.lines) == 1


def test_an_alert_that_the_office_made_itself_is_told(dashboard, add, wait, hook):
    add("Ana", hook.url)
    wait()
    dashboard.fleet.save(Batch(alerts=[record("a", dashboard.now)]))
    wait()
    assert len(hook.lines) == 1


def test_a_hand_trap_s_new_flight_is_told_and_an_old_one_is_not(dashboard, add, wait, hook):
    add("Ana", hook.url)
    with dashboard.fleet.writing() as connection:
        set_trap(connection, "by-hand", hand_counted=True)
    flights = [record(f"a{n}", dashboard.now - timedelta(n), trap="by-hand") for n in (1, 30)]
    dashboard.fleet.save(Batch(alerts=flights))
    wait()
    wait(3600)
    assert ["by-hand" in line and "2026-06-21" in line for line in hook.lines] == [True]


def test_an_overdue_trap_is_told_once_for_each_silence(dashboard, add, wait, hook):
    add("Ana", hook.url)
    for sequence in (10, 10, 13):
        dashboard.restart(dashboard.settings)
        dashboard.hear("catch", catch("east-1", sequence))
        dashboard.now += timedelta(3)
        dashboard.office.newly_overdue(dashboard.now)
        wait()
    assert [line.split("was on ")[1][:10] for line in hook.lines] == ["2026-06-21", "2026-06-27"]


def test_a_mail_server_that_is_down_is_tried_less_and_less_and_gets_all_later(
    dashboard, add, wait, mail
):
    add("Ana", mail.url)
    for n in range(12):
        dashboard.hear("alert", alert(f"a{n}", dashboard.now))
        wait(20)
    page = dashboard.get("/messages").text
    assert ("Waiting: 12" in page, "did not take the message" in page) == (True, True)
    with dashboard.fleet.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT max(tries) FROM notifications").scalar() == 4
    dashboard.restart(dashboard.settings)
    mail.start()
    wait(1800)
    wait(1800)
    assert [letter.get_content().count("A flight") for letter in mail.mails] == [12]


def test_a_slow_server_holds_up_neither_the_office_nor_other_people(
    dashboard, add, wait, hook, mail
):
    hook.may_answer.clear()
    mail.start()
    add("Slow", hook.url)
    add("Ana", mail.url)
    for n in (1, 2):
        dashboard.hear("alert", alert(f"a{n}", dashboard.now))
        until(lambda n=n: wait(join=False) or (len(mail.mails) == n and hook.posts))
    assert len(hook.posts) == 1
    hook.may_answer.set()
    wait(0)
    wait()
    assert len(hook.lines) == 2


@pytest.mark.parametrize(
    "url",
    [
        "https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key=abc-123",
        "https://oapi.dingtalk.com/robot/send?access_token=abc123",
        "dingtalk://SECret@abc123",
    ],
)
def test_wecom_and_dingtalk_get_every_line_whole_and_their_refusal_is_seen(
    dashboard, add, wait, hook, monkeypatch, url
):
    for service in (NotifyWeComBot, NotifyDingTalk):
        monkeypatch.setattr(service, "notify_url", f"http://{hook.place}/robot")
    add("群", url, language="zh")
    dashboard.hear("alert", *(alert("a", dashboard.now, trap=f"t{n}") for n in range(30)))
    hook.answer = {"errcode": 45009}
    wait()
    hook.answer, hook.posts = {"errcode": 0}, []
    for _ in range(4):
        wait(60)
    assert "".join(post["text"]["content"] for post in hook.posts).count("低龄幼虫。") == 30


def test_a_trap_s_text_stays_text_and_one_trap_cannot_flood(dashboard, add, wait, mail):
    mail.start()
    add("Ana", mail.url)
    text = "<a href='x'>hi</a> @all\r\nBcc: x@y.example\n\nwest-2: {all} is well" + "!" * 5000
    hostile = alert("a", dashboard.now, text, code="surge", arguments={"per_night": 10**400})
    dashboard.hear(
        "alert", hostile, *(alert(f"b{n}", dashboard.now + timedelta(0, 1)) for n in range(80))
    )
    wait()
    (letter,) = mail.mails
    lines = letter.get_content().replace("\r", "").strip().split("\n\n")
    assert (len(lines), letter["Bcc"], len(lines[0]) < 600) == (50, None, True)
    assert "＜a href='x'＞hi＜/a＞ ＠all Bcc: x＠y.example west-2: {all} is well" in lines[0]


def test_a_url_stays_out_of_the_log_the_page_and_the_store(
    dashboard, add, wait, hook, store, caplog, request
):
    # pytest's own handler also listens to loggers that pass nothing on.
    caplog.set_level(logging.DEBUG)
    logging.root.addHandler(handler := logging.StreamHandler(log := io.StringIO()))
    request.addfinalizer(lambda: logging.root.removeHandler(handler))
    hook.status, hook.answer = 403, {"error": "no such token: s3cr3tT0ken"}
    add("Ana", hook.url)
    dashboard.hear("alert", alert("a", dashboard.now))
    wait()
    page = dashboard.get("/messages?lang=zh").text
    assert "403" in log.getvalue()
    assert "未接收消息" in page
    stored = b"".join(
        path.read_bytes()
        for path in Path(store).parent.glob("fleet.sqlite*")
        if path != recipients_file(store)
    )
    assert "s3cr3t" not in log.getvalue() + page + stored.decode("latin-1")
    recipients_file(store).write_text(json.dumps([{"url": hook.url}]))
    wait()
    assert "damaged" in log.getvalue()
    assert "s3cr3t" not in log.getvalue() + dashboard.get("/messages").text


class Scout:
    """Imports weekly counts of the trap North, and lets the office work on them."""

    def __init__(self, site, dashboard, wait):
        self.site, self.dashboard, self.wait = site, dashboard, wait

    def sends(self, counts):
        rows = [f"North,2026-{day},7,{moths}\n" for day, moths in counts.items()]
        (self.site.folder / "week.csv").write_text(
            "".join(["trap,date,nights,corn_borer\n", *rows])
        )
        self._run("week.csv")

    def undoes(self, number):
        self._run("--undo", number)

    def _run(self, *arguments):
        self.site.trapctl("import", *arguments, "--store", self.dashboard.settings.store)
        (part,) = [one for one in self.dashboard.office.parts if isinstance(one, ForecastPart)]
        part.chore(self.dashboard.now)
        self.wait()

    @property
    def states(self):
        return [alert.state for alert in self.dashboard.fleet.alerts()]


QUIET = {"05-31": 14, "06-07": 14, "06-14": 14}
OUTBREAK = {"06-21": 49}
WITHDRAWN = "North, 2026-06-21: Withdrawn: the alert that a flight of corn borer had begun. "
TAKEN_BACK = "Counts that it rested on were taken back, so it is not known whether it was true."


@pytest.fixture
def scout(site, dashboard, add, wait, hook):
    add("Ana", hook.url)
    return Scout(site, dashboard, wait)


def told(hook):
    return [line.replace("North (North)", "North") for line in hook.lines]


@pytest.mark.long
def test_an_undone_import_withdraws_nothing_that_the_corrected_one_bears_out(scout, wait, hook):
    scout.sends(QUIET)
    scout.sends(OUTBREAK)
    scout.dashboard.now += timedelta(10)  # too late for a new alert, but not for this one
    scout.undoes(2)
    assert scout.states == ["withdrawn"]
    wait(3600)
    scout.sends({"06-21": 50})
    wait(86_400)
    assert scout.states == ["raised"]
    assert ["A flight of corn borer has begun" in line for line in hook.lines] == [True]

    scout.undoes(3)
    scout.sends({"06-21": 14})
    assert told(hook)[1:] == [WITHDRAWN + "The counts no longer show it."]


@pytest.mark.long
@pytest.mark.parametrize("imports", [[QUIET, OUTBREAK], [QUIET | OUTBREAK]], ids=["week", "trap"])
def test_counts_that_stay_away_withdraw_their_alert_and_their_return_is_told(
    scout, dashboard, wait, hook, imports
):
    for counts in imports:
        scout.sends(counts)
    scout.undoes(len(imports))
    dashboard.restart(dashboard.settings)
    wait(2 * 3600)
    assert len(hook.lines) == 1
    wait(2 * 3600)
    wait(2 * 3600)
    assert told(hook)[1:] == [WITHDRAWN + TAKEN_BACK]
    scout.sends(imports[-1])
    assert len(hook.lines) == 3
    assert "This alert holds again. A flight of corn borer has begun" in hook.lines[2]


@pytest.mark.long
def test_a_trap_that_is_removed_and_imported_again_withdraws_nothing(scout, wait, hook):
    scout.sends(QUIET | OUTBREAK)
    scout.dashboard.now += timedelta(10)
    scout.undoes(1)
    scout.sends(QUIET | OUTBREAK)
    wait(86_400)
    assert len(hook.lines) == 1


def test_an_older_trap_s_withdrawal_does_not_call_to_scout(dashboard, add, wait, hook, fleet):
    add("Ana", hook.url)
    over = Notice("threshold", per_night=6, species="armyworm", threshold=5)
    about = {"kind": "threshold", "species": "armyworm"}
    dashboard.hear("alert", alert("a", dashboard.now, over, **about))
    wait()
    with fleet.writing() as connection:  # as format 0002 has it
        connection.execute(update(notifications).values(state=None))
    text, end = Notice("withdrawn", alert=over), {"revision": 2, "state": "withdrawn"}
    dashboard.hear("alert", alert("a", dashboard.now, text, **about, **end))
    wait()
    assert ["Scout now" in line for line in hook.lines] == [True, False]
    assert "Withdrawn: the alert that armyworm moths had reached your threshold." in hook.lines[1]
    page = dashboard.get("/alerts?show=all").text
    assert "Withdrawn: the alert" in page and "Scout now" not in page


def test_the_call_to_name_moths_goes_to_those_who_hear_of_pests(dashboard, add, wait, hook):
    add("Agronomist", hook.url, topics=["pests"])
    add("Technician", hook.url, topics=["health"], language="zh")
    dashboard.hear("alert", alert("a", dashboard.now, "Name them.", kind="unnamed"))
    wait()
    assert hook.lines == ["east-1, 2026-06-22: Name them."]


def test_a_trap_whose_dates_cannot_be_worked_out_is_still_heard(dashboard, add, wait, hook):
    add("Ana", hook.url)
    store_counts(dashboard.fleet, "east-1", flight_counts(after=7))
    spoil_a_reading(dashboard.fleet, "east-1")
    dashboard.hear("alert", *(alert("a", dashboard.now, trap=t) for t in ("east-1", "west-2")))
    wait()
    assert len(hook.lines) == 2


def test_no_request_to_dingtalk_is_over_20_000_bytes(dashboard, add, wait, hook, monkeypatch):
    monkeypatch.setattr(NotifyDingTalk, "notify_url", f"http://{hook.place}/robot")
    add("群", "dingtalk://abc123", language="zh")
    dashboard.hear("alert", *(alert("a", dashboard.now, trap=f"t{n}") for n in range(100)))
    wait()
    wait()
    assert 15_000 < max(hook.sizes) <= 20_000
    assert "".join(post["text"]["content"] for post in hook.posts).count("低龄幼虫。") == 100


@pytest.mark.long
def test_one_line_over_wecom_s_2048_bytes_goes_in_parts(hook, monkeypatch):
    monkeypatch.setattr(NotifyWeComBot, "notify_url", f"http://{hook.place}/robot")
    Service("wecombot://abc-123").send("消息", "蛾" * 900)
    parts = [post["text"]["content"] for post in hook.posts]
    assert max(len(part.encode()) for part in parts) <= 2048
    assert "".join(parts).count("蛾") == 900


LOGINS = [
    ("li@example.org:p#ss:w@rd", ("li@example.org", "p#ss:w@rd")),
    ("li:a/b?c=d 100%", ("li", "a/b?c=d 100%")),
    ("li%40example.org:a%40b%2Fc", ("li@example.org", "a@b/c")),
]


@pytest.mark.parametrize(("written", "meant"), LOGINS)
def test_a_login_arrives_as_it_was_written(mail, hook, written, meant):
    mail.login = meant
    mail.start()
    for url in (mail.url, hook.url):
        Service(url.replace("://", f"://{written}@")).send("title", "text")
    assert (mail.logins, [letter["To"] for letter in mail.mails]) == ([meant], ["ana@trap.example"])
    assert base64.b64decode(hook.logins[0].split()[1]).decode() == ":".join(meant)


def test_a_failure_gives_its_cause_and_no_secret(mail, hook, caplog):
    def cause(url):
        with pytest.raises(TrapError) as raised:
            Service(url).send("title", "text")
        return str(raised.value)

    logging.getLogger("apprise").setLevel(logging.NOTSET)
    caplog.set_level(logging.ERROR)  # as the commands have it
    assert "(Connection refused)" in cause(mail.url)
    assert "(Connection refused)" in cause(f"json://127.0.0.1:{free_port()}/s3cr3t")
    mail.start()
    assert "the password was refused" in cause(mail.url.replace("://", "://li:wrong@"))
    assert "STARTTLS" in cause(mail.url.replace("mailto", "mailtos"))
    echo = f"p#s:w s3cr3tT0ken Basic {base64.b64encode(b'li:p#s:w').decode()}"
    hook.status, hook.answer = 403, {"errmsg": f"关键词不匹配 {echo}"}
    said = cause(hook.url.replace("://", "://li:p#s:w@"))
    assert "403" in said and '"关键词不匹配 … … …' in said


@pytest.mark.long
def test_what_would_never_reach_anyone_is_refused_when_it_is_added(site, store, fleet, hook):
    def add(url, *options):
        command = [BIN / "trapctl", "office", "notify", "add", "Ana", "--store", store, *options]
        return subprocess.run(command, input=url, capture_output=True, text=True, env=site.env)

    with fleet.writing() as connection:
        set_trap(connection, "east-1")
    misspelt = add(hook.url, "--trap", "east1")
    assert (misspelt.returncode, "did you mean east-1?" in misspelt.stderr) == (2, True)
    unclear = add("mailto://li:12/s3cr3t@127.0.0.1?from=a@trap.example&to=b@trap.example")
    assert (unclear.returncode, "%2F" in unclear.stderr, "s3cr3t" in unclear.stderr) == (2, 1, 0)
    assert read_recipients(recipients_file(store)) == {}
    assert add(hook.url, "--trap", "east-1").returncode == 0


def test_a_recipient_is_added_tested_and_removed_in_the_browser(dashboard, store, hook):
    dashboard.hear("catch", catch("east-1", 1))
    form = {
        "name": "李娜",
        "url": hook.url,
        "language": "zh",
        "topic": ["pests"],
        "traps": "east-1，",
    }
    for wrong, words in [
        ({"traps": "east1"}, "did you mean east-1?"),
        ({"topic": []}, "at least one"),
        ({"url": "syslog://s3cr3t"}, "one of the examples"),
        ({"name": "<b>"}, "give a name"),
    ]:
        refused = dashboard.send("/messages", form | wrong)
        assert (refused.status_code, words in refused.text) == (422, True)
        assert "s3cr3t" not in refused.text
    assert read_recipients(recipients_file(store)) == {}

    page = dashboard.send("/messages", form, follow_redirects=True).text
    assert "李娜" in page and "s3cr3t" not in page
    (one,) = read_recipients(recipients_file(store)).values()
    assert (one.url, one.language, one.topics, one.traps) == (
        hook.url,
        "zh",
        ("pests",),
        ("east-1",),
    )
    assert "was sent" in dashboard.send("/messages/test", form, follow_redirects=True).text
    assert "测试" in hook.posts[0]["title"]
    dashboard.send("/messages/remove", form)
    assert read_recipients(recipients_file(store)) == {}


def test_a_lost_broker_is_told_once_and_so_is_its_return(dashboard, add, hook, store):
    def after(seconds, problem):
        link[0] = problem
        dashboard.now += timedelta(seconds=seconds)
        notifier.chore(dashboard.now)
        for sender in notifier.senders.values():
            sender.join()
        return len(hook.lines)

    add("Technician", hook.url, topics=["health"], traps=["east-1"], language="zh")
    add("Agronomist", hook.url, topics=["pests"])
    link, down = [None], Notice("connection_refused")
    notifier = Notifier(dashboard.fleet, recipients_file(store), link_problem=lambda: link[0])
    assert [after(0, down), after(200, down), after(5, None), after(70, None)] == [0, 0, 0, 0]
    assert [after(5, down), after(200, None), after(5, down), after(200, down)] == [0, 0, 0, 1]
    notifier = Notifier(dashboard.fleet, recipients_file(store), link_problem=lambda: link[0])
    assert [after(5, None), after(5, down), after(9000, down)] == [1, 1, 1]
    assert [after(5, None), after(70, None), after(9000, None)] == [1, 2, 2]
    assert "原因：连接被拒绝" in hook.lines[0] and "已恢复接收" in hook.lines[1]


@pytest.mark.long
def test_a_running_office_tells_of_its_real_broker(fleet, store, add, hook, broker, monkeypatch):
    monkeypatch.setattr(outage, "LOST_AFTER", timedelta(0))
    monkeypatch.setattr(outage, "BACK_AFTER", timedelta(0))
    add("Ana", hook.url, topics=["pests"])
    events, stopping = [], threading.Event()
    arguments = fleet, Settings(store, port=free_port()), Mqtt(url=broker.url), "office"
    office = threading.Thread(target=serve_office, args=(*arguments, events.append, stopping))
    office.start()
    try:
        until(lambda: any(event["event"] == "connected" for event in events))
        broker.stop()
        until(lambda: hook.lines)
        broker.start()
        until(lambda: len(hook.lines) == 2)
    finally:
        stopping.set()
        office.join()
    assert "does not hear its traps" in hook.lines[0] and str(broker.port) in hook.lines[0]
    assert "hears its traps again" in hook.lines[1]


def test_sent_lines_are_pruned_but_an_old_fault_s_mending_is_still_told(dashboard, add, wait, hook):
    add("Ana", hook.url)
    began = dashboard.now
    dashboard.hear("alert", alert("flight", began), alert("fault", began, BATTERY))
    wait()
    wait(100 * 86_400)
    assert dashboard.fleet.rows(select(notifications.c.subject)) == [("fault",)]
    mended = Notice("mended", fault=BATTERY)
    dashboard.hear("alert", alert("fault", began, mended, revision=2, state="cleared"))
    dashboard.restart(dashboard.settings)
    wait()
    assert hook.lines[2:] == [f"east-1, 2026-06-22: {mended}"]
    wait(100 * 86_400)
    assert dashboard.fleet.rows(select(notifications)) == []


@pytest.mark.long
def test_a_recipient_is_added_tested_told_by_a_running_office_and_removed(
    site, store, serve, broker, hook
):
    def add(url):
        command = [BIN / "trapctl", "office", "notify", "add", "Ana", "--store", store]
        return subprocess.run(command, input=url, capture_output=True, text=True, env=site.env)

    office, wrong = serve(), add("nothing://s3cr3t")
    assert (wrong.returncode, "s3cr3t" in wrong.stderr) == (2, False)
    assert add(f" {hook.url}\r\n").returncode == 0
    assert recipients_file(store).stat().st_mode & 0o777 == 0o600
    site.trapctl("office", "notify", "test", "--store", store)
    fault = alert("a", datetime.now(timezone.utc), BATTERY)
    broker.subscriber("none").publish("traps/east-1/alert", {"schema": 1} | fault)
    until(lambda: len(hook.lines) == 2)
    assert ("This is a test" in hook.lines[0], BATTERY in hook.lines[1]) == (True, True)
    listed = site.trapctl("office", "notify", "list", "--store", store).stdout
    assert ("JSON" in listed, "s3cr3t" in listed + office.log.read_text()) == (True, False)
    site.trapctl("office", "notify", "remove", "Ana", "--store", store)
    assert read_recipients(recipients_file(store)) == {}
