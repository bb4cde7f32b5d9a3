import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from mdwidget.compiler.cache import KernelCache, content_hash, source_hash


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MDWIDGET_CACHE", str(tmp_path))
    return tmp_path


def new_cache():
    return KernelCache("kind", bytes.decode)


def never():
    pytest.fail("compiled again")


def test_an_entry_is_kept_on_disk_and_in_memory(folder):
    cache = new_cache()
    assert cache.get("a", lambda: b"one") == ("one", False)
    assert cache.get("b", lambda: b"two") == ("two", False)
    assert new_cache().get("a", never) == ("one", True)
    assert sorted(path.name for path in (folder / "kind").iterdir()) == ["a", "b"]
    (folder / "kind" / "a").unlink()
    assert cache.get("a", never) == ("one", True)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-1], lambda b: b[:-1] + b"!"], ids=["empty", "cut", "changed"]
)
def test_a_damaged_entry_is_compiled_again_and_mended(damage, folder):
    new_cache().get("a", lambda: b"code")
    path = folder / "kind" / "a"
    path.write_bytes(damage(path.read_bytes()))
    assert new_cache().get("a", lambda: b"code") == ("code", False)
    assert new_cache().get("a", never) == ("code", True)


def test_a_folder_that_cannot_be_written_costs_only_a_warning(folder):
    (folder / "kind").write_text("a file is in the way")
    with pytest.warns(UserWarning, match="MDWIDGET_CACHE"):
        assert new_cache().get("a", lambda: b"code") == ("code", False)


def test_a_failed_build_leaves_no_entry(folder):
    cache = new_cache()
    with pytest.raises(ZeroDivisionError):
        cache.get("a", lambda: 1 / 0)
    assert cache.get("a", lambda: b"code") == ("code", False)


def test_threads_share_one_build_and_do_not_hold_up_other_entries(folder):
    cache, started, release = new_cache(), threading.Event(), threading.Event()

    def slow():
        started.set()
        assert release.wait(30)
        return b"slow"

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(cache.get, "a", slow)
        assert started.wait(30)
        second = pool.submit(cache.get, "a", never)
        assert cache.get("b", lambda: b"quick") == ("quick", False)
        release.set()
        assert (first.result(), second.result()) == (("slow", False), ("slow", True))


def test_keys_tell_contents_apart(tmp_path):
    assert content_hash("ab", "c") != content_hash("a", "bc")
    (tmp_path / "kernel.py").write_text("x = 1")
    before = source_hash(tmp_path)
    (tmp_path / "kernel.py").write_text("x = 2")
    assert source_hash(tmp_path) != before
