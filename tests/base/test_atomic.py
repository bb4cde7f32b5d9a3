"""Every file that the package writes replaces the old one in one move."""

import errno
import os
import stat
import threading

import numpy as np
import pytest

from mdwidget.base.atomic import replacing
from mdwidget.io import archive
from mdwidget.plotting.charts import Chart, Series

CHART = Chart("T", "x", "x", "y", np.arange(500.0), (Series("y", "y", np.arange(500.0) / 7, "#000000"),))
WRITERS = {
    "table.csv": CHART.to_csv,
    "figure.png": lambda path: CHART.plot().savefig(path),
    "figure.pdf": lambda path: CHART.plot().savefig(str(path)),
    "state.npz": lambda path: archive.write(path, {"x": CHART.x}),
}
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@posix
@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_keeps_the_old_file(tmp_path, name):
    import resource

    path = tmp_path / name
    WRITERS[name](path)
    before = path.read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="Nothing was written") as caught:
            WRITERS[name](path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (caught.value.errno, caught.value.filename) == (errno.EFBIG, str(path))
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupt_keeps_the_old_file(tmp_path):
    path = tmp_path / ("é" * 120)
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"new")
        raise KeyboardInterrupt
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@posix
def test_a_link_and_the_permissions_stay(tmp_path):
    path, link = tmp_path / "private", tmp_path / "link"
    path.write_bytes(b"old")
    path.chmod(0o600)
    link.symlink_to(path)
    with replacing(link) as file:
        assert stat.S_IMODE(os.fstat(file.fileno()).st_mode) == 0o600
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", 0o600)


@posix
def test_a_pipe_is_written_to_and_stays(tmp_path):
    pipe, got = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: got.append(pipe.read_bytes()), daemon=True)
    reader.start()
    CHART.to_csv(pipe)
    reader.join(30)
    assert got == [CHART.csv().encode("utf-8-sig")]
    assert pipe.is_fifo()


def test_a_read_only_file_and_a_missing_folder_are_refused(tmp_path, monkeypatch):
    with pytest.raises(FileNotFoundError, match="make its folder first"):
        CHART.to_csv(tmp_path / "absent" / "table.csv")
    (tmp_path / "kept.csv").write_bytes(b"old")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write to anything
    with pytest.raises(PermissionError, match="read-only"):
        CHART.to_csv(tmp_path / "kept.csv")
    assert (tmp_path / "kept.csv").read_bytes() == b"old"


def test_a_figure_takes_its_format_from_its_name(tmp_path):
    figure = CHART.plot()
    figure.savefig(tmp_path / "plain")
    figure.savefig(tmp_path / "vector.SVG")
    assert (tmp_path / "plain.png").read_bytes().startswith(b"\x89PNG")
    assert b"<svg" in (tmp_path / "vector.SVG").read_bytes()
