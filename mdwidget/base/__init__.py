"""What every layer needs: checks of input, constants, deferred Ctrl-C, a fair lock and atomic writes."""

INTERFACE = ("atomic", "checks", "constants", "interrupts", "locking", "memory", "progress")
