"""On an office's server, TRAPD_STORE takes the place of --store."""

import json
import subprocess

from rigs.site import BIN

SHEET = "trap,date,corn_borer\nEast,2024-06-13,3\nEast,2024-06-20,14\n"


def test_commands_use_the_office_s_store_unless_a_trap_is_named(site):
    def trapctl(*arguments):
        command = [BIN / "trapctl", *arguments]
        return subprocess.check_output(command, env=site.env, cwd=site.folder, encoding="utf-8")

    def counts(*options):
        return [row["count"] for row in json.loads(trapctl(*options, "export", "--format", "json"))]

    site.env["TRAPD_STORE"] = str(site.folder / "county.sqlite")
    (site.folder / "config.yaml").write_bytes(site.file.read_bytes())  # as in a checkout
    (site.folder / "counts.csv").write_text(SHEET)
    trapctl("import", "counts.csv")
    assert counts() == [3, 14]
    assert "2024-06-20" in trapctl("history")
    assert "East" in trapctl("forecast", "--on", "2024-06-21")
    trapctl("bulletin", "--output", "week.html")
    assert "East" in (site.folder / "week.html").read_text("utf-8")

    assert counts("--config", site.file) == []
    site.env["TRAPD_CONFIG"] = str(site.file)
    assert counts() == []
