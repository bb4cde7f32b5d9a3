"""Run the quick tests as on Windows x64 (under Wine) or Linux arm64 (under QEMU), from Linux on x86-64.

    python3 scripts/emulate.py {windows,arm64} [pytest's arguments]

It makes a conda-forge Python for that platform, and installs the dependencies into it from wheels alone.
Both are kept in $MDWIDGET_EMULATE, or else ~/.cache/mdwidget-emulate, which is safe to delete.
"""

import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from environment import QUICK_TESTS, ROOT

PYTHON = "3.12"
REMEDIES = {
    "micromamba": "install it, as conda-forge describes",
    "uv": "run pip install uv",
    "ld": "install the package binutils",
    "wine": "install the packages wine and wine64",
    "qemu-aarch64-static": "install the package qemu-user-static",
}


def program(name: str) -> str:
    return shutil.which(name) or sys.exit(f"{name} is not on PATH: {REMEDIES[name]}.")


def step(title: str, *command: str | Path, environment: dict[str, str] | None = None) -> None:
    print(f"{title} ...", flush=True)
    if subprocess.run(command, cwd=ROOT, env=os.environ | (environment or {})).returncode != 0:
        sys.exit(f"{title} failed: see the message above.")


class Platform(ABC):
    emulator: ClassVar[str]
    conda_platform: ClassVar[str]
    conda_packages: ClassVar[tuple[str, ...]] = ()
    wheel_platform: ClassVar[str]
    site_packages: ClassVar[str]

    def __init__(self, folder: Path) -> None:
        self.folder, self.prefix = folder, folder / "python"
        self.site = self.prefix / self.site_packages

    def prepare(self) -> None:
        """Needs a network only the first time, and when the dependencies or this script have changed."""
        record = self.folder / "installed"
        inputs = bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes() + Path(__file__).read_bytes()
        fingerprint = hashlib.sha256(inputs).hexdigest()
        program(self.emulator)
        if record.exists() and record.read_text() == fingerprint:
            return
        micromamba, uv = program("micromamba"), program("uv")
        record.unlink(missing_ok=True)
        shutil.rmtree(self.prefix, ignore_errors=True)
        create = "create", "--quiet", "--yes", "--prefix", self.prefix, "--platform", self.conda_platform
        packages = "--channel", "conda-forge", f"python={PYTHON}", *self.conda_packages
        glibc = {"CONDA_OVERRIDE_GLIBC": "2.34"}
        step("Fetching Python", micromamba, *create, *packages, environment=glibc)
        install = "pip", "install", "--quiet", "--only-binary=:all:", "--target", self.site
        target = (
            "--python",
            sys.executable,
            "--python-version",
            PYTHON,
            "--python-platform",
            self.wheel_platform,
        )
        wanted = "--requirements", "pyproject.toml", "--extra", "test-tools"
        step("Installing the dependencies", uv, *install, *target, *wanted)
        (self.site / "mdwidget.pth").write_text(self.path(ROOT), encoding="utf-8")
        self.adapt()
        record.write_text(fingerprint)

    def path(self, path: Path) -> str:
        """As the emulated Python names it."""
        return str(path)

    def environment(self) -> dict[str, str]:
        return {"MDWIDGET_CACHE": self.path(self.folder / "kernels")}

    @abstractmethod
    def adapt(self) -> None:
        """Make up for what the emulator lacks."""

    @abstractmethod
    def python(self) -> list[str]:
        """The command that starts it."""


