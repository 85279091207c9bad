import errno

import pytest

from unspool.dialects.core.errors import UnspoolError
from unspool.files import write_atomically


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(errno.ENOSPC, "No space left"), UnspoolError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure, raised):
    (path := tmp_path / "out").write_bytes(b"old")
    with pytest.raises(raised), write_atomically(path) as file:
        file.write(b"half")
        raise failure
    assert [(found, found.read_bytes()) for found in tmp_path.iterdir()] == [(path, b"old")]


def test_a_link_is_written_through_and_the_mode_is_kept(tmp_path):
    (real := tmp_path / "real").write_bytes(b"old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    with write_atomically(link) as file:
        file.write(link.read_bytes() + b" and new")
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (True, b"old and new", 0o640)


def test_standard_output(capfdbinary):
    with write_atomically("/dev/stdout") as file:
        file.write(b"\0text")
    assert capfdbinary.readouterr().out == b"\0text"


@pytest.mark.parametrize(("name", "message"), [(".", "it is a folder"), ("absent/out", "its folder does not exist")])
def test_a_path_that_cannot_be_written(tmp_path, name, message):
    with pytest.raises(UnspoolError, match=message), write_atomically(tmp_path / name):
        pass
