"""simulate: seasons on a simulated clock."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from trapd.cli.office.watch import CaFile, broker_of
from trapd.cli.progress import progress
from trapd.cli.terminal import AsJson, print_json
from trapd.config import TRAP_ID
from trapd.errors import TrapError, UsageError

_MOST_DAYS_WITH_MODEL = 366


def simulate(
    seasons: Annotated[int, typer.Option(min=1, help="How many seasons to run.")] = 1,
    seed: Annotated[int, typer.Option(min=0, help="The first season's seed.")] = 1,
    days: Annotated[int, typer.Option(min=10, max=4000)] = 90,
    faults: Annotated[bool, typer.Option(help="Seed the season with faults.")] = True,
    truth: Annotated[
        bool | None,
        typer.Option(
            "--truth/--model",
            help="Count by the tray's known truth, or with the model. "
            "By default one season of up to a year uses the model, and a longer run the truth.",
        ),
    ] = None,
    output: Annotated[Path | None, typer.Option(help="Keep the store in this new folder.")] = None,
    trap_id: Annotated[
        str | None, typer.Option("--id", "--trap", help="The trap's id. Default: season-SEED.")
    ] = None,
    url: Annotated[
        str | None, typer.Option(help="Also publish to this broker. The season then ends today.")
    ] = None,
    ca_file: CaFile = None,
    as_json: AsJson = False,
) -> None:
    """Run seasons on a simulated clock, and compare what arrived with what fell on the tray.

    The broker's password may be given in $TRAPD_BROKER_PASSWORD.
    """
    from trapd.simulation.relay import Relay
    from trapd.simulation.report import CountError
    from trapd.simulation.run import run_season

    for option, value in (("--output", output), ("--id", trap_id)):
        if value and seasons > 1:
            raise UsageError(f"{option} is for one season; leave out --seasons")
    if output and output.exists() and any(output.iterdir()):
        raise UsageError(f"--output: {output} is not empty")
    if trap_id is not None and not TRAP_ID.fullmatch(trap_id):
        raise UsageError("--id must be a trap's id, such as field-7")
    if truth is None:
        truth = seasons > 1 or days > _MOST_DAYS_WITH_MODEL
    broken, error = 0, CountError()
    with ExitStack() as held:
        relay = held.enter_context(closing(Relay(broker_of(url, ca_file)))) if url else None
        advance = held.enter_context(progress(seasons * days, "days"))
        for number in range(seasons):
            report = run_season(
                seed + number,
                days,
                faults=faults,
                truth=truth,
                keep=output,
                trap_id=trap_id,
                publish=relay.publish if relay else None,
                on_days=advance,
            )
            broken += bool(report.violations)
            error += report.count_error
            print_json(report.model_dump()) if as_json else print(report.summary(), flush=True)
    if seasons > 1 and not as_json:
        print(f"All {seasons} seasons: {error.summary()}")
    if output and not as_json:
        print(f"See it with: trapctl --config {output / 'config.yaml'} serve")
    if broken:
        raise TrapError(f"{broken} of {seasons} seasons broke a rule")
