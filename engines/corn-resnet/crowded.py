"""A set whose tune and val are crowded composed trays: `crowded.py SET OUT`."""

import sys
from pathlib import Path

import simplejpeg
from trays import PX_PER_MM, WIDTH_MM, Trays

from trapd.vision.voc_writer import write_voc
from trapnet.data.scene import UNSURE, Scene
from trapnet.data.sets import read_set


def main(source: Path, out: Path) -> None:
    """Each tray is 200 mm wide and has 45 moths, most of them touching."""
    data = read_set(source, WIDTH_MM)
    for photo in data.train:
        rows = zip(photo.boxes, photo.labels, photo.difficult, strict=True)
        write_voc(out / "train", photo.path.stem, photo.path, photo.size, photo.width_mm, rows)
    for split, photos, count in (("tune", data.tune, 6), ("val", data.val, 16)):
        trays = Trays(photos)
        for n in range(count):
            scene = Scene(trays.background(real=False)[:750, :1000].copy())
            trays.composer.add_moths(scene, 45, PX_PER_MM, trays.rng, touching=0.6, altered=False)
            scene, file = scene.cut_to_frame(), out / "composed.tmp.jpg"
            file.write_bytes(simplejpeg.encode_jpeg(scene.pixels, 92))
            rows = [
                (b, "moth", c == UNSURE) for b, c in zip(scene.boxes, scene.classes, strict=True)
            ]
            write_voc(out / split, f"{split}-{n}", file, (1000, 750), 200, rows)
            file.unlink()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
