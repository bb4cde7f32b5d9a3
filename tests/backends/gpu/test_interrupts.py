"""The hold on Ctrl-C under which the portable plan queues a round of launches."""

import signal
from contextlib import nullcontext

import pytest

from mdwidget.base import interrupts
from mdwidget.base.interrupts import HeldInterrupt


@pytest.mark.parametrize("nested", [False, True], ids=["alone", "within-another"])
def test_a_strict_hold_lets_no_second_interrupt_through(nested, monkeypatch):
    monkeypatch.setattr(interrupts, "_PATIENCE", -1.0)
    done, before = [], signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt), HeldInterrupt() if nested else nullcontext():
            with HeldInterrupt(strict=True):
                for _ in range(3):
                    signal.raise_signal(signal.SIGINT)
                done.append("inner")
            done.append("outer")
            interrupts.deliver()
            done.append("after delivery")
        assert done == ["inner", "outer"][: 1 + nested]
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