class Windows(Platform):
    emulator, conda_platform, wheel_platform = "wine", "win-64", "x86_64-pc-windows-msvc"
    site_packages = "Lib/site-packages"

    def path(self, path: Path) -> str:
        return "Z:" + str(path).replace("/", "\\")

    def environment(self) -> dict[str, str]:
        return super().environment() | {
            "WINEPREFIX": str(self.folder / "wine"),
            "WINEDEBUG": "-all",
            # Microsoft's C runtime, which conda-forge brings: Wine's own lacks functions that NumPy calls.
            "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree=;mshtml=",
            "WINEPATH": ";".join(map(self.path, (self.prefix, self.prefix / "Library" / "bin"))),
            # Wine names the profile, and so the temporary folder, after the user: let that not be ASCII.
            "USER": "José",
            "LC_ALL": "C.UTF-8",
        }

    def adapt(self) -> None:
        (self.prefix / "DLLs" / "_wmi.pyd").unlink()  # `platform` would crash in Wine's WMI
        # Wine 8 has no CopyFile2 either, and without it `shutil` copies files itself.
        (self.site / "wine.pth").write_text("import _winapi; del _winapi.CopyFile2")
        # Dask waits to see Windows's clock stand still between ticks, which Wine's never does.
        metrics = self.site / "distributed" / "metrics.py"
        patched = metrics.read_bytes().replace(b"if WINDOWS", b"if False and WINDOWS")
        metrics.unlink()  # it is a hard link into uv's cache
        metrics.write_bytes(patched)
        # Extensions written in Rust take random numbers from a library that Wine 8 lacks: forward the call.
        exports = self.folder / "bcryptprimitives.def"
        exports.write_text(
            "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
        )
        link = "-m", "i386pep", "--shared", "--entry=0", "-o", self.prefix / "bcryptprimitives.dll", exports
        step("Linking bcryptprimitives.dll", program("ld"), *link)
        step("Setting up Wine", program("wine"), "winecfg", "/v", "win10", environment=self.environment())

    def python(self) -> list[str]:
        return [program("wine"), str(self.prefix / "python.exe")]


class Arm64(Platform):
    emulator, conda_platform, wheel_platform = (
        "qemu-aarch64-static",
        "linux-aarch64",
        "aarch64-manylinux_2_34",
    )
    conda_packages = "sysroot_linux-aarch64=2.34", "libstdcxx"
    site_packages = f"lib/python{PYTHON}/site-packages"

    def adapt(self) -> None:
        """A script that Python takes for its own executable, so that its child processes are emulated too."""
        script, sysroot = Path(*self.python()), self.prefix / "aarch64-conda-linux-gnu" / "sysroot"
        # QEMU's default processor authenticates pointers, which is several times slower to emulate.
        options = "-cpu", "neoverse-n1", "-L", sysroot, "-E", f"LD_LIBRARY_PATH={self.prefix / 'lib'}"
        command = program(self.emulator), *options, "-0", script, script.with_name(f"python{PYTHON}")
        script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n', encoding="utf-8")
        script.chmod(0o755)

    def python(self) -> list[str]:
        return [str(self.prefix / "bin" / "emulated-python")]


PLATFORMS: dict[str, type[Platform]] = {"windows": Windows, "arm64": Arm64}


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in PLATFORMS:
        sys.exit(__doc__)
    if not (ROOT / "mdwidget" / "static").is_dir():
        sys.exit("The front end is not bundled yet: run python3 scripts/environment.py first.")
    home = Path(os.environ.get("MDWIDGET_EMULATE") or Path.home() / ".cache" / "mdwidget-emulate").resolve()
    platform = PLATFORMS[arguments[0]](home / arguments[0])
    platform.prepare()
    command = [
        *platform.python(),
        "-m",
        "pytest",
        "-p",
        "no:cacheprovider",
        "-m",
        QUICK_TESTS,
        *arguments[1:],
    ]
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches pytest too, whose summary is still to come
    # Under Wine, Python cannot start with its standard streams on a file, so they go by way of pipes.
    with subprocess.Popen(
        command,
        cwd=ROOT,
        env=os.environ | platform.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as tests:
        assert tests.stdout
        while output := os.read(tests.stdout.fileno(), 4096):
            sys.stdout.buffer.write(output)
            sys.stdout.buffer.flush()
    return tests.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
