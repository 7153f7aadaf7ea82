"""office: the dashboard, and what an office asks of its traps."""

import signal
import socket
import tempfile
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from trapd.cli.office import (
    accounts,
    backup,
    count,
    logins,
    notify,
    requests,
    rollout,
    tokens,
    watch,
)
from trapd.cli.office.stores import opened_alone
from trapd.cli.terminal import Store, new_app, warn
from trapd.config import Mqtt
from trapd.errors import UsageError
from trapd.office.settings import BACKUPS_MB, PICTURES_MB, PORT, Settings

office = new_app(about="Run a county's traps from the office.")
office.add_typer(accounts.account, name="account")
office.add_typer(tokens.token, name="token")
office.add_typer(logins.trap, name="trap")
office.add_typer(rollout.lesson, name="lesson")
office.add_typer(rollout.model, name="model")
office.add_typer(notify.notify, name="notify")
Port = Annotated[int, typer.Option(min=1, max=65535, help="The dashboard's port.")]


@office.callback()
def _group() -> None:
    """Run a county's traps from the office."""


@office.command()
def serve(
    store: Store = "fleet.sqlite",
    broker: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Run a broker, which traps reach at this address."),
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(envvar="TRAPD_BROKER", help="Use a broker of your own: mqtts://user@host."),
    ] = None,
    port: Port = PORT,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Any other needs an account.")
    ] = "127.0.0.1",
    name: Annotated[
        list[str] | None, typer.Option(help="A host name by which people reach the dashboard.")
    ] = None,
    tiles: Annotated[
        str | None,
        typer.Option(envvar="TRAPD_TILES", help="The map's tiles: https://HOST/{z}/{x}/{y}.png"),
    ] = None,
    tiles_credit: Annotated[str, typer.Option(help="The credit that the tiles ask for.")] = "",
    pictures_mb: Annotated[
        int, typer.Option(min=5, help="The room for each trap's pictures. The oldest make way.")
    ] = PICTURES_MB,
    backup_folder: Annotated[
        Path | None, typer.Option(help="Where the daily backups go. Default: beside the store.")
    ] = None,
    backups_mb: Annotated[
        int, typer.Option(min=0, help="The room for the daily backups. With 0, none is made.")
    ] = BACKUPS_MB,
    ca_file: watch.CaFile = None,
    session: watch.Session = None,
    simulated: watch.Simulated = False,
    open_meteo: Annotated[
        bool,
        typer.Option("--open-meteo", help="Ask Open-Meteo. It learns each place, to 25 km."),
    ] = False,
) -> None:
    """Serve the dashboard, and store what traps send. Hand counts need no broker.

    The password for --url may be given in $TRAPD_BROKER_PASSWORD.
    """
    if broker and url:
        raise UsageError("give either --broker, or a broker of your own in --url or $TRAPD_BROKER")
    settings = Settings(
        store=store,
        host=host,
        port=port,
        names=tuple(name or ()),
        tiles=tiles,
        tiles_credit=tiles_credit,
        pictures_mb=pictures_mb,
        backup_folder=backup_folder,
        backups_mb=backups_mb,
        simulated=simulated,
        open_meteo=open_meteo,
        broker=broker,
    )
    run_office(settings, watch.broker_of(url, ca_file) if url else None, session, watch.print_news)


@office.command()
def demo(port: Port = PORT, traps: Annotated[int, typer.Option(min=1, max=12)] = 12) -> None:
    """Try the office on simulated traps that answer requests. Nothing is kept."""
    from trapd.simulation.county import PLACES
    from trapd.simulation.county_trap import WAKE_SECONDS
    from trapd.simulation.demo import new_office, running_traps

    def announce(event: dict[str, Any]) -> None:
        if event["event"] == "connected":
            warn(f"The dashboard is at http://127.0.0.1:{port}/. Ctrl-C ends the demo.")
            warn(f"The traps appear one by one, and then wake every {WAKE_SECONDS} seconds.")
            warn(f"For other commands, give --store {store}")

    with socket.create_server(("127.0.0.1", 0)) as free:
        broker = f"127.0.0.1:{free.getsockname()[1]}"
    with tempfile.TemporaryDirectory(prefix="trapd-demo-") as name:
        store = f"{name}/fleet.sqlite"
        with running_traps(new_office(store, broker, PLACES[:traps]), Path(name)):
            settings = Settings(store, port=port, simulated=True, backups_mb=0, broker=broker)
            run_office(settings, None, None, announce)


def run_office(
    settings: Settings,
    mqtt: Mqtt | None,
    session: str | None,
    on_event: Callable[[dict[str, Any]], None],
) -> None:
    if not find_spec("segno"):
        raise UsageError("office: the dashboard needs trapd's `office` extra; install it")
    from trapd.office import serve as serving

    stopping = threading.Event()
    with opened_alone(settings.store, stopping) as fleet:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        session = session or watch.session_of(fleet, None)
        serving.serve(fleet, settings, mqtt, session, on_event, stopping)


office.command()(logins.login)
office.command()(requests.key)
# A longitude may begin with a minus.
office.command("set", context_settings={"ignore_unknown_options": True})(requests.set_)
office.command()(requests.unset)
office.command()(requests.requests)
office.command()(requests.cancel)
office.command()(count.count)
office.command()(backup.backup)
office.command()(backup.restore)
