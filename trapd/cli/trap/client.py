"""Has a command run by the daemon or, where none runs, by this process."""

import inspect
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from pydantic_core import to_jsonable_python

from trapd.cli.terminal import warn
from trapd.config import Config
from trapd.control.lock import retry_while_busy
from trapd.control.unix_socket import ask_daemon
from trapd.files import make_folder
from trapd.records import new_id

if TYPE_CHECKING:
    from trapd.control.commands import Command

P = ParamSpec("P")
R = TypeVar("R")
_LOCK_WAIT_SECONDS = 180


class Client:
    """After a command, `delivery` has the `outbox`'s length and any `uplink` problem."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.delivery: dict[str, Any] = {}

    def run(self, command: "Command[P, R]", /, *args: P.args, **kwargs: P.kwargs) -> R:
        arguments = inspect.signature(command).bind(None, *args, **kwargs).arguments
        del arguments["runtime"]
        return self.run_by_name(command.__name__, to_jsonable_python(arguments))

    def run_by_name(self, name: str, arguments: dict[str, Any]) -> Any:
        def attempt() -> dict[str, Any]:
            answer = ask_daemon(self.config.storage.directory, name, arguments)
            return answer or self._run_here(name, arguments)

        self.delivery = retry_while_busy(attempt, _LOCK_WAIT_SECONDS)
        if problem := self.delivery.get("uplink"):
            warn(f"{problem}. {self.delivery['outbox']} messages wait in the outbox.")
        return self.delivery.pop("result")

    def _run_here(self, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
        from trapd.control.commands import run_by_name
        from trapd.control.runtime import open_runtime

        with open_runtime(self.config) as runtime:
            if runtime.mqtt and name != "preview":
                runtime.mqtt.start()
            return run_by_name(runtime, name, arguments)


@contextmanager
def staging(config: Config) -> Iterator[Path]:
    """A folder that the daemon can read, which a user's own files may not be."""
    from trapd.control.commands import STAGING

    os.umask(0o007)
    make_folder(config.storage.directory / STAGING)
    folder = config.storage.directory / STAGING / new_id()
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder)
