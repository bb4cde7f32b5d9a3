"""Writing a file so that it replaces the old one in one move."""

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` when the block ends without an error.

    Whatever stops the block (an exception, Ctrl-C, a full disk, a power cut), `path` holds either what it
    held before or all that was written. A link to the file stays a link, and the file keeps its permissions.
    """
    given = Path(path).expanduser()
    try:
        try:
            old = given.stat()
        except FileNotFoundError:
            old = None
        if old is not None and not stat.S_ISREG(old.st_mode):
            # A pipe or a device such as /dev/stdout has no contents to keep, and must not be replaced.
            with given.open("wb") as stream:
                yield stream
            return
        target = Path(os.path.realpath(given))
        if old is not None and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "The file is read-only")
        # A name may have 255 bytes, and a character up to four.
        partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(6)}.partial")
        try:
            with partial.open("xb") as file:
                if old is not None:
                    _copy_permissions(old, partial)  # first, so that private data is never readable
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(partial, target)
        finally:
            with contextlib.suppress(OSError):  # it is gone, or was never made
                partial.unlink()
        _sync_folder(target.parent)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, f"{error.strerror}. {_remedy(error.errno)}", os.fspath(path)) from None


def _remedy(code: int) -> str:
    if code in (errno.ENOSPC, errno.EDQUOT):
        return "Nothing was written: free some space, or choose another place"
    if code == errno.ENOENT:
        return "Nothing was written: make its folder first, or choose another place"
    return "Nothing was written: choose another place"


def _copy_permissions(old: os.stat_result, path: Path) -> None:
    """As far as this user and this file system allow: FAT, for one, has none."""
    if hasattr(os, "chown"):
        for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(path, owner, group)
    with contextlib.suppress(OSError):
        path.chmod(stat.S_IMODE(old.st_mode))


def _sync_folder(folder: Path) -> None:
    """Put the new name on the disk too. Windows and some network file systems have no way to."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
