"""Who is told of alerts, and what they were sent. A recipient's URL never comes to a page."""

import re
from typing import Any

from flask import Blueprint, abort, flash, redirect, render_template, request, url_for
from sqlalchemy import select

from trapd.errors import TrapError, UsageError
from trapd.notices import LANGUAGES
from trapd.office.dashboard.context import fleet, now, settings, user_name
from trapd.office.reports.notifications import editing
from trapd.office.reports.notifications.recipients import TOPICS, read_recipients, recipients_file
from trapd.office.reports.notifications.sending import backlogs, send_test
from trapd.office.store.tables import notifications
from trapd.ui.language import gettext as _
from trapd.ui.language import translated

pages = Blueprint("messages", __name__)
_SHOWN = 50
# Some of Apprise's other services read a file of this machine, or call one of its programs.
_SAFE_URL = re.compile(
    r"(mailtos?|jsons?|wecombot|dingtalk)://|https://(qyapi\.weixin\.qq|oapi\.dingtalk)\.com/",
    re.IGNORECASE,
)


@pages.get("/messages")
def messages() -> Any:
    recipients = read_recipients(recipients_file(settings().store)).values()
    return render_template(
        "messages.html",
        recipients=[one.model_dump(exclude={"url"}) for one in recipients],
        backlogs=backlogs(fleet()),
        lines=fleet().rows(
            select(notifications).order_by(notifications.c.number.desc()).limit(_SHOWN)
        ),
        topics={"pests": _("pest alerts"), "health": _("faults"), "overdue": _("overdue traps")},
    )


@pages.post("/messages")
def add() -> Any:
    form = request.form
    name, url = form.get("name", "").strip(), form.get("url", "").strip()
    language, topics = form.get("language", ""), form.getlist("topic")
    traps = re.findall(r"[^\s,，、]+", form.get("traps", ""))
    if language not in LANGUAGES or not set(topics) <= set(TOPICS):
        abort(400)
    try:
        if not topics:
            raise UsageError(_("Choose at least one kind of message."))
        if not _SAFE_URL.match(url):
            raise UsageError(_("The address must look like one of the examples."))
        editing.check_name(name)
        editing.check_traps(fleet(), traps)
        recipient = editing.new_recipient(name, url, language, topics, traps, now())
        recipient = recipient.but(areas=editing.known_areas(fleet(), form.getlist("area")))
    except UsageError as error:
        flash(translated(str(error)), "bad")
        return messages(), 422
    editing.add_recipient(fleet(), settings().store, recipient, user_name())
    flash(_("Saved. Send a test, to see that it arrives."), "good")
    return redirect(url_for(".messages"), 303)


@pages.post("/messages/test")
def test() -> Any:
    known = read_recipients(recipients_file(settings().store))
    recipient = known.get(request.form.get("name", "")) or abort(404)
    try:
        send_test(recipient)
        flash(_("A test message was sent to %(name)s.", name=recipient.name), "good")
    except TrapError as error:
        flash(translated(str(error)), "bad")
    return redirect(url_for(".messages"), 303)


@pages.post("/messages/remove")
def remove() -> Any:
    name = request.form.get("name", "")
    editing.remove_recipient(fleet(), settings().store, name, user_name(), now())
    flash(_("%(name)s gets no more messages.", name=name), "good")
    return redirect(url_for(".messages"), 303)
