"""Someone who reads only Chinese meets no English."""

import ast
import inspect
import re
from contextlib import closing
from importlib.resources import files

import numpy as np
from babel.messages.extract import extract_from_dir

from rigs.bench import Bench
from rigs.trays import encoded
from rigs.waiting import until
from trapd.analysis.catch import tally
from trapd.analysis.catch.finds import Finds
from trapd.analysis.flights import rules
from trapd.tasks.service import lures
from trapd.tasks.worker.protocol import PHOTO_FLAGS
from trapd.ui.language import translations

PAGES = ["/", "/season", "/review", "/service", "/service/log", "/setup", "/open", "/nowhere"]
PAGES += ["/accuracy"]


def english_in(html):
    """Less markup, commands, config keys, and words that are the same in Chinese."""
    text = re.sub(r"<script.*?</script>|<[^>]*>|`.*?`|\w+\.[a-z_]+", " ", html, flags=re.S | re.A)
    return set(re.findall("[A-Za-z]{3,}", text)) - {"English", "CSV", "field", "trapd"}


def test_every_text_of_the_pages_has_its_chinese():
    kinds = [("**.py", "python"), ("**.html", "jinja2")]
    texts = {
        found[2]
        for package in ("web", "ui")
        for found in extract_from_dir(files(f"trapd.{package}"), kinds, {"**": {"silent": "false"}})
    }
    assert len(texts) > 100
    tables = [
        node.value
        for node in ast.walk(ast.parse(inspect.getsource(tally)))
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "flags"
    ]
    flags = [key.value for key in tables[0].keys if isinstance(key, ast.Constant)]
    flags += [*Finds().flags(None), *PHOTO_FLAGS, "width_doubtful", "service", "photos_doubtful"]
    for english in texts | {word.replace("_", " ") for word in [*flags, *rules.KINDS]}:
        chinese = translations("zh").gettext(english)
        assert chinese != english
        assert set(re.findall(r"%\(\w+\)s", english)) == set(re.findall(r"%\(\w+\)s", chinese))


def test_a_season_with_gaps_alerts_and_faults_shows_no_english(site, visit):
    with closing((bench := Bench(site.storage, trap=site.sections["trap"])).trap.store):
        lures.log_change(bench.trap, ["armyworm"], life_days=12)
        for moths in [1, 0, 1, 1, 1, 30]:
            bench.catch(moths)
        bench.suffer("lens fogged", hours=150)
        while bench.world.suffers("lens fogged"):
            bench.next_cycle()
        bench.suffer("cleaner jammed")
        bench.catch(9)
    client = visit()
    assert "虫量突增：每夜" in client.get("/season?lang=zh").text
    assert "清扫后盘上仍有蛾" in client.get("/").text
    for path in [*PAGES, f"/review/{site.readings()[-1].id}"]:
        assert english_in(client.get(path).text) == set(), path


def test_a_camera_s_fault_is_shown_once_in_chinese(site, visit, camera):
    camera.photo = lambda: encoded(np.zeros((1500, 2000, 3), np.uint8))
    site.use(camera)
    client = visit()
    client.send("/capture")
    shown = until(lambda: "正在处理…</p>" not in (text := client.get("/?lang=zh").text) and text)
    assert (shown.count("相机：照片过暗"), english_in(shown)) == (1, set())
    assert "Camera: the photo is dark" in client.get("/?lang=en").text
