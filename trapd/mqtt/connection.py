"""One MQTT 5 connection that keeps to the broker's limits, with errors that say what is wrong."""

import socket
import ssl
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from trapd.config import Mqtt
from trapd.errors import TrapError, words_of
from trapd.notices import Notice
from trapd.records import Message

CONNECT_SECONDS = 15
_KEEP_ALIVE_SECONDS = 60
_OUT_OF_DATE = {9: Notice("not_yet_valid"), 10: Notice("expired")}  # OpenSSL's verify codes
# MQTT 5's reason codes.
NOT_AUTHORISED, QUOTA_EXCEEDED = 135, 151
_BAD_PASSWORD, _BAD_LOGIN_METHOD, _TAKEN_OVER, _NO_RETAIN, _NO_QOS = 134, 140, 142, 154, 155


class LoginError(TrapError):
    """The broker refuses the user name or password. Its other refusals can pass."""


class Refusal(NamedTuple):
    code: int
    name: str


class Limits(NamedTuple):
    """What a broker says that it can take."""

    packet_bytes: int = 2**28
    under_way: int = 65_535
    qos: int = 1
    retain: bool = True


def packet_bytes(message: Message) -> int:
    """Its size as a PUBLISH packet, with the longest header."""
    return 10 + len(message.topic.encode()) + len(message.encoded)


class Connection:
    """It collects what the broker sends in `heard` and `answers`, so no callback can fail.

    With `session`, it resumes what the broker kept, and the caller acknowledges each message.
    """

    def __init__(
        self,
        mqtt: Mqtt,
        client_id: str,
        will: Message | None = None,
        session: Properties | None = None,
    ) -> None:
        self.mqtt, self.place, self.limits = mqtt, mqtt.address.place, Limits()
        self.heard: deque[MQTTMessage] = deque(maxlen=None if session else 100)
        self.answers: deque[tuple[int, Refusal | None]] = deque()
        self.subscribing: dict[int, str] = {}
        self.refused_topics: dict[str, Refusal] = {}
        self._ended: Refusal | None = None
        # A broker tells that it cannot keep a will only by refusing it.
        while refusal := self._open(client_id, will, session):
            self.close()
            if refusal.code == _NO_RETAIN and self.limits.retain:
                self.limits = self.limits._replace(retain=False)
            elif refusal.code == _NO_QOS and self.limits.qos:
                self.limits = self.limits._replace(qos=0)
            else:
                raise self._refused(refusal)

    def publish(self, message: Message) -> int:
        """Returns the ticket that its answer will have."""
        retain = message.retain and self.limits.retain
        return self.client.publish(message.topic, message.encoded, self.limits.qos, retain).mid

    def subscribe(self, topic: str, retained: bool = True) -> None:
        """Without `retained`, only live messages come, marked if they were sent as retained."""
        options = SubscribeOptions(1, False, not retained, 0 if retained else 2)
        self.subscribing[self.client.subscribe(topic, options=options)[1] or 0] = topic

    def run(self, seconds: float) -> None:
        """Until something arrives, or the time is up."""
        if self.client.loop(seconds) == 0:
            return
        if self._ended and self._ended.code == _TAKEN_OVER:
            raise TrapError(Notice("broker_taken_over", place=self.place))
        if self._ended:
            raise TrapError(Notice("broker_ended", place=self.place, cause=self._ended.name))
        raise TrapError(Notice("broker_lost", place=self.place))

    def run_until(self, done: Callable[[], bool], seconds: float) -> bool:
        """It also ends when the time is up, or the connection drops."""
        deadline = time.monotonic() + seconds
        while not done() and time.monotonic() < deadline and self.client.loop(0.05) == 0:
            pass
        return done()

    def disconnect(self) -> None:
        """The broker does not send the will."""
        self.client.disconnect()

    def close(self) -> None:
        if sock := self.client.socket():
            sock.close()

    def _open(
        self, client_id: str, will: Message | None, session: Properties | None
    ) -> Refusal | None:
        self.client = client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTv5, manual_ack=bool(session)
        )
        welcome: list[Any] = []
        client.on_connect = lambda _c, _d, _flags, *answer: welcome.extend(answer)
        client.on_message = lambda _c, _d, message: self.heard.append(message)
        client.on_publish = lambda _c, _d, n, reason, _p: self.answers.append((n, _refusal(reason)))
        client.on_subscribe = lambda _c, _d, n, reasons, _p: self._subscribed(n, reasons[0])
        client.on_disconnect = lambda _c, _d, flags, reason, _p: self._dropped(flags, reason)
        if will:
            client.will_set(will.topic, will.payload, self.limits.qos, self.limits.retain)
        _dial(client, self.mqtt, session)
        if not self.run_until(lambda: bool(welcome), CONNECT_SECONDS):
            self.close()
            raise TrapError(Notice("broker_not_mqtt", place=self.place))
        reason, stated = welcome
        if not reason.is_failure:
            self.limits = Limits(
                getattr(stated, "MaximumPacketSize", self.limits.packet_bytes),
                getattr(stated, "ReceiveMaximum", self.limits.under_way),
                min(getattr(stated, "MaximumQoS", 1), self.limits.qos),
                bool(getattr(stated, "RetainAvailable", self.limits.retain)),
            )
            # paho ignores the broker's interval, and its setter refuses an open connection.
            client._keepalive = getattr(stated, "ServerKeepAlive", 0) or _KEEP_ALIVE_SECONDS
        return _refusal(reason)

    def _subscribed(self, ticket: int, reason: Any) -> None:
        topic = self.subscribing.pop(ticket, "")
        if refusal := _refusal(reason):
            self.refused_topics[topic] = refusal

    def _dropped(self, flags: Any, reason: Any) -> None:
        self._ended = _refusal(reason) if flags.is_disconnect_packet_from_server else None

    def _refused(self, refusal: Refusal) -> TrapError:
        if refusal.code in (NOT_AUTHORISED, _BAD_PASSWORD, _BAD_LOGIN_METHOD):
            return LoginError(Notice("broker_login_refused", place=self.place, cause=refusal.name))
        return TrapError(Notice("broker_refused", place=self.place, cause=refusal.name))


