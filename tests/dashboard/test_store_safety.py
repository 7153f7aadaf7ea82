"""Who may read, change and share an office's store."""

import os
import threading
import time
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from playwright.sync_api import expect
from sqlalchemy import func, select
from typer.testing import CliRunner

from rigs import released
from rigs.disks import trapctl_without_room, zero_a_page
from rigs.fleet import FIRST, catch, status
from rigs.postgres import postgres
from rigs.waiting import free_port, until
from trapd.cli.app import app_for
from trapd.cli.office.stores import opened, opened_alone
from trapd.office.receiving.subscriber import Incoming, Subscriber
from trapd.office.store import lock
from trapd.office.store.tables import unreadable_messages
from trapd.office.store.traps import KnownTrap, all_traps, find_trap, set_trap
from trapd.office.store.unreadable import KEPT_FOR, MOST_IN_ALL, MOST_OF_A_TOPIC

READING = (
    "import counts.csv --dry-run",
    "import --list",
    "export",
    "history",
    "weather list",
    "weather models",
    "office account list",
    "office requests",
    "office notify list",
    "office lesson list",
    "office model list",
)


@pytest.fixture(params=["sqlite", "postgresql"])
def any_store(request, store):
    with nullcontext(store) if request.param == "sqlite" else postgres() as location:
        yield location


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("counts.csv").write_text("trap,date,armyworm\nEast,2026-06-13,3\nEast,2026-06-20,5\n")

    def run_command(command, store="fleet.sqlite", typed=None):
        return CliRunner().invoke(
            app_for(command.split()), [*command.split(), "--store", store], typed
        )

    return run_command


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def modes(store):
    found = Path(store).parent.glob("fleet.sqlite*")
    return {file.name: file.stat().st_mode & 0o777 for file in found if file.is_file()}


@pytest.mark.parametrize("store_format", ["0001", "0002"])
def test_a_command_that_only_reads_leaves_a_released_store_as_it_is(run, tmp_path, store_format):
    released.unpack(tmp_path, store_format)
    before = files_in(tmp_path)
    for command in [*READING, "office key"] if store_format == "0002" else READING:
        assert (command, run(command).exception) == (command, None)
        assert files_in(tmp_path) == before, command


def test_a_command_that_only_reads_makes_no_store(run, tmp_path):
    Path("blank.sqlite").touch()
    before = files_in(tmp_path)
    for command in READING:
        run(command)
        run(command, "blank.sqlite")
        assert files_in(tmp_path) == before, command
    assert "Would add 2 readings" in run(READING[0]).stdout


def test_a_new_store_and_one_with_accounts_can_be_read_by_their_owner_only(run, serve, store):
    assert run("import counts.csv").exception is None
    assert modes(store) == {"fleet.sqlite": 0o600}
    released.unpack(Path(store).parent, "0002")
    os.chmod(store, 0o644)
    serve()
    found = modes(store)
    for name in (
        "fleet.sqlite-wal",
        "fleet.sqlite-shm",
        "fleet.sqlite.format-0002",
        "fleet.sqlite",
    ):
        assert found[name] == 0o600


def test_a_store_that_others_read_is_closed_to_them_by_its_first_account(run, store):
    run("import counts.csv")
    os.chmod(store, 0o644)
    run("import --undo 1")
    assert modes(store) == {"fleet.sqlite": 0o644}
    run("office account add ana", typed="a long password")
    assert modes(store) == {"fleet.sqlite": 0o600}


@pytest.mark.long
def test_a_second_office_is_refused_until_the_first_is_killed(site, serve, broker, store):
    first, options = serve(), ("--store", store, "--url", broker.url)
    for command in (["office", "serve", "--port", free_port()], ["watch"]):
        assert "in use" in site.trapctl(*command, *options, status=2).stderr
    first.kill()
    first.wait()
    with opened_alone(store, threading.Event()) as fleet:
        assert fleet.traps() == set()


def test_only_watchers_of_different_traps_share_a_store(any_store):
    def office(trap=None):
        return opened_alone(any_store, threading.Event(), trap)

    with office("east"), office("west"):
        for trap in (None, "east"):
            with pytest.raises(lock.StoreInUseError), office(trap):
                pass
    until(lambda: is_free(any_store))
    with office(), pytest.raises(lock.StoreInUseError), office("east"):
        pass


def is_free(store):
    try:
        with opened_alone(store, threading.Event()):
            return True
    except lock.StoreInUseError:
        return False


