"""`office serve`: the subscriber, its parts and the dashboard in one process."""

import gc
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack

from trapd.config import Mqtt
from trapd.hardware.memory import share_one_heap
from trapd.office.backups.daily_backup import DailyBackup
from trapd.office.broker.logins import broker_file
from trapd.office.broker.mosquitto import Mosquitto
from trapd.office.county.forecast_part import ForecastPart
from trapd.office.county.hand_flights import HandFlightsPart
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
_OBJECTS_OF_A_PAGE = 100_000  # which the collector need not look through while it is made
_BROKER_LEFT_OUT = "This office ran a broker before. Without --broker, no trap can reach it."


def parts_of(
    fleet: Fleet, settings: Settings, link_problem: Callable[[], str | None] = lambda: None
) -> list[Part]:
    parts: list[Part] = [Dispatcher(fleet.engine, OfficeKeys.of_store(settings.store))]
    parts += [DeskPart(fleet, settings), PhotoCounter(fleet, settings.store)]
    parts += [OpenMeteoPart(fleet, OpenMeteo.from_environment())] if settings.open_meteo else []
    parts += [StationsPart(fleet), HandFlightsPart(fleet), ForecastPart(fleet)]
    parts += [PieceServer(Library(fleet, settings.store))]
    parts += [Notifier(fleet, recipients_file(settings.store), settings.simulated, link_problem)]
    return parts


def serve(
    fleet: Fleet,
    settings: Settings,
    mqtt: Mqtt | None,
    session: str,
    on_event: Callable[[Event], None],
    stopping: threading.Event,
) -> None:
    """Until `stopping`. `mqtt` is a broker of the user's own. It may have none at all."""
    share_one_heap()
    fleet.share()
    subscriber = Subscriber(fleet, settings.simulated)
    watcher: Watcher | None = None

    def link_problem() -> str | None:
        return watcher.problem if watcher else None

    parts = parts_of(fleet, settings, link_problem)
    app = create_app(fleet, settings, link_problem=link_problem)
    backups = DailyBackup(fleet, settings, bool(subscriber.simulated))
    app.add_template_global(lambda: backups.problem, "backup_problem")
    for name in app.jinja_env.list_templates():
        app.jinja_env.get_template(name)  # or its first reader would wait for it to be compiled
    translations("zh")
    with ExitStack() as held:
        if settings.broker:
            broker = Mosquitto(fleet, settings.store, settings.broker)
            held.enter_context(broker.running())
            mqtt, session = broker.mqtt, broker.session
        elif not mqtt and broker_file(settings.store).exists():
            on_event({"event": "notice", "text": _BROKER_LEFT_OUT})
        if mqtt:
            watcher = Watcher(mqtt, subscriber, session, on_event, parts)
            watcher.stopping = stopping
        office = watcher.office if watcher else OfficeLoop(subscriber, parts)
        gc.freeze()  # or each full collection would go through every library, and hold up a page
        gc.set_threshold(_OBJECTS_OF_A_PAGE)
        address = held.enter_context(serve_dashboard(app, settings))
        on_event({"event": "notice", "text": f"The dashboard is at {address}"})
        threading.Thread(target=_do_chores, args=(office, stopping), daemon=True).start()
        threading.Thread(target=_back_up_daily, args=(backups, stopping), daemon=True).start()
        if watcher:
            watcher.run()
        stopping.wait()


def _back_up_daily(backups: DailyBackup, stopping: threading.Event) -> None:
    """It has a thread of its own, or messages to people would wait for it."""
    while not stopping.wait(_CHORE_SECONDS):
        try:
            backups.chore(utc_now())
        except Exception:
            log.exception("office: the daily backup failed, and will try again")


def _do_chores(office: OfficeLoop, stopping: threading.Event) -> None:
    """The first waits too, since a backlog at the broker goes before any chore."""
    while not stopping.wait(_CHORE_SECONDS):
        office.do_chores(utc_now())
