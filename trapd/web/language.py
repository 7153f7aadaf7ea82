"""English or Chinese, by the reader's choice or the browser's."""

from functools import cache
from pathlib import Path

import yaml
from flask import Flask, request, session

from trapd.species import colour_of, display_name


@cache
def chinese() -> dict[str, str]:
    return dict(yaml.load(Path(__file__).with_name("zh.yaml").read_bytes(), yaml.BaseLoader))


def language() -> str:
    if request.args.get("lang") in ("en", "zh"):
        session["language"] = request.args["lang"]
    return str(session.get("language") or request.accept_languages.best_match(["en", "zh"], "en"))


def say(english: str, **values: object) -> str:
    text = chinese().get(english, english) if language() == "zh" else english
    return text.format(**values) if values else text


def install(app: Flask) -> None:
    app.jinja_env.globals.update(_=say, language=language, colour=colour_of)
    app.jinja_env.filters["species"] = lambda key: say(display_name(key))
