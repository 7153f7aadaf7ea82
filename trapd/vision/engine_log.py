"""What became of the TensorRT builds for one model and GPU. The daemon reads it, without numpy."""

import contextlib
from pathlib import Path

from pydantic import ValidationError

from trapd.files import write_whole
from trapd.records import Record

_FILE = "builds.json"
_MOST_BUILDS = 2


class Builds(Record):
    """Those of one precision. A `refused` one would only fail in the same way again."""

    begun: int = 0
    problem: str | None = None
    refused: bool = False


class EngineLog(Record):
    """`key` names the model, TensorRT and the GPU. The precisions are in order of preference."""

    key: str = ""
    precisions: dict[str, Builds] = {}

    @property
    def worth_building(self) -> list[str]:
        return [
            precision
            for precision, builds in self.precisions.items()
            if not builds.refused and builds.begun < _MOST_BUILDS
        ]

    @property
    def has_given_up(self) -> bool:
        return bool(self.precisions) and not self.worth_building

    @property
    def problem(self) -> str | None:
        """Why there is no engine. Precisions that failed alike are named together."""
        by_problem: dict[str, list[str]] = {}
        for precision, builds in self.precisions.items():
            if builds.problem:
                by_problem.setdefault(builds.problem, []).append(precision)
        told = [f"{problem} (in {' and '.join(names)})" for problem, names in by_problem.items()]
        return ", and ".join(told) or None

    def after_start(self, precision: str) -> "EngineLog":
        """It is stored before the build, which may be killed and leave no word."""
        begun = self.precisions[precision].begun + 1
        problem = "the build has not finished, perhaps for lack of memory or power"
        return self._with(precision, Builds(begun=begun, problem=problem))

    def after_success(self, precision: str) -> "EngineLog":
        return self._with(precision, self.precisions[precision].but(problem=None))

    def after_failure(self, precision: str, problem: str) -> "EngineLog":
        return self._with(precision, Builds(problem=problem, refused=True))

    def save(self, folder: Path) -> None:
        write_whole(folder / _FILE, self.model_dump_json().encode())

    def _with(self, precision: str, builds: Builds) -> "EngineLog":
        return self.but(precisions=self.precisions | {precision: builds})


def read_engine_log(folder: Path) -> EngineLog:
    with contextlib.suppress(OSError, ValidationError):
        return EngineLog.model_validate_json((folder / _FILE).read_bytes())
    return EngineLog()
