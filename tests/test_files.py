import os
import signal

import pytest

from trapd.files import replacing, write_whole


@pytest.fixture
def file(tmp_path):
    write_whole(tmp_path / "counts.csv", b"old")
    return tmp_path / "counts.csv"


def test_a_failed_write_leaves_the_old_file_and_names_it(file):
    with pytest.raises(OSError, match=r"/counts\.csv'"), replacing(file) as part:
        part.write_text("half")
        raise OSError(28, "No space left on device")
    assert (os.listdir(file.parent), file.read_text()) == (["counts.csv"], "old")


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_killed_write_leaves_the_old_file_and_the_next_clears_up(file):
    if child := os.fork():
        os.waitpid(child, 0)
    else:
        with replacing(file) as part:
            part.write_text("half")
            os.kill(os.getpid(), signal.SIGKILL)
    assert (len(os.listdir(file.parent)), file.read_text()) == (2, "old")
    write_whole(file, b"new")
    assert (os.listdir(file.parent), file.read_text()) == (["counts.csv"], "new")


def test_a_link_stays_a_link_and_a_closed_file_stays_closed(file):
    link = file.with_name("link")
    link.symlink_to(file)
    file.chmod(0o600)
    write_whole(link, b"new")
    assert (link.is_symlink(), file.read_text()) == (True, "new")
    assert file.stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_whole(pipe, b"rows")
        assert (reader.read(), pipe.is_fifo()) == (b"rows", True)
