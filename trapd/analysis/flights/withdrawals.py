"""Takes back a pest alert. It says why, and does not repeat the alert's advice."""

from trapd.notices import Notice, as_fields, from_fields
from trapd.records import Alert

_NAMES = {
    "flight_begun": "alert_of_flight",
    "surge": "alert_of_surge",
    "peak_passed": "alert_of_peak",
    "threshold": "alert_of_threshold",
}


def withdrawn(alert: Alert, reason: str, language: str) -> Alert:
    """Its next revision. `reason` is the code of a notice."""
    said = as_fields(withdrawal_text(alert, reason), language)
    return alert.but(revision=alert.revision + 1, state="withdrawn", **said)


def withdrawal_text(alert: Alert, reason: str) -> Notice:
    if alert.kind == "unnamed":
        return Notice(reason, alert=Notice("alert_of_unnamed"))
    if alert.kind == "grade":
        named = Notice("alert_of_grade", species=alert.species, grade=alert.figures.get("grade"))
        return Notice(reason, alert=named)
    if alert.kind in _NAMES and alert.species:
        return Notice(reason, alert=Notice(_NAMES[alert.kind], species=alert.species))
    return Notice(reason, alert=from_fields(vars(alert)))


def alert_text(alert: Alert) -> str:
    """An older trap's withdrawal quotes the whole alert, with its call to scout."""
    if alert.code == "withdrawn" and alert.kind in _NAMES and alert.species:
        return withdrawal_text(alert, "withdrawn")
    return from_fields(vars(alert))
