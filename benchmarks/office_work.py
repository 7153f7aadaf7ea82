"""Adds an office's own work to a made-up county: settings, a lesson, weather, sites and advice."""

import tempfile
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from sqlalchemy import select, update

from rigs.bench import Bench
from rigs.requests import Pair
from rigs.rollout import examples
from rigs.weather import steady
from trapd.mqtt.requests import Setting
from trapd.office.county.advice import GRADES, AdviceRule, save_rules
from trapd.office.county.crop_stages import set_stage
from trapd.office.requests.queue import add_request
from trapd.office.rollout.lessons import add_lesson
from trapd.office.rollout.library import Library
from trapd.office.rollout.sending import send
from trapd.office.store.database import Fleet
from trapd.office.store.sites import add_sites
from trapd.office.store.tables import last_answers, requests
from trapd.office.store.traps import set_traps
from trapd.office.weather import stations
from trapd.species import TARGETS
from trapd.storage.inserts import upsert

SETTINGS, AREAS = 20, 20


def add_work(fleet: Fleet, store: str, now: datetime) -> None:
    traps = sorted(fleet.traps())
    _add_answers(fleet, traps)
    with fleet.writing() as connection:
        for n in range(SETTINGS):
            connection.execute(update(requests).values(state="applied", answered_at=now))
            setting = Setting(key="alerts.per_night.bollworm", value=str(n + 1))
            add_request(connection, traps, setting, "bench", now)
    lesson = add_lesson(Library(fleet, store), "A lesson", examples("bollworm"), "bench", now)
    send(fleet, lesson, traps, "bench", now)
    station = stations.named_station(fleet, "The county", None)
    days = steady(now.date() - timedelta(730), now.date(), low=19, high=29)
    with fleet.writing() as connection:
        stations.save_days(connection, station, days, now)
        sites = {trap: f"Site {n // 2}" for n, trap in enumerate(traps)}
        add_sites(
            connection,
            {site: f"Area {n % AREAS}" for n, site in enumerate(sorted(set(sites.values())))},
        )
        set_traps(connection, {trap: {"site": site} for trap, site in sites.items()})
        set_stage(connection, traps, now.date() - timedelta(10), "silking")
        rules = [AdviceRule(key, "silking", 3 * n, n, "Advice") for key in TARGETS for n in GRADES]
        save_rules(connection, rules)


def _add_answers(fleet: Fleet, traps: list[str]) -> None:
    """Each trap says of its key and settings what one simulated trap said."""
    with tempfile.TemporaryDirectory() as folder:
        pair = Pair(Bench(Path(folder) / "trap"), Path(folder))
        with closing(pair.trap.store):
            pair.wake()
    answer = pair.fleet.rows(select(last_answers))[0]._asdict()
    with fleet.writing() as connection:
        upsert(connection, last_answers, [answer | {"trap": trap} for trap in traps])
