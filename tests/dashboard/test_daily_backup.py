import os
import random
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
import requests

from rigs.disks import zero_a_page
from rigs.fleet import FIRST, catch
from rigs.inboxes import Webhook
from rigs.waiting import until
from trapd.errors import UsageError
from trapd.files import write_whole
from trapd.office.backups.backup import restore
from trapd.office.backups.backup_archive import totals_in
from trapd.office.backups.daily_backup import MOST_KEPT, DailyBackup
from trapd.office.reports.notifications.recipients import (
    Recipient,
    recipients_file,
    save_recipients,
)
from trapd.office.requests.keys import OfficeKeys
from trapd.office.store.database import Fleet, fleet_engine, reading_office
from trapd.office.store.files import beside_store

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


@pytest.fixture
def backups(dashboard):
    dashboard.hear("catch", catch("north", 1))
    return DailyBackup(dashboard.fleet, dashboard.settings)


def test_one_is_made_each_day_and_after_a_new_key_and_it_is_all_a_new_machine_needs(
    backups, store, tmp_path
):
    for hours in range(26):
        backups.chore(FIRST + hours * HOUR)
    assert list(backups.kept().values()) == [FIRST + DAY, FIRST]
    key = OfficeKeys.of_store(store).public()
    backups.chore(FIRST + 26 * HOUR)
    newest, _, _ = backups.kept()
    assert {file.stat().st_mode & 0o777 for file in backups.folder.iterdir()} == {0o600}
    new = str(tmp_path / "new/fleet.sqlite")
    restore(new, newest, FIRST)
    with reading_office(new) as fleet:
        assert [reading.id for reading in fleet.readings()] == ["north-1"]
    assert OfficeKeys.of_store(new).all_public() == [key]


def test_the_oldest_make_way_by_number_and_by_size_and_other_files_stay(backups, store):
    write_whole(own := backups.folder / "fleet.sqlite-before-the-move.zip", b"mine")
    for day in range(MOST_KEPT + 2):
        backups.chore(FIRST + day * DAY)
    assert (len(backups.kept()), min(backups.kept().values())) == (MOST_KEPT, FIRST + 2 * DAY)
    write_whole(beside_store(store, "files") / "model", random.Random(0).randbytes(600_000))
    backups.most_mb = 2
    for day in range(20, 24):
        backups.chore(FIRST + day * DAY)
    assert (len(backups.kept()), backups.problem) == (3, None)
    backups.most_mb = 1
    backups.chore(FIRST + 30 * DAY)
    assert (list(backups.kept().values()), own.exists()) == ([FIRST + 30 * DAY], True)
    assert "Raise `--backups-mb`" in backups.problem


def test_a_damaged_store_costs_no_backup_and_raises_one_alert(backups, store, fleet):
    backups.chore(FIRST)
    zero_a_page(store, "counts")
    for day in range(1, MOST_KEPT + 2):
        backups.chore(FIRST + day * DAY)
    assert len(os.listdir(backups.folder)) == len(backups.kept()) == 1
    (alert,) = fleet.alerts()
    assert "the store is damaged" in alert.text


def test_a_lost_store_is_not_made_anew_and_a_blank_one_never_pushes_the_good_backup_out(
    backups, dashboard, store, tmp_path
):
    backups.chore(FIRST)
    (good,) = backups.kept()
    os.remove(store)
    with fleet_engine(store, must_exist=False) as engine, pytest.raises(UsageError) as refusal:
        Fleet(engine)
    assert (f"restore {good}" in str(refusal.value), os.path.exists(store)) == (True, False)

    other = tmp_path / "other/fleet.sqlite"
    other.parent.mkdir()
    with fleet_engine(str(other), must_exist=False) as engine:
        settings = replace(dashboard.settings, store=str(other), backup_folder=backups.folder)
        blank = DailyBackup(Fleet(engine), settings)
        for day in range(1, MOST_KEPT + 2):
            blank.chore(FIRST + day * DAY)
    assert (len(blank.kept()), totals_in(good).readings) == (MOST_KEPT, 1)


@pytest.mark.long
def test_a_failure_is_on_every_page_and_people_are_told_of_it_and_of_its_end(serve, store):
    hook, folder = Webhook(), Path(f"{store}.backups")
    person = Recipient(name="Li", url=hook.url, service="JSON", language="zh", added_at=FIRST)
    save_recipients(recipients_file(store), [person])
    folder.write_text("a file is in the way")
    try:
        office = serve()
        assert "每日备份失败" in until(lambda: hook.lines)[0]
        assert "daily backup failed" in requests.get(f"{office.address}/traps", timeout=60).text
        office.terminate()
        office.wait()
        folder.unlink()
        office = serve()
        until(lambda: len(hook.lines) == 2)
        assert ("已恢复" in hook.lines[1], len(list(folder.glob("*.zip")))) == (True, 1)
        assert "backup" not in requests.get(office.address, timeout=60).text
    finally:
        hook.stop()
