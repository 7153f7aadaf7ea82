"""`trapctl count` and `teach`, and the page of docs."""

import csv
import io
import json
import re
import subprocess

import pandas as pd
import pytest
from PIL import ExifTags, Image

import trapd
from rigs.site import BIN, REPOSITORY
from rigs.trays import drawn, encoded, insects
from trapd.api import counter
from trapd.vision.voc_writer import write_voc

PAGE = (REPOSITORY / "docs" / "python.md").read_text("utf-8")


@pytest.mark.long
def test_every_example_on_the_page_runs(tmp_path, monkeypatch, tray, quick):
    (tmp_path / "photos").mkdir()
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2027:07:01 06:30:05"}
    (tmp_path / "photos" / "tray.jpg").write_bytes(encoded(tray[0], exif=exif))
    (tmp_path / "photos" / "bad.jpg").write_bytes(b"junk")
    rows = [(box, "faw", False) for box in tray[1][:4]]
    write_voc(tmp_path / "corrected", "a", tmp_path / "photos/tray.jpg", (2000, 1500), 400, rows)
    monkeypatch.chdir(tmp_path)
    names = {}
    try:
        exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.S)), names)
    finally:
        counter._shipped.cache_clear()
    assert len(names["moths"]) == len(names["detections"]) == names["baited"].total == 8
    assert list(names["totals"].total) == [8]
    assert "fall_armyworm" in trapd.Counter(lessons="my-site").species

    for line in re.findall(r"```sh\n(.*?)```", PAGE, re.S)[0].splitlines():
        done = subprocess.run(f"{BIN}/{line}", shell=True, capture_output=True, text=True)
        assert (done.returncode, "bad.jpg: this is not a JPEG" in done.stderr) == (1, True)
    moths, (bad, good) = pd.read_csv("moths.csv"), pd.read_csv("totals.csv").to_dict("records")
    same = ["x1", "y1", "x2", "y2", "length_mm", "species", "score", "sure"]
    pd.testing.assert_frame_equal(moths[same], names["moths"][same])
    assert set(moths.taken_at) == {good["taken_at"]} == {"2027-07-01 06:30:05"}
    assert {key: good[key] for key in quick.species} == names["result"].counts
    assert [key for key, value in bad.items() if pd.notna(value)] == ["photo", "error"]
    assert len(json.loads((tmp_path / "labelled/annotations.json").read_text())["annotations"]) == 8


@pytest.mark.long
def test_a_fifth_species_is_taught_and_counted_with_no_camera_or_cleaner(site):
    kinds = {"armyworm": "Fall armyworm", "corn_borer": "corn borer", "bollworm": "bollworm"}

    def photo(name, seed, moths):
        catch = [i._replace(kind=list(kinds)[n % 3]) for n, i in enumerate(insects(moths, seed))]
        pixels, boxes = drawn(catch[:moths])
        (site.folder / name).write_bytes(encoded(pixels))
        return [(box, kinds[catch[n].kind], False) for n, box in enumerate(boxes)]

    rows = photo("a.jpg", 3, 24)
    write_voc(site.folder / "voc", "a", site.folder / "a.jpg", (2000, 1500), 400, rows)
    photo("=1+1.jpg", 9, 9)
    del site.sections["camera"], site.sections["cleaner"]
    site.configure(trap={"species": "corn borer, fall armyworm", "photo_width_mm": 400})
    assert "add bollworm to trap.species" in site.trapctl("teach", "voc").stdout
    table = site.trapctl("count", "=1+1.jpg", "--totals").stdout.removeprefix("\ufeff")
    (row,) = csv.DictReader(io.StringIO(table))
    assert list(row.items())[:6] == [
        ("photo", "'=1+1.jpg"),
        ("taken_at", ""),
        *dict.fromkeys(("corn_borer", "fall_armyworm", "unidentified"), "3").items(),
        ("total", "9"),
    ]
    assert "24 examples" in site.trapctl("teach", "--undo").stdout
    assert [path.name for path in site.storage.iterdir()] == ["teaching"]
    assert "camera: must be given" in site.trapctl("capture-now", status=2).stderr
