"""Run binder/'s install, postBuild and start as repo2docker would, with no container. Linux on x86-64 only.

It clones the last commit into a temporary home, and keeps to one core. The Python that runtime.txt names
must be on PATH.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# How this machine reaches its package registries. Nothing else of the caller's environment gets in.
KEPT = ("PIP_", "NPM_CONFIG_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "SSL_CERT", "NODE_EXTRA_CA")
KEPT_FILES = (".npmrc", ".config/pip/pip.conf", ".pip/pip.conf")


def rehearse(home: Path) -> None:
    """As on Binder, the clone is the home folder. The environment lies beside it."""
    venv = home.with_name("environment")
    subprocess.run(["git", "clone", "--quiet", ROOT, home], check=True)
    python = (home / "binder/runtime.txt").read_text().strip().replace("-", "")
    subprocess.run([python, "-m", "venv", venv], check=True)
    for name in KEPT_FILES:
        if (Path.home() / name).exists():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path.home() / name, home / name)
    environment = {key: value for key, value in os.environ.items() if key.upper().startswith(KEPT)}
    environment |= {"HOME": str(home), "PATH": f"{venv / 'bin'}:{os.environ['PATH']}", "JUPYTER_TOKEN": "try"}

    def step(title: str, *command: str) -> None:
        print(f"== {title}", flush=True)
        start = time.monotonic()
        subprocess.run(command, cwd=home, env=environment, check=True)
        print(f"== {title}: {time.monotonic() - start:.0f} s", flush=True)

    def compiled() -> set[Path]:
        return {*home.glob(".cache/mdwidget/*/*"), *venv.rglob("*.nbc")}

    step("install", "pip", "install", "--quiet", "--no-cache-dir", "-r", "binder/requirements.txt")
    step("postBuild", "binder/postBuild")
    built = compiled()
    step("first clicks", "binder/start", "python", "scripts/first_clicks.py")
    if not built or compiled() != built:
        sys.exit(f"postBuild left {len(built)} kernels, and {len(compiled() - built)} more were needed.")
    serve(home, environment)
    print(f"All is well: {len(built)} kernels were built ahead, and none afterwards.")


def serve(home: Path, environment: dict[str, str]) -> None:
    """Start the server through binder/start, and see that it has the tour open and the Voila page ready."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = [f"--port={port}", "--ip=127.0.0.1", "--no-browser", "--allow-root", "--log-level=WARN"]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    opener.addheaders = [("Authorization", f"token {environment['JUPYTER_TOKEN']}")]
    expected = {"lab/api/workspaces/default": "tour.ipynb", "voila/render/notebooks/app.ipynb": "widget-view"}
    with subprocess.Popen(["binder/start", "jupyter", "lab", *options], cwd=home, env=environment) as server:
        try:
            while not listens(port):
                if server.poll() is not None:
                    sys.exit("The server did not start.")
                time.sleep(0.5)
            for path, text in expected.items():
                with opener.open(f"http://127.0.0.1:{port}/{path}", timeout=120) as reply:
                    if text not in reply.read().decode():
                        sys.exit(f"/{path} does not hold {text!r}.")
        finally:
            server.terminate()


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


if __name__ == "__main__":
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        rehearse(Path(folder) / "home")
