"""The lines of a message, in the reader's language. What a trap wrote stays plain text."""

from collections.abc import Collection
from datetime import datetime, tzinfo

from trapd.analysis.flights.withdrawals import alert_text
from trapd.notices import Notice, in_language
from trapd.office.county.forecasts import dates_for_alert, failing_alone
from trapd.office.reports.notifications.lines import NO_TRAP
from trapd.office.store.traps import KnownTrap
from trapd.records import EARLIEST_DATE, Alert
from trapd.storage.history import Database

_LONGEST_TEXT = 500
_TRAPS_IN_TITLE = 3
_GRADE_MARKS = {2: "🔵", 3: "🟡", 4: "🟠", 5: "🔴"}  # as on the map
# In a chat, these would make a link or call everyone.
_HARMLESS = str.maketrans("<>@", "＜＞＠")


def wording_of(store: Database, alert: Alert) -> list[str]:
    """The sentences that tell of an alert. Each is a notice, where it can be."""
    sentences = [alert_text(alert)]
    if alert.kind == "grade" and alert.state == "raised":
        return [_GRADE_MARKS.get(alert.figures.get("grade", 0), ""), *sentences]
    with failing_alone(alert.trap):
        if dates := dates_for_alert(store, alert):
            sentences.append(dates)
    return sentences


def overdue_wording(last_reading: datetime | None, zone: tzinfo) -> list[str]:
    if last_reading is None or last_reading < EARLIEST_DATE:
        return [Notice("message_overdue")]
    return [Notice("message_overdue_since", day=last_reading.astimezone(zone).date())]


def line_of(trap: KnownTrap, day: str, sentences: list[str], simulated: bool, language: str) -> str:
    gap = " " if language == "en" else ""
    text = gap.join(_plain(in_language(one, language))[:_LONGEST_TEXT] for one in sentences)
    title = f"{_plain(trap.name)} ({trap.id})" if trap.name else trap.id
    line = Notice("message_line", trap=title, day=day, text=text)
    return in_language(Notice("message_simulated", line=line) if simulated else line, language)


def office_line(at: datetime, text: str, simulated: bool, language: str) -> str:
    words = _plain(in_language(text, language))[:_LONGEST_TEXT]
    line = Notice("message_of_office", moment=f"{at:%Y-%m-%d %H:%M %Z}", text=words)
    return in_language(Notice("message_simulated", line=line) if simulated else line, language)


def title_of(traps: Collection[str], language: str) -> str:
    if NO_TRAP in traps:
        return in_language(Notice("message_title_office"), language)
    if len(traps) > _TRAPS_IN_TITLE:
        return in_language(Notice("message_title_many", traps=len(traps)), language)
    return in_language(Notice("message_title", traps=", ".join(sorted(traps))), language)


def _plain(text: str) -> str:
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return " ".join(printable.translate(_HARMLESS).split())
