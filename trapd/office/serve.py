"""`office serve`: the subscriber, its parts and the dashboard in one process."""

import gc
import logging
import threading
from collections.abc import Callable

from flask import Flask

from trapd.config import Mqtt
from trapd.hardware.memory import share_one_heap
from trapd.office.backups.daily_backup import DailyBackup
from trapd.office.county.forecast_part import ForecastPart
from trapd.office.dashboard.app import create_app, serve_dashboard
from trapd.office.receiving.parts import OfficeLoop, Part
from trapd.office.receiving.subscriber import Event, Subscriber
from trapd.office.receiving.watch import Watcher
from trapd.office.reports.notifications.notifier import Notifier
from trapd.office.reports.notifications.recipients import recipients_file
from trapd.office.requests.dispatcher import Dispatcher
from trapd.office.requests.keys import OfficeKeys
from trapd.office.review.part import DeskPart
from trapd.office.rollout.library import Library
from trapd.office.rollout.pieces import PieceServer
from trapd.office.settings import Settings
from trapd.office.store.database import Fleet
from trapd.office.visits.photos import PhotoCounter
from trapd.office.weather.mqtt_station import StationsPart
from trapd.office.weather.open_meteo import OpenMeteo, OpenMeteoPart
from trapd.records import utc_now
from trapd.ui.language import translations

log = logging.getLogger(__name__)
_CHORE_SECONDS = 3


def parts_of(
    fleet: Fleet, settings: Settings, link_problem: Callable[[], str | None] = lambda: None
) -> list[Part]:
    parts: list[Part] = [Dispatcher(fleet.engine, OfficeKeys.of_store(settings.store))]
    parts += [DeskPart(fleet, settings), PhotoCounter(fleet, settings.store)]
    parts += [OpenMeteoPart(fleet, OpenMeteo.from_environment())] if settings.open_meteo else []
    parts += [StationsPart(fleet), ForecastPart(fleet)]
    parts += [PieceServer(Library(fleet, settings.store))]
    parts += [Notifier(fleet, recipients_file(settings.store), settings.simulated, link_problem)]
    return parts


def serve(
    fleet: Fleet,
    settings: Settings,
    mqtt: Mqtt,
    session: str,
    on_event: Callable[[Event], None],
    stopping: threading.Event,
) -> None:
    """Until `stopping`."""
    share_one_heap()
    fleet.share()
    subscriber = Subscriber(fleet, settings.simulated)
    parts = parts_of(fleet, settings, lambda: watcher.problem)
    watcher: Watcher = Watcher(mqtt, subscriber, session, on_event, parts)
    watcher.stopping = stopping
    app = create_app(fleet, settings, link_problem=lambda: watcher.problem)
    backups = DailyBackup(fleet, settings, bool(subscriber.simulated))
    app.add_template_global(lambda: backups.problem, "backup_problem")
    gc.freeze()  # or each full collection would go through every library, and hold up a page
    with serve_dashboard(app, settings) as address:
        on_event({"event": "notice", "text": f"The dashboard is at {address}"})
        threading.Thread(
            target=_do_chores, args=(watcher.office, app, stopping), daemon=True
        ).start()
        threading.Thread(target=_back_up_daily, args=(backups, stopping), daemon=True).start()
        watcher.run()


def _back_up_daily(backups: DailyBackup, stopping: threading.Event) -> None:
    """It has a thread of its own, or messages to people would wait for it."""
    while not stopping.wait(_CHORE_SECONDS):
        try:
            backups.chore(utc_now())
        except Exception:
            log.exception("office: the daily backup failed, and will try again")


def _do_chores(office: OfficeLoop, app: Flask, stopping: threading.Event) -> None:
    """The first waits too, since a backlog at the broker goes before any chore."""
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)  # or its first reader would wait for it to be compiled
    translations("zh")
    while not stopping.wait(_CHORE_SECONDS):
        office.do_chores(utc_now())
