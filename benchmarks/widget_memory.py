"""Whether the kernel or the browser grows while the widget plays on one core.

    python benchmarks/widget_memory.py [minutes]

Salt plays with its g(r) on show, and a term is ticked twice a minute. Growth is the least memory in the last
quarter of the time over the least in the second quarter, by when every bounded buffer is full.
"""

import sys
import tempfile
from pathlib import Path

import psutil
from widget import ONE_CORE, jupyterlab, kernel_megabytes, playing

MOST_GROWTH = 1.05
MOST_MEGABYTES = {"kernel": 500, "server and kernel": 2000}


def megabytes(word: str) -> float:
    """Private memory of our own child processes with that word in their command line."""
    ours = psutil.Process().children(recursive=True)
    return sum(child.memory_full_info().uss for child in ours if word in " ".join(child.cmdline())) / 1e6


def main() -> int:
    minutes, rows = int(sys.argv[1]) if sys.argv[1:] else 20, []
    with (
        tempfile.TemporaryDirectory() as folder,
        jupyterlab(folder, launcher=ONE_CORE) as lab,
        playing(lab, "salt", Path(folder) / ".cache") as (notebook, _),
    ):
        page = notebook.page
        # JupyterLab swaps its 32 kB icon whenever the kernel is busy, and Playwright's inspector would keep
        # every copy in the browser's memory: 7 MB a minute that no user's browser holds.
        page.route("**/favicon*.ico", lambda route: route.fulfill(body=""))
        devtools = page.context.new_cdp_session(page)
        page.get_by_role("radiogroup", name="Plot").get_by_text("g(r)").click()
        for minute in range(1, minutes + 1):
            for _ in range(2):
                page.get_by_role("checkbox", name="Attraction").click()
                page.wait_for_timeout(30_000)
            devtools.send("HeapProfiler.collectGarbage")
            kernel = kernel_megabytes(notebook)
            rows.append(
                {
                    "kernel": kernel,
                    "server and kernel": kernel + megabytes("-m jupyterlab"),
                    "browser": megabytes("--type="),
                    "JavaScript heap": devtools.send("Runtime.getHeapUsage")["usedSize"] / 1e6,
                }
            )
            shown = ", ".join(f"{name} {value:.1f} MB" for name, value in rows[-1].items())
            print(f"minute {minute:2}, step {notebook.drawn_step:,}: {shown}", flush=True)
    missed, quarter = False, max(minutes // 4, 1)
    for name in rows[0]:
        values = [row[name] for row in rows]
        growth = min(values[-quarter:]) / min(values[quarter : 2 * quarter])
        met = growth <= MOST_GROWTH and max(values) <= MOST_MEGABYTES.get(name, float("inf"))
        print(f"{name}: at most {max(values):.0f} MB, growth {growth - 1:+.1%}{'' if met else ': MISSED'}")
        missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
