"""systemd's notify socket."""

import contextlib
import os
import socket


def notify(line: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with (
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender,
            contextlib.suppress(OSError),
        ):
            sender.settimeout(1)
            sender.sendto(line.encode(), "\0" + address[1:] if address[0] == "@" else address)


def watchdog_seconds() -> float:
    """How often to tell systemd that all is well."""
    return min(30, int(os.environ.get("WATCHDOG_USEC", 90_000_000)) / 3e6)
