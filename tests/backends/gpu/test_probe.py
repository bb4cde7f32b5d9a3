"""What `mdwidget doctor` says on machines that the tests make up, with cards and packages of both vendors."""

import sys
from types import SimpleNamespace

import pytest

from mdwidget.backends import choice
from mdwidget.backends.gpu import installed, probe
from mdwidget.backends.gpu.probe import Driver

CUDA = "numba_cuda", "cuda_bindings", "cupy_cuda13x"
ROCM = "numba_hip", "hip_python_interop", "cupy_rocm_7_0", "rocm_bindings_compiler"
NVIDIA, RADEON, INSTINCT = ("0x10de", "0x030200"), ("0x1002", "0x030000"), ("0x1002", "0x120000")
TWO_NVIDIA, TWO_AMD, NO_AMD = Driver(0, 2, 13), Driver(0, 2, 7), Driver(100, 0, 7)


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Only the drivers' answers and the kernel's run are stand-ins: the rest is read from files."""

    def make(packages=(), cards=(), cuda=None, hip=None, kfd=True, hipcc=True, failure=None):
        for name in packages:
            (tmp_path / f"{name}-1.2.dist-info").mkdir()
            (tmp_path / f"{name}-1.2.dist-info" / "METADATA").write_text(f"Name: {name}\nVersion: 1.2\n")
        for number, (vendor, kind) in enumerate(cards):
            (slot := tmp_path / "pci" / str(number)).mkdir(parents=True)
            (slot / "vendor").write_text(f"{vendor}\n")
            (slot / "class").write_text(f"{kind}\n")
        if kfd:
            (tmp_path / "kfd").touch()
        if hipcc:
            (tmp_path / ("hipcc.exe" if sys.platform == "win32" else "hipcc")).touch(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

        def self_test():
            if failure:
                raise ImportError("Failed to import CuPy. " * 20) from ImportError(failure)

        found = installed.metadata.distributions
        here = SimpleNamespace(distributions=lambda **asked: found(path=[str(tmp_path)], **asked))
        device = SimpleNamespace(Device=lambda: SimpleNamespace(name="Imaginary 9000", self_test=self_test))
        monkeypatch.setitem(sys.modules, "mdwidget.backends.gpu.device", device)
        monkeypatch.setattr(probe, "np", SimpleNamespace(lib=probe.np.lib, __version__="2.4.0"))
        monkeypatch.setattr(installed, "metadata", here)
        monkeypatch.setattr(installed, "compiles_for_amd", installed.compiles_for_amd.__wrapped__)
        monkeypatch.setattr(
            probe, "find_spec", lambda name: any(p.startswith(name) for p in packages) or None
        )
        monkeypatch.setattr(probe, "_PCI_DEVICES", tmp_path / "pci")
        monkeypatch.setattr(probe, "_AMD_DRIVER", tmp_path / "kfd")
        monkeypatch.setattr(probe, "_cuda_driver", lambda: cuda)
        monkeypatch.setattr(probe, "_hip_driver", lambda: hip)
        monkeypatch.setattr(choice, "probe", probe.probe.__wrapped__)
        monkeypatch.setattr(choice, "_automatic", choice._automatic.__wrapped__)

    for name in (*probe._HIDING, "MDWIDGET_GPU_PLAN"):
        monkeypatch.delenv(name, raising=False)
    return make


@pytest.mark.parametrize("asked", ["auto", "cuda", "gpu", "hip"])
def test_an_amd_card_is_picked_by_every_name_for_a_gpu(machine, asked):
    machine(ROCM, [INSTINCT], hip=TWO_AMD)
    assert choice.choose(asked)[:2] == ("hip", "Running on Imaginary 9000, with the portable plan.")
    report = choice.report()
    assert report.startswith("backend: hip\n") and "numba-hip 1.2\ncupy-rocm-7-0 1.2\n" in report
    assert "cuda" not in report.partition("kernel cache")[0]


@pytest.mark.parametrize("packages, backend", [(CUDA, "cuda"), (ROCM, "hip")], ids=["cuda", "rocm"])
def test_with_both_cards_the_packages_decide(machine, packages, backend):
    machine(packages, [NVIDIA, RADEON], TWO_NVIDIA, TWO_AMD)
    assert choice.choose("auto").name == backend


def test_hip_is_refused_on_nvidia(machine):
    machine(CUDA, [NVIDIA], TWO_NVIDIA)
    with pytest.raises(RuntimeError, match=r"needs an AMD GPU.*backend='gpu'"):
        choice.choose("hip")


def test_the_portable_plan_can_be_asked_for_on_nvidia(machine, monkeypatch):
    machine(CUDA, [NVIDIA], TWO_NVIDIA)
    assert choice.choose("auto").reason == "Running on Imaginary 9000."
    monkeypatch.setenv("MDWIDGET_GPU_PLAN", "portable")
    assert choice.choose("auto")[:2] == ("cuda", "Running on Imaginary 9000, with the portable plan.")
    monkeypatch.setenv("MDWIDGET_GPU_PLAN", "protable")
    with pytest.raises(ValueError, match="'protable': set it to portable or auto"):
        choice.choose("auto")


AMD = {"cards": [RADEON], "hip": TWO_AMD}
TROUBLES = {
    "no-packages": (AMD, 'numba-hip and cupy cannot be imported.*pip install ".\\[rocm\\]"'),
    "no-cupy": (AMD | {"packages": ROCM[:2]}, "but cupy cannot be imported"),
    "cuda-packages": (AMD | {"packages": CUDA}, "has NVIDIA's packages.*make a new one.*rocm"),
    "mixed": (AMD | {"packages": CUDA + ROCM}, "mixes CUDA .*numba-cuda.* ROCm .*numba-hip.*make a new"),
    "stray-bindings": (
        AMD | {"packages": (*ROCM, "cuda_bindings")},
        r"mixes CUDA packages \(cuda-bindings\)",
    ),
    "old-rocm": (AMD | {"packages": ROCM, "hip": Driver(0, 1, 6)}, "has HIP 6, and CuPy needs HIP 7"),
    "no-library": (AMD | {"packages": ROCM, "failure": "librocfft.so.0"}, "librocfft.*LD_LIBRARY_PATH"),
    "other-release": (
        AMD | {"packages": ROCM, "failure": "librocm_sysdeps_z.so.1"},
        r"sysdeps_z.*release that rocm-bindings-compiler is for \(1\.2\)",
    ),
    "no-hipcc": (AMD | {"packages": ROCM, "hipcc": False}, "hipcc, which is not on PATH: add .*/bin"),
    "no-rocm": ({"packages": ROCM, "cards": [INSTINCT]}, "ROCm was not found.*ROCM_PATH"),
    "container": (AMD | {"packages": ROCM, "hip": NO_AMD, "kfd": False}, "--device /dev/kfd"),
    "unsupported-card": (AMD | {"packages": ROCM, "hip": NO_AMD}, "HIP error 100.*supports this card"),
    "rocm-packages-on-nvidia": ({"packages": ROCM, "cuda": TWO_NVIDIA}, "NVIDIA GPU.*is for AMD's.*cuda13"),
    "mixed-on-nvidia": ({"packages": CUDA + ROCM, "cuda": TWO_NVIDIA, "failure": "nvrtc"}, "NVIDIA.*mixes"),
}


@pytest.mark.parametrize("state, words", TROUBLES.values(), ids=TROUBLES)
def test_an_unusable_card_is_explained_with_the_remedy(machine, state, words):
    machine(**state)
    assert choice.choose("auto").wasted_gpu
    with pytest.raises(RuntimeError, match=words):
        choice.choose("cuda")
    assert choice.report().startswith("backend: cpu\n") and choice.report().count("mixes") <= 1


@pytest.mark.parametrize("state", [{}, {"cuda": TWO_NVIDIA}], ids=["no-card", "working-card"])
def test_doctor_explains_a_mixture_even_where_it_does_no_harm_yet(machine, state):
    machine(CUDA + ROCM, **state)
    assert "Warning: this environment mixes CUDA packages" in choice.report()


def test_a_laptops_amd_graphics_are_mentioned_with_no_warning(machine):
    machine(cards=[RADEON])
    chosen = choice.choose("auto")
    assert (chosen.name, chosen.wasted_gpu) == ("cpu", False) and "ROCm was not found" in chosen.reason


def test_a_hidden_amd_card_is_no_fault(machine, monkeypatch):
    machine(ROCM, [RADEON], hip=NO_AMD)
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "-1")
    assert choice.choose("auto") == ("cpu", "Running on the CPU: HIP_VISIBLE_DEVICES hides every GPU.", False)


SHARES = {
    "nvidia": (CUDA, {}, "CUDA", ["0", "1"]),
    "nvidia-listed": (CUDA, {"CUDA": "3, GPU-ab12,-1,0"}, "CUDA", ["3", "GPU-ab12"]),
    "amd": (ROCM, {}, "HIP", ["0", "1"]),
    "amd-listed": (ROCM, {"HIP": "5,2", "CUDA": "0,1"}, "HIP", ["5", "2"]),
    "amd-by-cudas-list": (ROCM, {"CUDA": "4,6"}, "HIP", ["4", "6"]),
    "amd-within-rocr": (ROCM, {"ROCR": "4,6"}, "HIP", ["0", "1"]),
    "no-packages": ((), {}, "CUDA", []),
}


@pytest.mark.parametrize("packages, given, variable, names", SHARES.values(), ids=SHARES)
def test_each_gpu_can_be_given_to_a_process(machine, monkeypatch, packages, given, variable, names):
    machine(packages, cuda=TWO_NVIDIA, hip=TWO_AMD, failure="it was opened")
    for prefix, value in given.items():
        monkeypatch.setenv(f"{prefix}_VISIBLE_DEVICES", value)
    assert probe.visible_devices() == [{f"{variable}_VISIBLE_DEVICES": name} for name in names]


REMEDY = "pip uninstall -y cupy-cuda12x cupy-cuda13x"


@pytest.mark.parametrize(
    ("failure", "backend"), [(None, "cuda"), ("no libnvrtc", "cpu")], ids=["runs", "fails"]
)
def test_two_builds_of_cupy_are_noticed(machine, failure, backend):
    machine((*CUDA, "cupy_cuda12x"), cuda=TWO_NVIDIA, failure=failure)
    chosen = choice.choose("auto")
    assert chosen.name == backend and REMEDY in chosen.reason
    assert choice.report().count(REMEDY) == 1


def test_doctor_notices_them_with_no_card_too(machine):
    machine((*CUDA, "cupy_cuda12x"))
    assert REMEDY in choice.report()


def test_a_package_that_is_only_named_after_cupy_is_no_build(machine):
    machine((*CUDA, "cupy_xarray"), cuda=TWO_NVIDIA)
    assert choice.choose("auto").reason == "Running on Imaginary 9000."
