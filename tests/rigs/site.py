"""A trap's folder, worked through the real commands."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml

from rigs.waiting import free_port, until
from trapd.config import load_config
from trapd.control.unix_socket import ask_daemon
from trapd.storage.reader import reading_trap
from trapd.vision.bundle import SHIPPED

BIN = Path(sys.executable).parent
REPOSITORY = Path(__file__).parents[2]


class Site:
    def __init__(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        self.folder, self.file, self.storage = folder, folder / "trap.yaml", folder / "data"
        self.processes, self.env, self.port = [], dict(os.environ), free_port()
        self.sections = {
            "trap": {"id": "field-7", "timezone": "Asia/Shanghai", "photo_width_mm": 400},
            "camera": {"kind": "simulated", "size": "2000x1500"},
            "cleaner": {"kind": "simulated", "pulse_seconds": 0.2},
            "storage": {"directory": "data", "min_free_mb": 0},
            "page": {"port": self.port},
            "model": {"directory": str(SHIPPED)},
        }
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()

    def configure(self, **sections):
        self.sections |= sections
        self.file.write_text(yaml.safe_dump(self.sections, allow_unicode=True), "utf-8")
        return self

    def use(self, camera, **more):
        return self.configure(camera={"kind": "http", "url": camera.url, **more})

    @property
    def config(self):
        return load_config(self.file)

    def trapctl(self, *arguments, status=0):
        command = [BIN / "trapctl", "--config", self.file, *map(str, arguments)]
        done = subprocess.run(
            command,
            capture_output=True,
            encoding="utf-8",
            env=self.env,
            cwd=self.folder,
            timeout=300,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, status=0):
        return json.loads(self.trapctl(*arguments, "--json", status=status).stdout)

    def start(self, program, *arguments):
        """Its output goes to the file `process.log`."""
        log = self.folder / f"process-{len(self.processes)}.log"
        with log.open("wb") as file:
            command = [BIN / program, "--config", self.file, *map(str, arguments)]
            process = subprocess.Popen(
                command, stdout=file, stderr=file, env=self.env, cwd=self.folder
            )
        process.log = log
        self.processes.append(process)
        return process

    def daemon(self, program="trapd", *arguments):
        process = self.start(program, *arguments)
        until(lambda: process.poll() is not None or "is running" in process.log.read_text())
        assert ask_daemon(self.storage, "status", {}), process.log.read_text()
        return process

    def readings(self):
        with reading_trap(self.storage) as store:
            return list(store.readings()) if store else []

    def captures(self):
        with reading_trap(self.storage) as store:
            return store.captures_where() if store else []

    def timeline(self):
        file = self.storage / "simulated-pin.log"
        lines = file.read_text().splitlines() if file.exists() else []
        return [(float(at), int(level)) for at, level in map(str.split, lines)]

    def pulses(self):
        return sum(level for _, level in self.timeline())