def test_an_office_takes_its_lock_again_after_postgresql_dropped_it(monkeypatch):
    monkeypatch.setattr(lock, "_CHECK_SECONDS", 0.1)
    holders = "SELECT pid FROM pg_locks WHERE locktype = 'advisory'"
    with (
        postgres() as url,
        opened_alone(url, threading.Event()),
        psycopg.connect(url, autocommit=True) as admin,
    ):
        (first,) = admin.execute(holders).fetchone()
        admin.execute("SELECT pg_terminate_backend(%s, 9000)", [first])
        assert until(lambda: admin.execute(holders).fetchone()) != (first,)
        assert not is_free(url)


def test_two_edits_of_one_trap_at_once_both_stand(any_store):
    def name_it():
        with fleet.writing() as connection:
            set_trap(connection, "a", name="River")

    with opened(any_store, must_exist=False) as fleet:
        other = threading.Thread(target=name_it)
        with fleet.writing() as connection:
            set_trap(connection, "a", latitude=1, longitude=2)
            other.start()
            time.sleep(0.5)
        other.join()
        with fleet.engine.connect() as connection:
            assert find_trap(connection, "a") == KnownTrap("a", "River", 1, 2)


@contextmanager
def saving(page):
    with page.expect_navigation():
        yield page.locator("#place")
        page.click("#place button")


@pytest.mark.long
def test_a_stale_tab_saves_only_its_own_edit_and_never_overwrites_another(dashboard, serve, window):
    def stored():
        with dashboard.fleet.engine.connect() as connection:
            return all_traps(connection)["a"]

    dashboard.hear("status", status("a", name="<'Old\">"))
    address = serve().address
    first, second, third = tabs = [window(address, "zh", phone=True) for _ in range(3)]
    for tab in tabs:
        tab.goto("/traps/a")
    with saving(first) as form:
        form.locator("[name=latitude]").fill("34.5")
        form.locator("[name=longitude]").fill("113")
        form.locator("[name=retired]").check()
    with saving(second) as form:
        form.locator("[name=name]").fill("河边")
    assert stored() == KnownTrap("a", "河边", 34.5, 113, retired=True)
    with saving(third) as form:
        form.locator("[name=name]").fill("山下")
    expect(third.locator("main")).to_contain_text("已被更改")
    assert stored() == KnownTrap("a", "河边", 34.5, 113, retired=True)


def test_unreadable_messages_are_limited_by_topic_in_all_and_by_age(any_store):
    def send(trap, count, at):
        subscriber.take([Incoming(f"traps/{trap}/catch", b"{%d" % n) for n in range(count)], at)
        topic = unreadable_messages.c.topic
        return dict(fleet.rows(select(topic, func.count()).group_by(topic)))

    with opened(any_store, must_exist=False) as fleet:
        subscriber = Subscriber(fleet)
        send("quiet", 1, FIRST)
        kept = send("noisy", 3 * MOST_OF_A_TOPIC, FIRST + timedelta(1))
        assert kept == {"traps/quiet/catch": 1, "traps/noisy/catch": MOST_OF_A_TOPIC}
        for day in range(2, 14):
            kept = send(f"t{day}", MOST_OF_A_TOPIC, FIRST + timedelta(day))
        assert (sum(kept.values()), kept["traps/t13/catch"]) == (MOST_IN_ALL, MOST_OF_A_TOPIC)
        assert send("late", 1, FIRST + timedelta(14) + KEPT_FOR) == {"traps/late/catch": 1}


@pytest.mark.parametrize("name", ["old.csv", "old.xlsx", "old.sqlite", "old.png"])
def test_an_export_or_chart_without_room_leaves_the_old_file(dashboard, store, tmp_path, name):
    dashboard.hear("catch", *(catch("north", n) for n in range(1, 30)))
    (old := tmp_path / "out" / name).parent.mkdir()
    old.write_text("last week")
    words = ("history", "--trap", "north", "--chart") if "png" in name else ("export", "--output")
    if "png" in name:
        import matplotlib.font_manager  # noqa: F401  (it writes its cache while there is room)
    assert str(old) in trapctl_without_room(4096, *words, old, "--store", store)
    assert files_in(old.parent) == {name: b"last week"}


@pytest.mark.parametrize("name", ["old.csv", "old.xlsx", "old.sqlite"])
def test_an_export_of_a_damaged_or_empty_store_leaves_the_old_file(run, store, name):
    run("import counts.csv")
    assert run(f"export --output {name}").exception is None
    before = Path(name).read_bytes()
    for spoil in (lambda: zero_a_page(store, "counts"), lambda: Path(store).write_bytes(b"")):
        spoil()
        assert run(f"export --output {name}").exception.exit_status == 1
        assert Path(name).read_bytes() == before
