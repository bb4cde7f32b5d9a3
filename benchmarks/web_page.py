"""The pages of `sim.to_html`, opened from the disk with no network, beside the CPU backend.

    python benchmarks/web_page.py chromium|firefox [speed|agreement|clicks|memory ...] [preset ...]

"agreement" goes through every tuple of every preset, and "memory" plays the salt for 20 minutes.
"""

import contextlib
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

import mdwidget as md

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from ui import web
from ui.lab import CHROMIUM, CHROMIUM_FLAGS

MOST_OPENING, MOST_TICK, LEAST_SHARE, MOST_BYTES = 1000, 50, 0.4, 2e6  # ms, ms
MINUTES, MOST_GROWTH = 20, 1.05


@contextlib.contextmanager
def tab_of(browser: str) -> Iterator[web.Tab]:
    if browser == "firefox":
        with web.firefox() as tab:
            yield tab
    else:
        with sync_playwright() as playwright:
            yield web.Chromium(playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS))


def native_rate(sim: md.Simulation, steps: int) -> float:
    start = time.perf_counter()
    sim.run(steps, progress=False)
    return steps / (time.perf_counter() - start)


def speed(tab: web.Tab, sim: md.Simulation, path: Path) -> tuple[str, bool]:
    """Ticks and steps are timed with the stage hidden, since drawing in software takes every core."""
    opening = statistics.median(tab.open(path).call("opening") for _ in range(3))
    tab.call("hideStage")
    waits = []
    for term in range(len(sim.interactions)):
        tab.call("restart"), tab.call("press", "Play")
        waits += [tab.call("waitForTick", term) for _ in range(2)]
    tab.call("restart")
    for series in list(sim.observables.values()):
        series.close()
    rates = []
    for _ in range(8):
        tab.call("press", "Play")
        own = tab.call("rate", 500)
        tab.call("press", "Pause")
        rates.append((own, own / native_rate(sim, int(own))))
    (rate, share), size = map(statistics.median, zip(*rates[1:], strict=True)), path.stat().st_size
    figures = f"{size / 1e6:.2f} MB | opens in {opening:.0f} ms | ticks {statistics.median(waits):.0f} ms"
    figures += f", at most {max(waits):.0f} | {rate:,.0f} steps/s | {share:.2f} of native"
    met = opening <= MOST_OPENING and statistics.median(waits) <= MOST_TICK and share >= LEAST_SHARE
    return figures, met and size < MOST_BYTES


def agreement(tab: web.Tab, sim: md.Simulation, path: Path) -> tuple[str, bool]:
    tuples = web.every_tuple(sim)
    tab.open(path).call("hideStage")
    found = [web.compared(sim, ticks, *tab.call("energies", [ticks])) for ticks in tuples]
    start, end = (max(each[k] or 0.0 for each in found) for k in (0, 1))
    figures = (
        f"{len(tuples)} tuples | {sum(each.end is None for each in found)} blow up | {start:.0e} | {end:.0e}"
    )
    return figures, all(each.agrees for each in found)


def clicks(tab: web.Tab, sim: md.Simulation, path: Path) -> tuple[str, bool]:
    trouble = tab.open(path).call("clickAtRandom", 200, 1)
    return f"200 clicks | {trouble[:3] or 'no error'}", not trouble


def memory(tab: web.Tab, sim: md.Simulation, path: Path) -> tuple[str, bool]:
    """What the browser's processes hold beside mapped files, while a term is ticked every five seconds."""
    tab.open(path)
    samples, end = [], time.monotonic() + 60 * MINUTES
    while time.monotonic() < end:
        time.sleep(5)
        report = tab.call("tick", 1)
        sizes = [each.memory_info() for each in psutil.Process().children(recursive=True)]
        samples.append(sum(each.rss - each.shared for each in sizes) / 1e6)
    quarter = len(samples) // 4
    medians = [statistics.median(samples[k * quarter : (k + 1) * quarter]) for k in range(4)]
    figures = (
        f"{report['step']:,} steps | {', '.join(f'{each:.0f}' for each in medians)} MB in the four quarters"
    )
    return figures, medians[3] <= MOST_GROWTH * medians[1]


MEASURES = {each.__name__: each for each in (speed, agreement, clicks, memory)}

if __name__ == "__main__":
    browser, *words = sys.argv[1:] or ["chromium"]
    chosen, good = [word for word in words if word not in MEASURES], True
    with tempfile.TemporaryDirectory() as folder, tab_of(browser) as tab:
        for measure in [word for word in words if word in MEASURES] or ["speed"]:
            for name in chosen or (["salt"] if measure == "memory" else md.presets.names()):
                sim, path = md.presets.load(name, backend="cpu"), Path(folder, f"{name}.html")
                if not path.exists():
                    sim.to_html(path)
                figures, met = MEASURES[measure](tab, sim, path)
                print(f"| {name} | {figures} | {'met' if met else '**missed**'} |", flush=True)
                good &= met
    sys.exit(not good)
