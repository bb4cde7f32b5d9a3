"""What a sweep says while it runs."""

import sys
import warnings
from pathlib import Path

from tqdm import tqdm

from ..base.progress import screen


def warn(text: str) -> None:
    """Warn at the user's line, and every time: `warnings.warn` is silent when a cell runs again."""
    frame = sys._getframe()
    while frame.f_back and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        frame = frame.f_back
    module = frame.f_globals.get("__name__", "")
    warnings.warn_explicit(text, UserWarning, frame.f_code.co_filename, frame.f_lineno, module)


def tell(text: str) -> None:
    """Print where the progress bar goes."""
    if stream := screen() or sys.stderr:
        print(text, file=stream)


class Bar:
    """A progress bar in text, since a widget would not outlive the kernel in a saved notebook."""

    def __init__(self, total: int, done: int, wanted: bool) -> None:
        watched = screen()
        self._live = watched is not None
        self._workers = self._failed = 0
        self._bar = tqdm(
            total=total,
            initial=done,
            file=watched or sys.stderr,
            disable=not wanted or sys.stderr is None,
            bar_format="{percentage:3.0f}%|{bar:20}| {n}/{total} points [{elapsed}<{remaining}{postfix}]",
            postfix="waiting for workers",
            mininterval=0.25 if self._live else 10,  # a log file wants few lines
            miniters=1,
            smoothing=0,
        )

    def close(self) -> None:
        self._bar.close()

    def show_workers(self, count: int) -> None:
        self._workers = count
        self._describe(refresh=self._live)

    def add(self, failed: bool) -> None:
        self._failed += failed
        self._describe(refresh=False)
        self._bar.update()

    def _describe(self, refresh: bool) -> None:
        count = self._workers
        text = f"{count} worker{'s' * (count != 1)}" if count else "waiting for workers"
        self._bar.set_postfix_str(text + f", {self._failed} failed" * bool(self._failed), refresh)
