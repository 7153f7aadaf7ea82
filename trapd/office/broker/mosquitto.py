"""Runs Mosquitto as the office's child, and keeps its logins, ACL and certificate up to date."""

import hashlib
import logging
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from importlib.resources import files

from trapd.config import Mqtt
from trapd.errors import TrapError, UsageError, words_of
from trapd.files import write_whole
from trapd.mqtt.connection import Connection
from trapd.mqtt.home_assistant import discovery_level
from trapd.office.broker import logins
from trapd.office.broker.authority import broker_certificate, public_certificate
from trapd.office.settings import broker_address, is_loopback
from trapd.office.store.database import Fleet
from trapd.office.store.files import beside_store
from trapd.records import utc_now

log = logging.getLogger(__name__)
_RENEW_AFTER = timedelta(days=30)
_LOOK_SECONDS, _RETRY_SECONDS, _FOLLOW_SECONDS = 0.2, 5, 5
_START_SECONDS, _STOP_SECONDS = 120, 20
_IN_FORCE = "in-force"  # a file with a digest of the logins that Mosquitto has been told of
_SETTINGS = """\
certfile certificate.pem
keyfile certificate.pem
allow_anonymous false
password_file passwords
acl_file acl
persistence true
autosave_interval 10
max_queued_messages 1000000
max_packet_size 400000
log_dest stderr
log_type error
"""


