"""The set-up behind the README's two commands, with a stand-in nvidia-smi and no real installs."""

import importlib.util
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest


@pytest.fixture
def environment(tmp_path):
    """scripts/environment.py in an empty checkout, with the pip targets that it asks for in `.installs`."""
    script = tmp_path / "scripts" / "environment.py"
    script.parent.mkdir()
    script.write_bytes((Path(__file__).parents[2] / "scripts" / "environment.py").read_bytes())
    (tmp_path / "pyproject.toml").write_text("")
    (tmp_path / "frontend" / "node_modules").mkdir(parents=True)
    spec = importlib.util.spec_from_file_location("environment", script)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.installs = []

    def step(title, command, remedy):
        if "pip" in command:
            module.installs.append(command[-1])
            (tmp_path / "mdwidget" / "static").mkdir(parents=True, exist_ok=True)
        else:
            module.PYTHON.parent.mkdir(parents=True)
            module.PYTHON.touch()

    module._step, module.AMD_DRIVER = step, tmp_path / "kfd"
    module.NVIDIA_SMI = [str(tmp_path / "nvidia-smi")]
    return module


def plug_in(environment, answer):
    environment.NVIDIA_SMI = [sys.executable, "-c", f"print({answer!r})"]


MACHINES = {
    "no-gpu": (None, ".[test]", ""),
    "new-driver": ("580.65.06, 9.0", ".[cuda13,test-tools]", ""),
    "older-driver": ("550.54.15, 7.5", ".[cuda12,test-tools]", ""),
    "card-too-old-for-cuda13": ("580.65.06, 7.0", ".[cuda12,test-tools]", ""),
    "two-cards": ("580.65.06, 8.6\n580.65.06, 6.1", ".[cuda12,test-tools]", ""),
    "driver-too-old": ("515.43.04, 7.5", ".[test]", "Update it to 525"),
    "broken-driver": ("Failed to initialize NVML", ".[test]", "Failed to initialize NVML"),
}


@pytest.mark.parametrize(("answer", "target", "advice"), MACHINES.values(), ids=MACHINES)
def test_the_extra_suits_the_machine(environment, answer, target, advice, capsys):
    if answer:
        plug_in(environment, answer)
    environment.prepare("test")
    assert environment.installs == [target]
    assert advice in capsys.readouterr().out


@pytest.mark.parametrize(
    "driver, rocm, target",
    [(True, True, ".[rocm,test-tools]"), (True, False, ".[test]"), (False, True, ".[test]")],
    ids=["rocm-machine", "amd-laptop", "rocm-with-no-card"],
)
def test_rocm_is_installed_for_where_it_has_a_card(environment, driver, rocm, target, monkeypatch):
    monkeypatch.setenv("ROCM_HOME", str(environment.ROOT / "rocm"))
    (environment.ROOT / "rocm" / "lib").mkdir(parents=True)
    if driver:
        environment.AMD_DRIVER.touch()
    if rocm:
        (environment.ROOT / "rocm" / "lib" / "libamdhip64.so.7").touch()
    environment.prepare("test")
    assert environment.installs == [target]


def test_uv_installs_only_if_it_was_put_in_the_environment(environment):
    environment.prepare()
    step, programs = environment._step, []
    environment._step = lambda *arguments: (programs.append(Path(arguments[1][0])), step(*arguments))
    environment.prepare("docs")
    (uv := environment.PYTHON.with_name("uv")).touch()
    environment.prepare("lint")
    assert programs == [environment.PYTHON, uv]
    assert environment.installs == [".", ".[docs]", ".[docs,lint]"]


def test_a_second_start_installs_nothing(environment):
    environment.prepare()
    environment.prepare("test")
    (environment.ROOT / "frontend" / "node_modules" / "cache").write_text("not ours")
    environment.prepare()
    environment.prepare("test")
    assert environment.installs == [".", ".[test]"]


@pytest.mark.parametrize("changed", ["pyproject.toml", "frontend/widget.ts"])
def test_a_changed_checkout_is_installed_again(environment, changed):
    environment.prepare("test")
    (environment.ROOT / changed).write_text("new")
    environment.prepare()
    assert environment.installs == [".[test]", ".[test]"]


def test_two_cuda_versions_never_share_an_environment(environment):
    environment.prepare("test")
    plug_in(environment, "550.54.15, 7.5")
    with pytest.raises(SystemExit, match="cannot hold both CUDA 12 and CUDA 13"):
        environment.prepare()
    assert environment.installs == [".[test]"]


def test_on_windows_the_checkout_is_found_by_a_path_in_ascii(environment):
    pointer = environment.VENV / "Lib" / "site-packages" / "_editable_impl_mdwidget.pth"
    pointer.parent.mkdir(parents=True)
    pointer.write_text("C:/Users/José/mdwidget", encoding="utf-8")
    environment.WINDOWS = True
    environment.prepare()
    assert Path(os.path.normpath(pointer.parent / pointer.read_text(encoding="ascii"))) == environment.ROOT


@pytest.mark.parametrize("waits", [False, True], ids=["this-platform", "as-on-windows"])
def test_the_command_gets_its_arguments_whole_and_gives_its_status(environment, waits):
    venv.create(environment.VENV)
    scripts = environment.ROOT / "scripts"
    (scripts / "command.py").write_text("import sys; print(ascii(sys.argv[1:])); sys.exit(3)")
    start = f"import environment as e; e.WINDOWS |= {waits}; e.become('command', '--dir', 'José Luis')"
    result = subprocess.run([sys.executable, "-c", start], cwd=scripts, capture_output=True, text=True)
    assert (result.returncode, result.stdout.strip()) == (3, ascii(["--dir", "José Luis"])), result.stderr
