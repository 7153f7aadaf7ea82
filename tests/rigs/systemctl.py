#!/usr/bin/python3
"""Stands in for systemctl in a root where systemd does not run.

It starts the installed unit as its user, with its environment, working directory and bind mounts,
and with a read-only root as ProtectSystem=strict gives. The unit's other limits are left out.
"""

import contextlib
import os
import re
import select
import signal
import socket
import string
import subprocess
import sys
import time
from pathlib import Path

UNIT = sys.argv[-1]
PID, LOG, NOTIFY = Path(f"/run/{UNIT}.pid"), Path(f"/var/log/{UNIT}.log"), f"/run/{UNIT}.notify"


def values(key):
    lines = Path(f"/etc/systemd/system/{UNIT}.service").read_text().splitlines()
    return [word for line in lines if line.startswith(f"{key}=") for word in words(line)]


def words(line):
    return line.partition("=")[2].lstrip("-").split()


def launch(key):
    (user,) = values("User")
    writable = [f"/var/lib/{name}" for name in values("StateDirectory")]
    writable += [f"/var/cache/{name}" for name in values("CacheDirectory")]
    steps = [f"umask {values('UMask')[0]}"]
    for folder in writable:
        steps += [f"mkdir -p {folder}", f"chown {user}: {folder}", f"mount -B {folder} {folder}"]
    steps += [f"mount -B -o ro {pair.replace(':', ' ')}" for pair in values("BindReadOnlyPaths")]
    steps += ["mount -t tmpfs tmpfs /tmp" for _ in values("PrivateTmp")]
    steps += ["mount -o remount,bind,ro /", f"cd {(values('WorkingDirectory') or ['/'])[0]}"]
    steps += [f'exec setpriv --reuid {user} --regid {user} --init-groups --no-new-privs "$@"']
    env = dict(pair.split("=") for pair in values("Environment"))
    for file in values("EnvironmentFile"):
        env |= dict(re.findall(r"^(\w+)=(.*)", Path(file).read_text(), re.M))
    command = string.Template(" ".join(values(key))).substitute(env).split()
    with LOG.open("ab") as log:
        return subprocess.Popen(
            ["unshare", "--mount", "sh", "-c", " && ".join(steps), "sh", *command],
            env=env | {"NOTIFY_SOCKET": NOTIFY, "PATH": "/usr/sbin:/usr/bin"},
            stdout=log,
            stderr=log,
            start_new_session=True,
        )


def start():
    if values("Type") != ["notify"]:
        PID.write_text(str(launch("ExecStart").pid))
        return
    Path(NOTIFY).unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(NOTIFY)
        os.chmod(NOTIFY, 0o666)
        daemon = launch("ExecStart")
        while not (select.select([listener], [], [], 0.5)[0] and listener.recv(99) == b"READY=1"):
            if daemon.poll() is not None:
                sys.exit(f"{UNIT}.service failed:\n{LOG.read_text()}")
    PID.write_text(str(daemon.pid))


def stop():
    if PID.exists():
        pid = int(PID.read_text())
        PID.unlink()
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        while Path(f"/proc/{pid}").exists():
            time.sleep(0.2)
        if values("ExecStopPost"):
            launch("ExecStopPost").wait()


if __name__ == "__main__":
    verb = sys.argv[1]
    if verb in ("stop", "disable"):
        stop()
    if verb == "start":
        start()
    if verb == "show":
        print(PID.read_text() if PID.exists() else 0)
    if verb in ("enable", "disable"):
        os.execv("/usr/bin/systemctl", ["systemctl", "--root=/", verb, UNIT])
