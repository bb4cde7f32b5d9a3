"""Times programs against each other. Each has a process of its own, so that one crash loses one figure.

All are set up at once. Only when the last is ready are they timed, one at a time and in turns.
"""

import fcntl
import math
import multiprocessing
import os
import pickle
import statistics
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

SET_UP_SECONDS, TURN_SECONDS = 120, 30  # a process that takes longer is ended
ENTRIES_PER_CORE = 4  # that are held in memory at once


@dataclass
class Runner:
    """What a program's set-up returns. `run` takes so many steps, and says how many seconds that took."""

    run: Callable[[int], float]
    energy: Callable[[], float]  # per atom
    facts: dict = field(default_factory=dict)


@dataclass
class Case:
    """Programs on the same work, each with one or more set-ups, of which the fastest counts."""

    work: str
    entries: dict[str, list[Callable[[], Runner]]]
    same_energy: float  # per atom
    stride: int = 250  # steps come in multiples of this; OpenMM sorts its atoms every 250
    rounds: int = 3
    seconds: float = 0.25  # of a turn


def timed(run: Callable[[int], object], clock: Callable[[], float]) -> Callable[[int], float]:
    def seconds(steps: int) -> float:
        start = clock()
        run(steps)
        return clock() - start

    return seconds


def step_times(
    runs: Sequence[Callable[[int], object]],
    span: float,
    trial: int,
    rounds: int,
    fewest: Sequence[int] = (),
    clock: Callable[[], float] = time.perf_counter,
) -> list[float]:
    """Seconds a step, for programs in this process. They take turns of about `span` seconds, as judged
    by runs of `trial` steps, and each time is the median of its rounds.
    """
    timers = [timed(run, clock) for run in runs]
    steps = [math.ceil(span * trial / min(each(trial) for _ in range(2))) for each in timers]
    steps = list(map(max, steps, fewest)) if fewest else steps
    times = [[each(n) / n for each, n in zip(timers, steps, strict=True)] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def once(name: str, make: Callable[[], object]):
    """The first process to ask makes it, and the others wait for that."""
    path = Path(os.environ["SPEED_SCRATCH"]) / name
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def _serve(set_up: Callable[[], Runner], stride: int, pipe) -> None:
    try:
        runner = set_up()
        runner.run(stride)
        pipe.send(runner.facts)
        while True:
            steps = pipe.recv()
            pipe.send(runner.run(steps) if steps else float(runner.energy()))
    except Exception:
        pipe.send(RuntimeError(traceback.format_exc(limit=-3)[-1200:]))


class _Entry:
    def __init__(self, set_up: Callable[[], Runner], case: Case) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(set_up, case.stride, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.case, self.set_up, self.steps, self.facts, self.failed = case, set_up, case.stride, {}, False

    def answer(self, seconds: float):
        """NaN if the process has failed."""
        if self.failed:
            return math.nan
        try:
            reply = self.pipe.recv() if self.pipe.poll(max(seconds, 0)) else TimeoutError("it took too long")
        except (EOFError, OSError):
            reply = RuntimeError("its process died")
        if not isinstance(reply, Exception):
            return reply
        print(f"  FAILED {self.set_up}: {reply}", flush=True)
        self.failed = True
        self.end()
        return math.nan

    def ask(self, steps: int) -> float:
        if self.process.is_alive():
            self.pipe.send(steps)
        return self.answer(TURN_SECONDS)

    def rate(self) -> float:
        """Steps per second in one turn, which also sets the length of the next."""
        rate = self.steps / self.ask(self.steps)
        if not self.failed:
            self.steps = self.case.stride * max(1, round(rate * self.case.seconds / self.case.stride))
        return rate

    def end(self) -> None:
        self.process.kill()
        self.process.join()


def _fastest(entries: list[_Entry]) -> _Entry | None:
    rates = {}
    for entry in entries:
        rate = entry.rate()
        if entry.steps > entry.case.stride and len(entries) > 1:  # that turn was too short to judge by
            rate = entry.rate()
        if not entry.failed:
            rates[entry] = rate
            if len(entries) > 1:
                print(f"  tried {entry.facts}: {rate:,.0f} steps/s", flush=True)
    return max(rates, key=rates.get, default=None)


def _race(case: Case, entries: dict[str, list[_Entry]]) -> dict:
    best = {name: entry for name, tried in entries.items() if (entry := _fastest(tried))}
    rounds = [{name: entry.rate() for name, entry in best.items()} for _ in range(case.rounds)]
    programs = {
        name: {"rate": statistics.median(rates[name] for rates in rounds), "energy": entry.ask(0)}
        | entry.facts
        for name, entry in best.items()
    }
    programs = {name: result for name, result in programs.items() if not best[name].failed}
    energies = [result["energy"] for result in programs.values()]
    agree = all(abs(a - b) < case.same_energy for a in energies for b in energies)
    return {"programs": programs, "missing": sorted(entries.keys() - programs.keys()), "same_energy": agree}


def _batches(cases: list[Case], cores: int) -> Iterator[list[Case]]:
    batch, size = [], 0
    for case in cases:
        entries = sum(map(len, case.entries.values()))
        if batch and size + entries > ENTRIES_PER_CORE * cores:
            yield batch
            batch, size = [], 0
        batch, size = [*batch, case], size + entries
    if batch:
        yield batch


def results(cases: list[Case]) -> Iterator[tuple[Case, dict]]:
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(SPEED_SCRATCH=scratch, OPENBLAS_NUM_THREADS="1")
        for batch in _batches(cases, cores):
            start = time.monotonic()
            fields = [
                {name: [_Entry(set_up, case) for set_up in set_ups] for name, set_ups in case.entries.items()}
                for case in batch
            ]
            everyone = [entry for entries in fields for tried in entries.values() for entry in tried]
            try:
                limit = start + SET_UP_SECONDS
                for entry in everyone:
                    entry.facts = entry.answer(limit - time.monotonic())
                print(f"Set up {len(everyone)} in {time.monotonic() - start:.0f} s", flush=True)
                for case, entries in zip(batch, fields, strict=True):
                    yield case, _race(case, entries)
            finally:
                for entry in everyone:
                    entry.process.kill()
                for entry in everyone:
                    entry.process.join()
