import hashlib
import io
import struct
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigs.released import FIXTURES
from rigs.rollout import examples, zipped
from rigs.trays import encoded
from trapd.errors import TrapError
from trapd.vision.teaching.lesson_file import pack, taught_pictures, unpack
from trapd.vision.teaching.lessons import Lessons
from trapd.vision.teaching.teacher import keep

PICTURES = examples("armyworm", "not_a_moth", "草地贪夜蛾")
INDEX = {"lesson.json": '{"format": 1}'}
NAME, JPEG, _ = PICTURES[0]
LARGE = encoded(np.zeros((2000, 2000, 3), np.uint8))


def named_for(data):
    return {f"armyworm/{hashlib.sha256(data).hexdigest()[:16]}.jpg": data}


def test_a_lesson_comes_back_whole_and_is_always_the_same_file():
    assert sorted(unpack(io.BytesIO(pack(PICTURES)))) == sorted(PICTURES)
    assert pack(PICTURES[::-1]) == pack(PICTURES)


def test_a_released_lesson_file_opens_whole():
    with (FIXTURES / "lesson-1.zip").open("rb") as file:
        pictures = unpack(file)
    assert {label: hashlib.sha256(data).hexdigest()[:16] for _, data, label in pictures} == {
        "armyworm": "da385357cb072221",
        "bollworm": "e9686fb532e8cf15",
    }


def test_a_lesson_that_was_zipped_again_on_a_mac_or_on_windows_loads():
    entries = {"armyworm/": "", f"armyworm\\{NAME}": JPEG, f"__MACOSX/armyworm/._{NAME}": "x"}
    assert unpack(zipped(INDEX | entries)) == PICTURES[:1]


@pytest.mark.parametrize(
    ("entries", "words"),
    [
        ({f"armyworm/{NAME}": JPEG}, "not a lesson"),
        ({"lesson.json": "[" * 100_000}, "not a lesson"),
        ({"lesson.json": '{"format": 2}'}, "newer format"),
        (INDEX, "no examples"),
        (INDEX | {f"../{NAME}": JPEG}, "not an example"),
        (INDEX | {f"/etc/{NAME}": JPEG}, "not an example"),
        (INDEX | {NAME: JPEG}, "not an example"),
        (INDEX | {f"<b>/{NAME}": JPEG}, "not an example"),
        (INDEX | {f"armyworm/{NAME}": JPEG + b"!"}, "not an example"),
        (INDEX | {f"armyworm/{NAME[:16]}_nan.jpg": JPEG}, "not an example"),
        (INDEX | named_for(LARGE), "not an example"),
        (INDEX | named_for(JPEG[:2000]), "not an example"),
        (INDEX | {f"a/{n}": "" for n in range(5002)}, "over the limit"),
    ],
)
def test_a_file_that_is_not_a_sound_lesson_is_refused(entries, words):
    with pytest.raises(TrapError, match=words):
        unpack(zipped(entries))


@pytest.mark.parametrize(("claimed", "words"), [(2**31, "over the limit"), (100, "damaged")])
def test_an_entry_is_never_unpacked_past_what_it_claims_or_the_limit(claimed, words):
    data = bytearray(zipped(INDEX | {f"armyworm/{NAME}": bytes(5_000_000)}).read())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, claimed)
    with pytest.raises(TrapError, match=words):
        unpack(io.BytesIO(data))


def test_a_method_that_cannot_be_unpacked_in_steps_is_refused():
    with pytest.raises(TrapError, match="no plain ZIP"):
        unpack(zipped(INDEX | {f"armyworm/{NAME}": JPEG}, zipfile.ZIP_BZIP2))


@given(st.integers(-330, 200), st.integers(1, 255))
def test_a_changed_byte_gives_a_clear_error_or_the_same_pictures(place, change):
    data = bytearray(pack(PICTURES))
    data[place] ^= change
    try:
        assert set(unpack(io.BytesIO(data))) <= set(PICTURES)
    except TrapError as error:
        assert str(error).startswith(("file: ", "lesson: "))


def test_a_trap_saves_all_that_it_was_taught_but_a_damaged_picture(tmp_path):
    lessons = Lessons(tmp_path)
    lessons.add(keep(lessons, PICTURES[:2]))
    lessons.set_review("photo", keep(lessons, PICTURES[2:]))
    lessons.picture(NAME).write_bytes(b"junk")
    assert taught_pictures(lessons) == PICTURES[1:]
