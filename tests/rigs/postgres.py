"""A real PostgreSQL on loopback."""

import glob
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager

from rigs.waiting import free_port


@contextmanager
def postgres():
    """Yields its URL."""
    programs, port = max(glob.glob("/usr/lib/postgresql/*/bin")), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [f"{programs}/{program}", "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-A", "trust", "-U", "office", "-E", "UTF8", "--no-sync")
        run("pg_ctl", "-w", "-o", f"-p {port} -k {folder} -h 127.0.0.1", "start")
        try:
            yield f"postgresql://office:hunter2@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
