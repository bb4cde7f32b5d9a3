"""Set everything up and run the tests. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys

import environment

if __name__ == "__main__":
    environment.prepare("test")
    if not shutil.which("chromium"):
        download = subprocess.run([environment.PYTHON, "-m", "playwright", "install", "chromium"])
        if download.returncode != 0:
            print("No Chromium could be downloaded, so the browser tests will skip. Put `chromium` on PATH.")
    os.chdir(environment.ROOT)
    # A file stays on one worker, so that its tests share compiled kernels and a JupyterLab server.
    environment.become("pytest", "-n", "auto", "--maxprocesses=4", "--dist=loadfile", *sys.argv[1:])
