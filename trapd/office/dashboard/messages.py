"""Who is told of alerts, and what they were sent. A recipient's URL never comes to a page."""

from typing import Any

from flask import Blueprint, render_template
from sqlalchemy import select

from trapd.office.dashboard.context import fleet, settings
from trapd.office.reports.notifications.recipients import read_recipients, recipients_file
from trapd.office.reports.notifications.sending import backlogs
from trapd.office.store.tables import notifications
from trapd.ui.language import gettext as _

pages = Blueprint("messages", __name__)
_SHOWN = 50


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
