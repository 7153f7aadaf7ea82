"""A scout's phone without its browser, and photos as a phone takes them."""

import io
import json
import re
import secrets
from datetime import timedelta

import cv2
import numpy as np
from PIL import Image

LINER_MM = 210
FORM = {"lure": "codling_moth", "visit_days": 7, "lure_days": 30}
FORM |= {"liner_width": LINER_MM, "liner_height": LINER_MM}
# Where the liner lies in some photos of orchard-liners, in pixels.
_LINERS = {
    "27": (600, 150, 1860, 1410),
    "28": (190, 130, 1470, 1410),
    "41": (440, 190, 1700, 1450),
    "42": (440, 190, 1700, 1450),
}


def liner(data, name):
    left, top, right, bottom = _LINERS[name]
    photo = Image.open(data / f"traps/orchard-liners/images/{name}.jpg")
    return np.asarray(photo)[top:bottom, left:right]


def held(pixels, slant=0, turn=0, size=(2400, 1800), ground=(70, 60, 45)):
    """The liner on the ground, through a phone's lens. Returns the photo and its corners."""
    tilt, spin = np.radians([slant, turn])
    flat = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    x, y = (flat @ [(np.cos(spin), np.sin(spin)), (-np.sin(spin), np.cos(spin))]).T
    seen = np.stack([x, y * np.cos(tilt)], 1) / (1.5 - y * np.sin(tilt))[:, None]
    corners = seen * 0.78 * size[0] + np.array(size) / 2
    own = (flat + 0.5) * pixels.shape[1::-1]
    warp = cv2.getPerspectiveTransform(own.astype(np.float32), corners.astype(np.float32))
    photo = cv2.warpPerspective(pixels, warp, size, flags=cv2.INTER_CUBIC, borderValue=ground)
    return photo, (corners / size).tolist()


def jpeg(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return file.getvalue()


def visit_at(at, trap="North", **fields):
    usual = {"id": secrets.token_hex(12), "timezone": "Asia/Shanghai", "emptied": True}
    return usual | {"trap": trap, "at": at.isoformat()} | fields


def send_visit(dashboard, days_ago, moths=None, photo=None, **fields):
    """Returns the answer, which has the visit's `reading` id."""
    counts = {} if moths is None else {"codling_moth": moths}
    visit = visit_at(dashboard.now - timedelta(days_ago), **({"counts": counts} | fields))
    form = {"visit": json.dumps(visit)}
    if photo is not None:
        form["photo"] = io.BytesIO(photo), "blob"
    answer = dashboard.send("/visit", form, headers={"Accept": "application/json"})
    answer.reading = f"visit:{visit['id']}"
    return answer


def rules_form(dashboard, rows):
    """The form of the Advice page, with these rows."""
    shown = re.search(r'name="shown" value="(.*?)"', dashboard.get("/advice").text)[1]
    names = ("species", "stage", "per_night", "grade", "words")
    return {"shown": shown} | {name: [row[n] for row in rows] for n, name in enumerate(names)}
