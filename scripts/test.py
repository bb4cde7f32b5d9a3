"""Set everything up and run the tests. `--quick` runs the quick tier; other arguments go to pytest."""

import os
import shutil
import subprocess
import sys

import environment

BROWSERS = "chromium", "google-chrome", "chromium-headless-shell"
# On a bare Linux the download succeeds, but the browser lacks system libraries: so start it once.
TRY_BROWSER = """
from playwright.sync_api import sync_playwright
with sync_playwright() as playwright:
    playwright.chromium.launch(executable_path=playwright.chromium.executable_path).close()
    print(playwright.chromium.executable_path)
"""


def provide_browser() -> None:
    """Point the browser tests at Playwright's Chromium, unless the machine has its own."""
    if os.environ.get("MDWIDGET_CHROMIUM") or any(map(shutil.which, BROWSERS)):
        return
    python = str(environment.PYTHON)
    try:
        subprocess.run([python, "-m", "playwright", "install", "--no-shell", "chromium"], check=True)
        path = subprocess.check_output([python, "-c", TRY_BROWSER], text=True)
    except subprocess.CalledProcessError:
        print("Playwright's Chromium is unusable here, so the browser tests will skip. Install `chromium`.")
    else:
        os.environ["MDWIDGET_CHROMIUM"] = path.strip()


if __name__ == "__main__":
    environment.prepare("test")
    arguments = [argument for argument in sys.argv[1:] if argument != "--quick"]
    if "--quick" in sys.argv:
        arguments = ["-m", environment.QUICK_TESTS, *arguments]
    else:
        provide_browser()
    os.chdir(environment.ROOT)
    for library in ("OMP", "OPENBLAS"):  # each core has a worker, so a library's threads would only spin
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    # A file stays on one worker, so that its tests share compiled kernels. tests/conftest.py orders them.
    distribution = "-n", "auto", "--maxprocesses=4", "--dist=loadfile", "--no-loadscope-reorder"
    environment.become("pytest", *distribution, *arguments)
