"""Reads the form for a hand count of a camera's tray."""

from collections.abc import Mapping

from flask import abort

from trapd.records import MOST_BY_HAND
from trapd.ui.language import gettext as _

_FIELD = "count-"


def counts_in(form: Mapping[str, str]) -> dict[str, int]:
    given = {
        name.removeprefix(_FIELD): text.strip()
        for name, text in form.items()
        if name.startswith(_FIELD) and text.strip()
    }
    whole = [text.isdecimal() and len(text) < 9 for text in given.values()]
    if not given or not all(whole) or max(map(int, given.values())) > MOST_BY_HAND:
        abort(422, _("Give at least one count, as a whole number up to %(n)s.", n=MOST_BY_HAND))
    return {key: int(text) for key, text in given.items()}
