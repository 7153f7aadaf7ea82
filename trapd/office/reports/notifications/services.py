"""Sends one message through Apprise, and keeps its URL out of every log and error."""

import ast
import json
import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from trapd.errors import TrapError, UsageError
from trapd.notices import Notice
from trapd.office.reports.notifications.urls import for_apprise, without_secrets

_ANSWER_SECONDS, _SEND_SECONDS = 45, 120
# DingTalk, Feishu and Lark take a request of 20,000 bytes. The rest is for its other fields.
_MOST_BYTES = 19_000
_LONGEST_CAUSE = 300
_ERROR, _ANSWER = "Socket Exception:", "Response Details:"
_COMMON_CAUSES = {
    "connection_refused": r"\[Errno 111\]",
    "no_network": r"\[Errno (101|113)\]",
    "message_host_unknown": r"\[Errno -[235]\]",
    "message_certificate": "CERTIFICATE_VERIFY_FAILED",
    "message_login_refused": r"^ *\(53[45],",
    "message_no_answer": "timed out",
}


class Service:
    def __init__(self, url: str) -> None:
        import apprise  # it takes memory, and an office with no recipient goes without

        for name in ("apprise", "urllib3"):  # each may log a URL
            logging.getLogger(name).propagate = False
        logging.getLogger("apprise").setLevel(logging.DEBUG)  # it gives causes only in its log
        asset = apprise.AppriseAsset(
            app_id="trapd", app_desc="trapd", app_url="", service_timeout=_SEND_SECONDS
        )
        plugin: Any = apprise.Apprise.instantiate(for_apprise(url), asset)
        if plugin is None:
            raise UsageError(Notice("recipient_url_unknown"))
        # Its own 4 s would take a slow server's success for a failure, and send the message twice.
        plugin.socket_read_timeout = max(plugin.socket_read_timeout, _ANSWER_SECONDS)
        plugin.socket_connect_timeout = max(plugin.socket_connect_timeout, _ANSWER_SECONDS)
        # One line that is too long would be refused for good, and hold up all after it.
        if plugin.overflow_mode == apprise.OverflowMode.UPSTREAM:
            plugin.overflow_mode = apprise.OverflowMode.SPLIT
        self._url, self._plugin, self._apprise = url, plugin, apprise.Apprise(plugin, asset)
        self.name = str(plugin.service_name)

    def takes(self, title: str, text: str) -> bool:
        """Whether they fit one message. In JSON, a Chinese character is sent as six bytes."""
        whole = f"{title}\r\n{text}"
        size = len(whole.encode() if self._plugin.maxlen_in_bytes else whole)
        return size <= self._plugin.body_maxlen and len(json.dumps(whole)) <= _MOST_BYTES

    def send(self, title: str, text: str) -> None:
        with self._apprise.notify(
            text, title, body_format="text", timeout=_SEND_SECONDS, log_level=logging.DEBUG
        ) as result:
            if not result:
                cause = self._cause(result.logs())
                raise TrapError(Notice("message_not_sent", service=self.name, cause=cause))

    def _cause(self, log: Iterable[Any]) -> str:
        said = []
        for entry in log:
            if entry.message.startswith(_ERROR):
                error = entry.message.removeprefix(_ERROR)
                for code, pattern in _COMMON_CAUSES.items():
                    if re.search(pattern, error):
                        return Notice(code)
                said.append(re.sub(r".*with url: \S+", "", error))
            elif entry.message.startswith(_ANSWER):
                said.append(_readable(entry.message.removeprefix(_ANSWER).strip()))
            elif entry.level in ("WARNING", "ERROR"):
                said.append(entry.message)
        text = without_secrets(" ".join(said), self._url)
        printable = "".join(letter if letter.isprintable() else " " for letter in text)
        return " ".join(printable.split())[:_LONGEST_CAUSE] or Notice("message_no_answer")


def _readable(answer: str) -> str:
    """Apprise logs a server's answer as Python writes bytes, which hides any Chinese."""
    with suppress(ValueError, SyntaxError, AttributeError, RecursionError):
        answer = ast.literal_eval(answer).decode(errors="replace")
        answer = json.dumps(json.loads(answer), ensure_ascii=False)
    return answer
