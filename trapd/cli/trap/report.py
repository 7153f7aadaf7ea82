"""report."""

from pathlib import Path
from typing import Annotated

import typer

from trapd.cli.terminal import plain, warn
from trapd.config import config_path, load_config
from trapd.errors import UsageError
from trapd.files import write_whole


def report(
    context: typer.Context,
    output: Annotated[
        Path | None, typer.Option(help="The ZIP file. Default: trapd-report-ID.zip, here.")
    ] = None,
) -> None:
    """Pack versions, checks, logs, the last photos and the config, less its secrets, to send."""
    from trapd.control.report import report_archive

    config_file, config = config_path(context.obj), None
    config_file.open("rb").close()  # without sudo, this says to use it
    try:
        config = load_config(config_file)
    except UsageError:
        warn("The config does not load, so the report has its error and not its text.")
    output = output or Path(f"trapd-report-{config.trap.id if config else 'unknown'}.zip")
    if not output.parent.is_dir() or output.is_dir():
        raise UsageError(f"--output: {output} must be a file in a folder that exists")
    warn("Testing each part of the trap. This can take a few minutes.")
    write_whole(output, report_archive(config_file, config))
    print(f"Wrote {plain(output)} ({output.stat().st_size / 1e6:.1f} MB). It has no passwords.")