class Mosquitto:
    """`mqtt` is the office's own login, and `session` a name for its session that no trap can
    guess, and so none can end.
    """

    def __init__(
        self, fleet: Fleet, store: str, address: str, clock: Callable[[], datetime] = utc_now
    ) -> None:
        self.store, self.address, self.clock = store, broker_address(address), clock
        self.folder = beside_store(store, "mosquitto")
        self._program = shutil.which("mosquitto", path=f"{os.environ.get('PATH')}:/usr/sbin") or ""
        if not self._program:
            raise UsageError("broker: it needs Mosquitto; install it with `apt install mosquitto`")
        self._broker = logins.set_address(fleet, store, self.address.place)
        # Traps may know this machine by a router's address, so it listens on all of its own.
        self._is_private = is_loopback(self.address.host)
        self._local = self.address if self._is_private else self.address._replace(host="127.0.0.1")
        password, self._password_hash = logins.new_password()
        self.mqtt = Mqtt.model_validate(
            {
                "url": f"mqtts://{logins.OFFICE}@{self._local.place}",
                "password": password,
                "ca_certificate": public_certificate(self._broker.authority),
            }
        )
        self.session = f"office-{hashlib.sha256(self._broker.authority.encode()).hexdigest()[:32]}"
        self._process: subprocess.Popen[bytes] | None = None
        self._written_at = clock()
        self._seen: tuple[int, int] | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """It answers when the block begins."""
        done = threading.Event()
        # One thread starts each Mosquitto, since the kernel ends it when that thread ends.
        with ThreadPoolExecutor(1) as keeper:
            try:
                keeper.submit(self._start).result()
                keeper.submit(self._keep_running, done)
                yield
            finally:
                done.set()
                keeper.submit(self._stop).result()

    def _keep_running(self, done: threading.Event) -> None:
        said = None
        while not done.wait(_LOOK_SECONDS):
            try:
                if self._process and self._process.poll() is not None:
                    self._start()
                    log.error("broker: Mosquitto had ended, and runs again")
                self._follow_changes()
                said = None
            except Exception as error:  # such as a full disk: the thread must outlive it
                if str(error) != said:
                    log.error("%s; trying again", error)
                said = str(error)
                done.wait(_RETRY_SECONDS)

    def _follow_changes(self) -> None:
        """On SIGHUP, Mosquitto reads its files again, and drops a client whose login is gone."""
        stat = logins.broker_file(self.store).stat()
        seen = stat.st_ino, stat.st_mtime_ns
        if seen == self._seen and abs(self.clock() - self._written_at) < _RENEW_AFTER:
            return
        self._broker = logins.read_broker(self.store) or self._broker
        self._write_files()
        if self._process:
            self._process.send_signal(signal.SIGHUP)
        (self.folder / _IN_FORCE).write_text(_digest(self._broker))
        self._seen = seen

    def _start(self) -> None:
        self._check_port()
        self._write_files()
        kept = self.folder / "mosquitto.db"
        has_started = self._launch()
        if not has_started and kept.exists():
            # Traps send again whatever the office's receipts lack.
            log.error("broker: Mosquitto did not start, so it tries without %s", kept)
            kept.replace(f"{kept}.damaged")
            has_started = self._launch()
        if not has_started:
            raise TrapError("broker: Mosquitto did not start; its own message is above")
        (self.folder / _IN_FORCE).write_text(_digest(self._broker))

    def _check_port(self) -> None:
        """The Mosquitto of an office that has just been killed needs a moment to end."""
        host, port = self._local.host, self._local.port
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        deadline = time.monotonic() + 2
        while True:
            try:
                socket.create_server((host, port), family=family).close()
                return
            except OSError as error:
                if time.monotonic() > deadline:
                    raise TrapError(
                        f"broker: cannot listen on port {port} ({words_of(error)}); stop the "
                        "program that has it, or give --broker another port"
                    ) from None
            time.sleep(_LOOK_SECONDS)

    def _launch(self) -> bool:
        """False if it ends at once. It has a session of its own, since Ctrl-C is for the office."""
        command = ["setpriv", "--pdeathsig", "TERM", self._program, "-c", "mosquitto.conf"]
        self._process = subprocess.Popen(
            command, cwd=self.folder, stdin=subprocess.DEVNULL, start_new_session=True
        )
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None:
            try:
                Connection(self.mqtt, f"{self.session}-check").disconnect()
                return True
            except TrapError:
                if time.monotonic() > deadline:
                    self._stop()
                    raise
            time.sleep(0.05)
        return False

    def _stop(self) -> None:
        (self.folder / _IN_FORCE).unlink(missing_ok=True)
        if self._process:
            self._process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            self._process.kill()
            self._process.wait()

    def _write_files(self) -> None:
        broker, now = self._broker, self.clock()
        # A trap keeps the address that it was given, so the certificate has the earlier ones too.
        hosts = {self.address.host, self._local.host, *(one.host for one in broker.logins.values())}
        hashes = {name: login.password_hash for name, login in broker.logins.items()}
        hashes[logins.OFFICE] = self._password_hash
        listener = f"listener {self.address.port} {self.address.host if self._is_private else ''}"
        # As another user it could not read these files, and would outlive the office.
        user = "user root\n" if os.geteuid() == 0 else ""
        texts = {
            "mosquitto.conf": f"{listener.strip()}\n{_SETTINGS}{user}",
            "certificate.pem": broker_certificate(broker.authority, hosts, now),
            "passwords": "".join(f"{name}:{hashed}\n" for name, hashed in hashes.items()),
            "acl": _acl(broker),
        }
        self.folder.mkdir(0o700, exist_ok=True)
        for name, text in texts.items():
            write_whole(self.folder / name, text.encode(), private=True)
        self._written_at = now


def wait_for_broker(store: str) -> None:
    """After a change of the logins: until the office's Mosquitto has it, if that runs."""
    file, broker = beside_store(store, "mosquitto") / _IN_FORCE, logins.read_broker(store)
    deadline = time.monotonic() + _FOLLOW_SECONDS
    with suppress(FileNotFoundError):
        while broker and file.read_text() != _digest(broker) and time.monotonic() < deadline:
            time.sleep(0.02)


def _digest(broker: logins.BrokerFile) -> str:
    return hashlib.sha256(broker.model_dump_json(include={"logins"}).encode()).hexdigest()


def _acl(broker: logins.BrokerFile) -> str:
    lines = [(files("trapd.office.broker") / "trapd.acl").read_text("utf-8")]
    for trap in broker.traps:
        level = discovery_level(trap)
        if level != trap:
            lines.append(f"user {trap}\ntopic write homeassistant/+/{level}/+/config\n")
    return "\n".join(lines)
