"""A recipient's URL as a person writes it, and what in it is secret."""

import re
from urllib.parse import parse_qsl, quote, unquote

from trapd.errors import UsageError
from trapd.notices import Notice

# Apprise takes WeCom's own address as it is, but not DingTalk's.
_DINGTALK = re.compile(r"https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)")
# Mail and webhooks have a login and a host. Other services give @ and : meanings of their own.
_WITH_LOGIN = re.compile(
    r"(?P<scheme>(?:mailto|json|xml|form)s?://)(?:(?P<login>.+?)@)??"
    r"(?P<host>[\w.-]+|\[[\da-f:]+\])(?P<port>:\d+)?(?P<path>/[^?]*)?(?P<query>\?[^?=]+=[^?]*)?",
    re.IGNORECASE,
)
_OPEN_OPTIONS = ("from", "to", "cc", "bcc", "smtp", "mode", "rto", "cto", "verify", "format")


def for_apprise(url: str) -> str:
    """Apprise would cut a login at an @, a # or a second colon, and use what is left."""
    found = _WITH_LOGIN.fullmatch(url)
    if not (found and found["login"]):
        return _DINGTALK.sub(r"dingtalk://\1", url)
    login = ":".join(quote(part, safe="%") for part in found["login"].split(":", 1))
    return found["scheme"] + login + url[found.end("login") :]


def check_one_meaning(url: str) -> None:
    """An @ after a slash may end a password. A path of mail addresses stands in place of `to`."""
    found = _WITH_LOGIN.fullmatch(url)
    if not (found and "@" in (found["path"] or "")):
        return
    if not _is_mail(url) or re.search("[?&]to=", found["query"] or ""):
        raise UsageError(Notice("recipient_url_unclear"))


def without_secrets(text: str, url: str) -> str:
    """A server's answer may quote a token or a password, whole, in pieces or encoded."""
    for secret in sorted(_secrets(url), key=len, reverse=True):
        # A short one would also match inside innocent words.
        pattern = re.escape(secret) if len(secret) > 5 else rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(pattern, "…", text, flags=re.IGNORECASE)
    text = re.sub(r"(?i)\b(basic|bearer) \S+", "…", text)
    return re.sub(r"(?=[a-zA-Z+/%]*[\d=])[a-zA-Z\d+/%=]{20,}", "…", text)


def _secrets(url: str) -> set[str]:
    """All but the options' names, and where a mail goes. Any other host may be a token."""
    url = for_apprise(url)
    place, _, query = url.partition("://")[2].partition("?")
    login, _, place = place.rpartition("@")
    pieces = [*login.split(":", 1), *([] if _is_mail(url) else place.split("/"))]
    pieces += [value for name, value in parse_qsl(query) if name.lower() not in _OPEN_OPTIONS]
    pieces += [unquote(piece) for piece in pieces]
    if _is_mail(url):  # the words of a login such as li@example.org are in the host's name too
        words = re.findall(r"[^\W_]{3,}", unquote(login.partition(":")[2]))
    else:
        words = re.findall(r"[^\W_]{4,}", " ".join(pieces))
    return {*pieces, *words} - {""}


def _is_mail(url: str) -> bool:
    return url.lower().startswith("mailto")
