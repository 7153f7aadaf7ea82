"""For the installer: `python -m trapd.cli.provision CONFIG ID SITE...` writes a trap's config.

ID may be empty if one SITE is the file from an office's Add a trap. That file is also the only one
that changes a config which is already there.
"""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import yaml

from trapd.config.documents import read_document
from trapd.config.office_file import REPLACED, as_office_file
from trapd.errors import TrapError, UsageError
from trapd.files import write_whole

Document = dict[str, dict[str, Any]]


def main(target: str, trap_id: str, *sites: str) -> None:
    file, documents = Path(target), [_read(Path(site)) for site in sites]
    from_office = [one for one in documents if as_office_file(one)]
    if len(from_office) > 1:
        raise UsageError("--site: two of these files are from an office; give this trap's only")
    office = from_office[0] if from_office else None
    os.umask(0o027)
    if not file.exists():
        shared = [one for one in documents if one is not office]
        config = _new_config(shared, trap_id or (office["trap"]["id"] if office else ""))
    elif office:
        config = _read(file)
    else:
        print(f"Keeping {file}.")
        return
    if office:
        config = _with_office(config, office, trap_id)
    if file.exists():
        print(f"{file} gets the office's login. As it was, it is {file}.before")
        shutil.copy(file, f"{file}.before")
    write_whole(file, yaml.safe_dump(config, allow_unicode=True, sort_keys=False).encode())


def _read(file: Path) -> Document:
    document = read_document(file)
    if not (isinstance(document, dict) and all(isinstance(v, dict) for v in document.values())):
        raise UsageError(f"{file}: it must have the sections of a config, such as `camera:`")
    return document


def _new_config(sites: list[Document], trap_id: str) -> Document:
    """A later file's keys go over an earlier one's."""
    if not trap_id:
        raise UsageError("a new trap needs --id, or the whole file from the office's Add a trap")
    config: Document = {"trap": {}}
    for site in sites:
        for name, section in _filled(site, trap_id).items():
            config[name] = config.get(name, {}) | section
    config["trap"]["id"] = trap_id
    if password := os.environ.get("TRAPD_PAGE_PASSWORD"):
        config["page"] = {"host": "0.0.0.0", **config.get("page", {}), "password": password}
    return config


def _filled(value: Any, trap_id: str) -> Any:
    if isinstance(value, dict):
        return {key: _filled(inner, trap_id) for key, inner in value.items()}
    return value.replace("{id}", trap_id) if isinstance(value, str) else value


def _with_office(config: Document, office: Document, asked_id: str) -> Document:
    """Another trap's file, given by mistake, would put this trap's counts under that one's id."""
    trap, its_id = config.get("trap", {}), office["trap"]["id"]
    our_id = asked_id or trap.get("id", its_id)
    if our_id != its_id:
        raise UsageError(
            f"--site: that file is for the trap {its_id}, and this is {our_id}; "
            f"give this trap's file, or `--id {its_id}` to change its id"
        )
    kept = {key: value for key, value in config.get("mqtt", {}).items() if key not in REPLACED}
    return config | {"trap": trap | office["trap"], "mqtt": office["mqtt"] | kept}


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except TrapError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
