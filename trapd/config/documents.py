"""Reads a YAML file that a person typed into frozen typed values."""

import difflib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from trapd.config.limits import CONFIG_BYTES
from trapd.errors import UsageError

_DEEPEST = 20
_MISTYPED = (("\t", "tabs with spaces"), ("\xa0", "no-break spaces"), ("：", "full-width colons"))


class Section(BaseModel):
    model_config = ConfigDict(defer_build=True, frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_and_unfinished_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if isinstance(given[key], str) and "CHANGE-ME" in given[key]:
                raise ValueError(f"{key} still says CHANGE-ME")
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key, cls.model_fields, n=1)
                known = f"the keys are {', '.join(cls.model_fields)}"
                advice = f"did you mean {close[0]}?" if close else known
                # What follows a colon that lacks its space is a value, and may be a password.
                name, colon, _ = key.replace("：", ":").partition(":")
                advice = "put a plain colon and a space after it" if colon else advice
                raise ValueError(f"unknown key {name}; {advice}")
        return given


SectionT = TypeVar("SectionT", bound=Section)


class _TextLoader(yaml.BaseLoader):
    """Leaves scalars as text: YAML 1.1 would read 18:30 as 1110, 010 as 8 and NO as false."""

    depth = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        mark = self.peek_event().start_mark  # type: ignore[no-untyped-call]
        if self.check_event(yaml.AliasEvent):
            raise _problem("write the value out, or quote it if it starts with *", mark)
        if self.depth > _DEEPEST:
            raise _problem(f"nested more than {_DEEPEST} deep", mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        mapping, seen = {}, set()
        for key_node, value_node in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise _problem("a key must be a word", key_node.start_mark)
            key = key_node.value.lower().replace("-", "_")
            if key in seen:
                raise _problem(f"the key {key} is given twice; keep one", key_node.start_mark)
            seen.add(key)
            plain = isinstance(value_node, yaml.ScalarNode) and not value_node.style
            if not (plain and value_node.value in ("", "~", "null") and key.isidentifier()):
                mapping[key] = self.construct_object(value_node, deep=True)
        return mapping


def _problem(text: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=mark)


def read_yaml(path: Path, kind: type[SectionT]) -> SectionT:
    try:
        return kind.model_validate(read_document(path), context={"folder": path.resolve().parent})
    except ValidationError as error:
        raise UsageError(f"{path}: {explain(error)}") from None


def read_document(path: Path, select: Callable[[bytes], bytes] = bytes) -> Any:
    try:
        with path.open("rb") as file:
            data = file.read(CONFIG_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    return parse_document(data, str(path), select)


def parse_document(data: bytes, name: str, select: Callable[[bytes], bytes] = bytes) -> Any:
    """Errors give the line or the key, and never quote the file, which may hold passwords.

    Only what `select` keeps of the file is parsed.
    """
    if len(data) > CONFIG_BYTES:
        raise UsageError(f"{name}: over the limit of {CONFIG_BYTES // 1000} kB")
    try:
        return yaml.load(select(data), _TextLoader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = re.sub(r" (['\"]).{3,}\1", "", error.problem or "")
        problem += "".join(f"; replace {what}" for mark, what in _MISTYPED if mark.encode() in data)
        raise UsageError(f"{name}, line {line}: {problem}") from None
    except yaml.YAMLError:
        raise UsageError(f"{name}: this is not UTF-8 text; save it as UTF-8") from None


def explain(error: ValidationError) -> str:
    problems = []
    for problem in error.errors(include_input=False):
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            reason = "must be given"
        elif problem["type"] == "model_type":
            reason = "must hold `key: value` lines"
        key = ".".join(str(part) for part in problem["loc"])
        problems.append(f"{key}: {reason}" if key else reason)
    return "; ".join(problems)
