import io

import numpy as np
import pytest
from PIL import Image, ImageOps

from rigs.trays import drawn, encoded, insects, png_claiming
from trapd.config.limits import PHOTO_BYTES
from trapd.errors import PhotoError
from trapd.vision.photo import decode

PIXELS = drawn(insects(12), (800, 600))[0]
JPEG, PNG = encoded(PIXELS), encoded(PIXELS, "PNG")


BAD = {
    "empty": (lambda: b"", "empty"),
    "half": (lambda: JPEG[: len(JPEG) // 2], "truncated"),
    "half with an end marker": (lambda: JPEG[: len(JPEG) // 2] + b"\xff\xd9", "truncated"),
    "half, then zeros": (
        lambda: JPEG[: len(JPEG) // 2] + bytes(len(JPEG)) + JPEG[-2:],
        "truncated",
    ),
    "header only": (lambda: JPEG[:100], "truncated"),
    "half a PNG": (lambda: PNG[: len(PNG) // 2], "truncated"),
    "half a CMYK": (lambda: encoded(PIXELS, mode="CMYK")[:30_000] + b"\xff\xd9", "truncated"),
    "login page": (lambda: b"\r\n<!DOCTYPE html><form>", "login page"),
    "text": (lambda: b"hello", "not a JPEG"),
    "many bytes": (lambda: JPEG + bytes(PHOTO_BYTES), "100 MB"),
    "many pixels": (lambda: png_claiming(9000), "megapixels"),
    "a bomb": (lambda: png_claiming(60_000), "megapixels"),
    "an icon": (lambda: encoded(PIXELS[:16, :16]), "only 16x16"),
}


@pytest.mark.parametrize(("make", "words"), BAD.values(), ids=BAD)
def test_a_bad_photo_is_refused_with_its_cause(make, words, monkeypatch):
    monkeypatch.setattr("PIL.ImageFile.LOAD_TRUNCATED_IMAGES", True)  # as WeasyPrint leaves it
    with pytest.raises(PhotoError, match=words):
        decode(make())


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photo_is_turned_upright_as_pillow_would(kind, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    file = io.BytesIO()
    Image.fromarray(PIXELS).save(file, kind, exif=exif)
    wanted = ImageOps.exif_transpose(Image.open(file))
    photo = decode(file.getvalue())
    assert (photo.width, photo.height) == wanted.size
    assert np.abs(photo.pixels.astype(int) - np.asarray(wanted)).mean() < 1


@pytest.mark.parametrize(
    ("kind", "mode"), [("JPEG", "CMYK"), ("PNG", "RGBA"), ("JPEG", "L"), ("BMP", "RGB")]
)
def test_other_formats_count_like_a_plain_photo(counter, kind, mode):
    pixels, boxes = drawn(insects(12))
    assert len(counter.count(decode(encoded(pixels, kind, mode)), 400)) == len(boxes)


def test_sixteen_bits_are_scaled_and_not_clipped():
    file = io.BytesIO()
    Image.fromarray(PIXELS[..., 1].astype(np.uint16) * 257).save(file, "PNG")
    assert np.array_equal(decode(file.getvalue()).pixels[..., 0], PIXELS[..., 1])


def test_a_photo_decoded_small_keeps_its_own_size():
    photo = decode(JPEG, enough_width=300)
    assert (photo.pixels.shape, photo.width, photo.scale) == ((300, 400, 3), 800, 0.5)


def before(marker, spare, jpeg=JPEG):
    assert bytes([0xFF, marker]) in jpeg
    return jpeg.replace(bytes([0xFF, marker]), spare + bytes([0xFF, marker]))


PROGRESSIVE, RESTARTS = encoded(PIXELS, progressive=True), encoded(PIXELS, restart_marker_rows=1)
SPARE = bytes(range(1, 13))
UNTIDY = {
    "zeros before the end": (JPEG, before(0xD9, bytes(400))),
    "bytes before the end": (JPEG, before(0xD9, SPARE)),
    "bytes after the end": (JPEG, JPEG + SPARE),
    "no end": (JPEG, JPEG[:-2]),
    "bytes between headers": (JPEG, before(0xDA, b"\0", before(0xC4, SPARE, before(0xDB, SPARE)))),
    "bytes everywhere": (JPEG, before(0xD9, SPARE, before(0xC0, SPARE))),
    "an unknown JFIF version": (JPEG, JPEG.replace(b"JFIF\0\1", b"JFIF\0\3")),
    "blank scan fields": (JPEG, JPEG.replace(b"\x11\x00\x3f\x00", b"\x11\0\0\0", 1)),
    "bytes before restarts": (RESTARTS, before(0xD3, SPARE, RESTARTS)),
    "bytes between scans": (PROGRESSIVE, before(0xC4, SPARE, PROGRESSIVE)),
}


@pytest.mark.parametrize(("tidy", "untidy"), UNTIDY.values(), ids=UNTIDY)
def test_a_whole_photo_is_accepted_however_untidy(tidy, untidy):
    assert np.array_equal(decode(untidy).pixels, decode(tidy).pixels)


@pytest.mark.parametrize("untidy", [pair[1] for pair in UNTIDY.values()], ids=UNTIDY)
def test_spare_bytes_hide_no_damage(untidy):
    half, fifth = len(untidy) // 2, len(untidy) // 5
    for damaged in (
        untidy[:half],
        untidy[:half] + b"\xff\xd9",
        untidy[:half] + untidy[half + fifth :],
        untidy[: half + fifth] + untidy[half:],
    ):
        with pytest.raises(PhotoError, match="damaged"):
            decode(damaged)
