"""What is used of numba-cuda beyond its documented interface."""

from types import SimpleNamespace


def assume_capability(capability: tuple[int, int]) -> None:
    """For the rest of this process. Else numba-cuda opens the GPU to ask, and takes some 100 MB of it."""
    from numba.cuda import dispatcher

    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