def _refusal(reason: Any) -> Refusal | None:
    return Refusal(reason.value, str(reason)) if reason.is_failure else None


def _dial(client: Client, mqtt: Mqtt, session: Properties | None) -> None:
    address = mqtt.address
    port = address.port or (8883 if address.scheme == "mqtts" else 1883)
    client.connect_timeout = CONNECT_SECONDS
    if address.username:
        client.username_pw_set(address.username, address.password)
    if address.scheme == "mqtts":
        client.tls_set_context(_tls(mqtt))
    try:
        client.connect(
            address.host, port, _KEEP_ALIVE_SECONDS, clean_start=not session, properties=session
        )
    except ssl.SSLCertVerificationError as error:
        if fault := _OUT_OF_DATE.get(error.verify_code):
            today = time.strftime("%Y-%m-%d")
            problem = Notice(
                "broker_certificate_dates", place=address.place, fault=fault, today=today
            )
        else:
            problem = Notice("broker_not_trusted", place=address.place, cause=error.verify_message)
        raise TrapError(problem) from error
    except OSError as error:
        raise TrapError(
            Notice("broker_unreachable", place=address.place, cause=words_of(error))
        ) from error
    # Each message waits for its acknowledgement, which Nagle's algorithm would delay.
    if sock := client.socket():
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[attr-defined]


def _tls(mqtt: Mqtt) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=mqtt.ca_file, cadata=mqtt.ca_certificate)
        if mqtt.cert_file:
            context.load_cert_chain(mqtt.cert_file, mqtt.key_file)
    except OSError as error:
        raise TrapError(Notice("broker_files_unreadable", cause=words_of(error))) from error
    return context
