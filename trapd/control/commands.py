"""What people can ask of a trap. The command line, the field page and MQTT all call these.

A command's arguments and result can be written as JSON, so that it can cross the socket.
"""

import base64
import contextlib
import functools
import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Concatenate, ParamSpec, TypedDict, TypeVar

from pydantic import ConfigDict, validate_call

from trapd.analysis.review.accuracy import accuracy_of
from trapd.config import check_outline
from trapd.control.requests import answer_requests
from trapd.control.runtime import Runtime
from trapd.errors import TrapError
from trapd.mqtt.payloads import catch_payload
from trapd.notices import Notice, from_fields
from trapd.records import Corners
from trapd.storage import bundles
from trapd.storage.outbox import waiting
from trapd.tasks import scheduler
from trapd.tasks.catch.readings import baited_for
from trapd.tasks.cycle import Outcome, run_cycle
from trapd.tasks.publishing import pest_alerts
from trapd.tasks.review import checks, correcting
from trapd.tasks.service import lures, maintenance
from trapd.tasks.trap import outline_in_force, width_in_force
from trapd.tasks.worker.protocol import Preview, Summary
from trapd.vision.teaching.lessons import Lessons

P = ParamSpec("P")
R = TypeVar("R")
Command = Callable[Concatenate[Runtime, P], R]
COMMANDS: dict[str, Callable[..., Any]] = {}
STAGING = "incoming"
_DELIVERY_SECONDS = 30


class CycleResult(TypedDict):
    reading: dict[str, Any] | None
    problem: str | None
    swept: bool
    not_swept_because: str | None
    photo: str | None


class ServiceResult(TypedDict):
    problem: str | None
    catch_unrecorded: bool


class LureChange(TypedDict):
    """The lures now `fitted`, and the readings that were counted again, unless that `waits`."""

    fitted: list[str]
    life_days: int
    counted: int
    passed_over: int
    waits: bool


def immediate_command(function: Command[P, R]) -> Command[P, R]:
    """Registers a command that acts before it waits for the trap, if it waits at all."""
    COMMANDS[function.__name__] = function
    return function


