import json

import pytest

from trapd.errors import TrapError
from trapd.vision.teaching.lessons import Lessons


def test_undo_forgets_the_taught_lesson_and_never_a_review(tmp_path):
    lessons = Lessons(tmp_path)
    lessons.add({"a.jpg": "bollworm", "b.jpg": "bollworm"})
    lessons.set_review("photo", {"c.jpg": "armyworm"})
    assert (lessons.undo(), lessons.labels()) == (2, {"c.jpg": "armyworm"})
    with pytest.raises(TrapError, match="no lesson to undo"):
        lessons.undo()


def test_a_photos_review_replaces_its_earlier_one(tmp_path):
    lessons = Lessons(tmp_path)
    lessons.set_review("one", {"a.jpg": "armyworm", "b.jpg": "armyworm"})
    lessons.set_review("two", {"c.jpg": "armyworm"})
    lessons.set_review("one", {"a.jpg": "bollworm"})
    lessons.set_review("two", {})
    assert lessons.all() == [{"a.jpg": "bollworm"}]


def test_the_taps_in_a_released_file_are_kept_by_undo(tmp_path):
    lessons = Lessons(tmp_path)
    lessons.folder.mkdir()
    stored = [{"a.jpg": "bollworm", "b.jpg": "bollworm"}, {"c.jpg": "armyworm"}]
    (lessons.folder / "lessons.json").write_text(json.dumps(stored))
    assert lessons.all() == stored
    assert (lessons.undo(), lessons.all()) == (2, stored[1:])


def test_a_sent_lesson_is_taken_back_from_among_later_ones(tmp_path):
    lessons = Lessons(tmp_path)
    lessons.add({"a.jpg": "armyworm"})
    for _ in range(2):
        lessons.add({"a.jpg": "bollworm", "b.jpg": "bollworm"}, sent="one")
    lessons.set_review("photo", {"c.jpg": "armyworm"})
    assert (len(lessons.all()), list(lessons.labels(but_reviews=["photo"]))) == (
        3,
        ["a.jpg", "b.jpg"],
    )
    lessons.take_back("one")
    assert lessons.labels() == {"a.jpg": "armyworm", "c.jpg": "armyworm"}
