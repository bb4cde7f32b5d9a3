"""Build .venv in the checkout, with the GPU extra that suits this machine. Standard library only.

`python3 scripts/environment.py [EXTRA ...]` does that and nothing else.
"""

import hashlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
WINDOWS = sys.platform == "win32"
PYTHON = VENV / "Scripts" / "python.exe" if WINDOWS else VENV / "bin" / "python"
RECORD = VENV / "mdwidget-install.json"
TOOLKIT_OF_EXTRA = {"cuda12": "CUDA 12", "cuda13": "CUDA 13", "test": "CUDA 13", "rocm": "ROCm"}
NVIDIA_SMI = ["nvidia-smi"]
AMD_DRIVER = Path("/dev/kfd")
QUICK_TESTS = "not slow and not browser and not gpu and not hip"


def cuda_extra() -> "str | None":  # quoted, so that an old Python gets as far as the version check
    """The newest CUDA extra that the driver and every GPU support, or None without a usable GPU."""
    query = [*NVIDIA_SMI, "--query-gpu=driver_version,compute_cap", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    try:
        gpus = [line.split(",") for line in answer.stdout.strip().splitlines()]
        driver = min(int(version.split(".")[0]) for version, _ in gpus)
        capability = min(float(capability) for _, capability in gpus)
    except ValueError:
        print(f"Installing for the CPU, because nvidia-smi said: {(answer.stdout + answer.stderr).strip()}")
        return None
    if driver >= 580 and capability >= 7.5:
        return "cuda13"
    if driver >= 525:
        return "cuda12"
    print(f"Installing for the CPU: NVIDIA driver {driver} is too old. Update it to 525 or later.")
    return None


def rocm_extra() -> "str | None":
    """Only where ROCm is installed: the driver alone comes with any AMD laptop."""
    home = Path(os.environ.get("ROCM_PATH") or os.environ.get("ROCM_HOME") or "/opt/rocm")
    return "rocm" if AMD_DRIVER.exists() and any(home.glob("lib/libamdhip64.so*")) else None


def choose_extras(wanted: "set[str]", gpu: "str | None") -> "set[str]":
    if gpu is None:
        return wanted
    # A GPU's extra brings a compiler, which the one in "test" may contradict.
    return {"test-tools" if extra == "test" else extra for extra in wanted} | {gpu}


def fingerprint() -> str:
    """Changes when an editable install goes stale: other dependencies, front end, or folder."""
    digest = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes())
    for folder, subfolders, files in os.walk(ROOT / "frontend"):
        subfolders[:] = sorted(set(subfolders) - {"node_modules"})
        for name in sorted(files):
            digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()


def prepare(*wanted: str) -> None:
    """Make .venv hold mdwidget with these extras. When it already does, this needs no network."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"mdwidget needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    extras = choose_extras(set(wanted), cuda_extra() or rocm_extra())
    record = json.loads(RECORD.read_text()) if RECORD.exists() and PYTHON.exists() else {}
    installed = set(record.get("extras", ()))
    current = record.get("fingerprint") == fingerprint() and (ROOT / "mdwidget" / "static").is_dir()
    if current and extras <= installed:
        return

    toolkits = {TOOLKIT_OF_EXTRA[extra] for extra in extras | installed if extra in TOOLKIT_OF_EXTRA}
    if len(toolkits) > 1:
        sys.exit(f"{VENV} cannot hold both {' and '.join(sorted(toolkits))}: delete it and try again.")
    if not record:
        remedy = "On Debian or Ubuntu, install the python3-venv package."
        _step(f"Creating {VENV}", [sys.executable, "-m", "venv", str(VENV)], remedy)
    extras |= installed
    target = f".[{','.join(sorted(extras))}]" if extras else "."
    remedy = (
        "See the message above. The first set-up needs a network, "
        "and a compiler unless Python is 3.11 to 3.14 (3.13 on an Intel Mac)."
    )
    # Where a package's newest release has no wheel for this machine, an older one that has will do.
    install = [str(PYTHON), "-m", "pip", "install", "--prefer-binary", "--editable", target]
    if (uv := PYTHON.with_name("uv")).exists():  # several times faster, but it ignores pip's settings
        install = [str(uv), "pip", "install", "--python", str(PYTHON), "--editable", target]
    _step(f"Installing {target}", install, remedy)
    if WINDOWS:
        _point_at_checkout()
    RECORD.write_text(json.dumps({"fingerprint": fingerprint(), "extras": sorted(extras)}))


def become(module: str, *arguments: str) -> NoReturn:
    """Replace this process by `python -m module` in .venv, so that Ctrl-C and the exit status are its own."""
    command = [str(PYTHON), "-m", module, *arguments]
    sys.stdout.flush()
    if WINDOWS:  # whose exec gives the prompt back at once, and splits arguments at their spaces
        signal.signal(signal.SIGINT, lambda *_: None)  # the console sends it to the child too
        sys.exit(subprocess.run(command).returncode)
    os.execv(PYTHON, command)


def _point_at_checkout() -> None:
    """By a relative path: pip leaves one in UTF-8, which Python 3.11 misreads if it is not ASCII."""
    site_packages = VENV / "Lib" / "site-packages"
    for file in site_packages.glob("*mdwidget.pth"):
        file.write_text(os.path.relpath(ROOT, site_packages))


def _step(title: str, command: "list[str]", remedy: str) -> None:
    print(f"{title} ...", flush=True)
    if subprocess.run(command, cwd=ROOT).returncode != 0:
        sys.exit(f"{title} failed. {remedy}")


if __name__ == "__main__":
    prepare(*sys.argv[1:])
