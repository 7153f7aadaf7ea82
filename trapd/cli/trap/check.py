"""check and pins-off."""

from collections.abc import Callable
from typing import Annotated

import typer

from trapd.cli.terminal import AsJson, plain, print_json
from trapd.cli.trap.client import Client
from trapd.config import Config, config_path, load_config
from trapd.config.outputs import read_output
from trapd.errors import TrapError, UsageError


def check(
    context: typer.Context,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Also run a cycle, with its sweep.")
    ] = False,
    config_only: Annotated[
        bool, typer.Option("--config-only", help="Only read the config.")
    ] = False,
    only: Annotated[
        list[str] | None, typer.Option(metavar="PART", help="Test only this part, such as camera.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Test each part of the trap, and say what to do about any that fails."""
    from trapd.control import commands, self_test

    def report(part: str, verdict: str, text: str) -> None:
        text = text.removeprefix(f"{part}: ")
        if as_json:
            print_json({"check": part, "verdict": verdict, "text": text})
        else:
            print(f"{verdict:<5}{part:<9}{plain(text)}", flush=True)

    try:
        config = load_config(context.obj)
        self_test.check_thresholds(config)
    except UsageError as error:
        report("config", "FAIL", str(error))
        raise typer.Exit(2) from None
    report("config", "ok", f"{config_path(context.obj)}: trap {config.trap.id}")
    client = Client(config)
    checks: dict[str, Callable[[], str]] = {
        "disk": lambda: self_test.check_disk(config),
        "camera": lambda: self_test.check_camera(config, lambda: client.run(commands.preview)),
        "width": lambda: self_test.check_width(_width_of(config), _width_alert(config)),
        "model": lambda: self_test.check_model(config),
        "runtime": lambda: self_test.check_runtime(config),
        "clock": lambda: self_test.check_clock(config),
        "rtc": lambda: self_test.check_rtc(config),
        "battery": lambda: self_test.check_battery(config),
        "broker": lambda: self_test.check_broker(config),
        "cleaner": lambda: (
            self_test.check_sweep(client.run(commands.capture_now))
            if sweep and config.cleaner.kind != "none"
            else self_test.check_cleaner(config, lambda: client.run_by_name("status", {}))
        ),
    }
    if config.trap.species:
        checks["species"] = lambda: self_test.check_species(config)
    if unknown := set(only or ()) - checks.keys():
        raise UsageError(
            f"--only: there is no part {min(unknown)}; give one of {', '.join(checks)}"
        )
    checks = {part: test for part, test in checks.items() if not only or part in only}
    failed = False
    for part, test in () if config_only else checks.items():
        try:
            report(part, "ok", test())
        except self_test.AdviceError as advice:
            report(part, "note", str(advice))
        except (TrapError, OSError) as error:
            failed = True
            report(part, "FAIL", str(error))
    raise typer.Exit(int(failed))


def _width_of(config: Config) -> float | None:
    from trapd.storage.reader import reading_trap
    from trapd.tasks.trap import width_in_force

    with reading_trap(config.storage.directory) as store:
        return width_in_force(config, store.stored_state() if store else None)


def _width_alert(config: Config) -> str | None:
    """It counts only while the width that it doubts is in force."""
    from trapd.storage.reader import reading_trap

    with reading_trap(config.storage.directory) as store:
        alerts = store.raised_alerts(["width"]) if store else []
    return next((a.text for a in alerts if a.figures.get("width_mm") == _width_of(config)), None)


def pins_off(context: typer.Context) -> None:
    """Drive the cleaner's and the lamp's pins off. systemd runs this after any stop."""
    from trapd.hardware import pins

    problems: list[TrapError] = []
    driven = set()
    for what in ("cleaner", "lamp"):
        try:
            output = read_output(config_path(context.obj), what)
            if output and output.pin not in driven:
                driven.add(output.pin)
                pins.switched_off(what, output.pin, output.active_high, pins.board_factory).close()
                print(f"{what}: {output.pin} is off")
        except TrapError as error:
            problems.append(error)
    if problems:
        raise type(problems[0])("\n".join(dict.fromkeys(map(str, problems))))
