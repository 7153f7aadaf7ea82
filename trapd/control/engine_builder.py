"""Rebuilds the TensorRT engines in the background, while ONNX Runtime does the counting."""

import logging
import subprocess
import sys
import time
from pathlib import Path

from trapd.files import write_whole
from trapd.storage.bundles import ENGINES
from trapd.tasks.trap import Trap
from trapd.vision.engine_log import read_engine_log

log = logging.getLogger(__name__)
_LONGEST_SECONDS = 3600


class EngineBuilder:
    """A build drains a battery. So it runs at most once a reading, and not after it failed."""

    def __init__(self, config_file: Path) -> None:
        self.config_file = config_file
        self._process: subprocess.Popen[bytes] | None = None
        self._began = 0.0

    @property
    def busy(self) -> bool:
        if self._process and time.monotonic() - self._began > _LONGEST_SECONDS:
            self.stop()
        return self._process is not None and self._process.poll() is None

    def build_if_needed(self, trap: Trap) -> None:
        capture = trap.store.last_capture("usable")
        if self.busy or not (capture and capture.count and capture.count.runtime_note):
            return
        folder = trap.store.directory / ENGINES
        tried = folder / "tried-after"
        if tried.exists() and tried.read_text() == capture.id:
            return
        if not read_engine_log(folder).worth_building:
            return
        if trap.health.battery_is_low(trap.read_volts):
            return
        log.info("building TensorRT engines, because %s", capture.count.runtime_note)
        write_whole(tried, capture.id.encode())
        trapctl = [sys.executable, "-m", "trapd.cli", "--config", str(self.config_file)]
        self._process = subprocess.Popen([*trapctl, "engine", "build", "--unasked"], cwd="/")
        self._began = time.monotonic()

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None