def command(function: Command[P, R], stores: bool = True) -> Command[P, R]:
    """Registers a command. It has the trap to itself while it runs."""

    @functools.wraps(function)
    def as_job(runtime: Runtime, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with runtime.job(recover=stores):
            return function(runtime, *args, **kwargs)

    return immediate_command(as_job)


def read_only_command(function: Command[P, R]) -> Command[P, R]:
    """One that stores nothing, and so works on a full disk too."""
    return command(function, stores=False)


def run_by_name(runtime: Runtime, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """For trapctl: checks the arguments against the command's types, runs it, and delivers."""
    if name == "status":  # it changes nothing, and never waits for a job
        return {"result": runtime.status()}
    runtime.used_at = time.monotonic()
    checked = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(COMMANDS[name])
    answer = {"result": checked(runtime, **arguments)}
    if runtime.mqtt and name != "preview":
        answer["uplink"] = runtime.mqtt.deliver(_DELIVERY_SECONDS)
    if runtime.mqtt and runtime.requests and name == "capture_now":
        answer["requests"] = [one.model_dump() for one in answer_requests(runtime)]
    return answer | {"outbox": waiting(runtime.trap.store)}


@command
def capture_now(runtime: Runtime, sweep: bool = True, remote_id: str | None = None) -> CycleResult:
    trap = runtime.trap
    runtime.process.start()
    if remote_id and trap.store.has_run_command(remote_id):
        raise TrapError(Notice("command_repeated"))
    if remote_id:
        trap.store.mark_command_run(remote_id)
    maintenance.end_if_forgotten(trap)
    if trap.state.service_began:
        raise TrapError(Notice("in_service"))
    if remote_id and maintenance.warning_seconds_left(trap):
        raise TrapError(Notice("service_just_ended"))
    runtime.learn_from_reviews(at_once=True)
    scheduler.do_chores(trap)
    return _cycle_result(runtime, run_cycle(trap, sweep=sweep))


@immediate_command
def service_start(runtime: Runtime) -> CycleResult | None:
    """Locks the cleaner without waiting for a job. None if the catch was on record already."""
    with runtime.storing() as trap:
        maintenance.lock(trap)
    return record_catch(runtime)


@command
def record_catch(runtime: Runtime) -> CycleResult | None:
    outcome = maintenance.record_catch(runtime.trap)
    return _cycle_result(runtime, outcome) if outcome else None


@immediate_command
def service_done(
    runtime: Runtime,
    new_lures: Sequence[str] = (),
    new_season: bool = False,
    emptied: bool | None = None,
) -> ServiceResult:
    began = runtime.trap.state.service_began  # a Start that comes while this waits must hold
    with runtime.job() as trap:
        capture = maintenance.done(trap, began, new_lures, new_season, emptied)
        problem = capture.problem if capture else None
        return ServiceResult(problem=problem, catch_unrecorded=trap.state.catch_unrecorded)


@command
def log_ticked_lures(runtime: Runtime) -> None:
    maintenance.log_lures(runtime.trap)
    pest_alerts.update(runtime.trap.store, runtime.trap.config, runtime.trap.now().at)


@command
def log_lures(
    runtime: Runtime, species: Sequence[str], days: int | None, at: datetime | None
) -> LureChange:
    lures.log_change(runtime.trap, species, days, at)
    return _follow_lure_change(runtime, days)


@command
def take_out_lures(runtime: Runtime, species: Sequence[str], at: datetime | None) -> LureChange:
    lures.take_out(runtime.trap, species, at)
    return _follow_lure_change(runtime)


@command
def delete_lure_entries(runtime: Runtime, entry_ids: Sequence[str]) -> LureChange:
    lures.delete_entries(runtime.trap, entry_ids)
    return _follow_lure_change(runtime)


@read_only_command
def lure_log(runtime: Runtime) -> list[dict[str, Any]]:
    return [lure.model_dump(mode="json") for lure in runtime.trap.store.lure_log()]


@command
def recount(runtime: Runtime, since: datetime | None, width_mm: float | None) -> dict[str, int]:
    runtime.learn_from_reviews(at_once=True)
    return correcting.recount(runtime.trap, since, width_mm)


@command
def hand_count(runtime: Runtime, counts: dict[str, int], sequence: int | None) -> dict[str, Any]:
    """Of the reading with that number, or the latest. Returns the accuracy card."""
    trap = runtime.trap
    reading = trap.store.latest_reading()
    if sequence is not None:
        before = trap.store.last_readings(1, sequence + 1)
        reading = next((one for one in before if one.sequence == sequence), None)
    checks.note_hand_count(trap, reading.id if reading else "", counts)
    runtime.learn_from_reviews(at_once=True)
    return accuracy_of(trap.state.checks).model_dump()


@command
def teach(runtime: Runtime, staged: str) -> dict[str, Any]:
    return runtime.worker.teach(runtime.config.storage.directory / STAGING / staged)


@command
def undo_teaching(runtime: Runtime) -> int:
    """Returns how many examples the lesson had."""
    examples = Lessons(runtime.config.storage.directory).undo()
    runtime.send_status()
    return examples


@command
def install_model(runtime: Runtime, model: str, staged: str) -> None:
    directory = runtime.config.storage.directory
    bundles.install_model(directory, model, directory / STAGING / staged)
    runtime.send_status()


@command
def previous_model(runtime: Runtime) -> None:
    bundles.go_back(runtime.config.storage.directory)
    runtime.send_status()


@immediate_command
def set_width(runtime: Runtime, width_mm: float) -> None:
    with runtime.storing() as trap:
        trap.store.set_measured_width(width_mm, runtime.config.trap.photo_width_mm)


@immediate_command
def set_outline(runtime: Runtime, corners: Corners | None) -> None:
    """Saves the tray's corners, in order around it. None forgets the saved ones."""
    try:
        mended = None if corners is None else check_outline(corners)
    except ValueError as error:
        raise TrapError(Notice("outline_refused", problem=error)) from None
    with runtime.storing() as trap:
        trap.store.set_outline(mended, runtime.config.trap.tray_outline)


@read_only_command
def preview(runtime: Runtime) -> Preview:
    """Outside a service it is judged as a capture would be, against the last usable photo."""
    trap = runtime.trap
    may_differ = trap.state.service_began or trap.state.needs_fresh_capture
    reference = None if may_differ else trap.photo(trap.store.last_capture("usable"))
    with trap.lamp.lit() if trap.lamp else contextlib.nullcontext():
        return runtime.worker.preview(
            width_in_force(trap.config, trap.state),
            outline_in_force(trap.config, trap.state),
            reference,
        )


@command
def aim(runtime: Runtime) -> Preview:
    """A preview for someone who works at the trap. A good one shows that the camera is mended."""
    seen, health = preview(runtime), runtime.trap.health
    if not seen["doubt"]:
        health.report("camera", None)
    return seen


@read_only_command
def count_upload(runtime: Runtime, photo: bytes, width_mm: float) -> tuple[Summary, str]:
    """The counts, and the annotated JPEG in base 64. Nothing is stored."""
    summary, jpeg = runtime.worker.count_upload(
        photo, width_mm, baited_for(runtime.trap.store, runtime.trap.now().at)
    )
    return summary, base64.b64encode(jpeg).decode()


def _follow_lure_change(runtime: Runtime, life_days: int | None = None) -> LureChange:
    trap = runtime.trap
    totals = lures.recount_if_due(trap) or {}
    pest_alerts.update(trap.store, trap.config, trap.now().at)
    return LureChange(
        fitted=sorted(trap.store.lures_in_place(trap.now().at)),
        life_days=life_days or trap.config.alerts.lure_days,
        counted=totals.get("counted", 0),
        passed_over=totals.get("passed_over", 0),
        waits=trap.state.recount_from is not None,
    )


def _cycle_result(runtime: Runtime, outcome: Outcome) -> CycleResult:
    capture, reading = outcome.capture, outcome.reading
    problem = capture.problem
    if reading and "uncounted" in reading.flags:
        alerts = runtime.trap.store.raised_alerts(["counting", "battery"])
        problem = from_fields(vars(alerts[-1])) if alerts else Notice("photo_not_counted")
    photo = runtime.trap.photo(capture)
    return CycleResult(
        reading=catch_payload(reading) if reading else None,
        problem=problem,
        swept=outcome.swept,
        not_swept_because=outcome.not_swept_because.value if outcome.not_swept_because else None,
        photo=str(photo) if photo else None,
    )
