"""The commands that keep running: serve, and the daemon itself."""

from typing import Annotated

import typer

from trapd.cli.terminal import ConfigFile, log_everything
from trapd.config import config_path, load_config


def serve(
    context: typer.Context,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: page.port.")] = None,
) -> None:
    """Serve the field page without a daemon. Nothing happens on the schedule."""
    from trapd import daemon

    config = load_config(context.obj)
    page = config.page.model_copy(update={"enabled": True, "port": port or config.page.port})
    log_everything()
    daemon.run(
        config.model_copy(update={"page": page}), config_path(context.obj), on_schedule=False
    )


def run_daemon(config: ConfigFile = None) -> None:
    """Run a moth trap on its schedule."""
    from trapd import daemon

    log_everything()
    daemon.run(load_config(config), config_path(config))
