"""What can be known of the GPU backend with no GPU: it compiles, and its logic is right in the simulator."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.kernels import STATIC_KERNELS, parts_and_system, program, static_kernel

import mdwidget as md
from mdwidget.backends.gpu.machine_code import build, to_cubin, to_ptx
from mdwidget.compiler.hessian import curvature

T4, H100 = (7, 5), (9, 0)


@pytest.fixture
def toolchain(monkeypatch):
    dispatcher = pytest.importorskip("numba.cuda.dispatcher")
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    monkeypatch.setattr(dispatcher, "get_current_device", lambda: SimpleNamespace(compute_capability=T4))
    from mdwidget.backends.gpu import toolchain

    return toolchain


TUPLES = {
    "empty": (),
    "force-field": (
        md.Ewald(cutoff=1.0),
        md.LennardJones(cutoff=1.0, sigma={("Ar", "Ar"): 0.3}),
        md.HarmonicBond([(0, 1)], r0=[0.1], k=1.0),
        md.HarmonicAngle([(0, 1, 2)], theta0=2.0, k=[1.0]),
        md.PeriodicTorsion([(0, 1, 2, 3)], periodicity=3, k=1.0),
        md.Tether(),
    ),
    "six-terms": (
        md.LennardJones(cutoff=1.0, truncation="switched"),
        md.Coulomb(cutoff=1.0, truncation="plain"),
        md.SoftSphere(cutoff=0.8),
        md.Repulsion(cutoff=1.0),
        md.Attraction(cutoff=1.0),
        md.DampedCoulomb(cutoff=1.2),
    ),
}


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("terms", TUPLES)
def test_tuple_compiles_to_machine_code(toolchain, terms, precision):
    module = toolchain.bind(program(*TUPLES[terms]), precision)
    for kernel, capability in ((module.step, H100), (module.run_resident, T4), (module.measure, T4)):
        assert build(kernel, precision, capability)[:4] == b"\x7fELF"


@pytest.mark.parametrize("precision", ["single", "double"])
@pytest.mark.parametrize("name", STATIC_KERNELS)
def test_static_kernel_compiles(toolchain, name, precision):
    ptx = to_ptx(static_kernel(name, portable=False), precision, T4)
    assert to_cubin(ptx, T4)[:4] == b"\x7fELF"


@pytest.mark.parametrize(
    "name", ["sorting.count_cells", "neighbours.build_from_cells", "mesh.gather", "rattle.move_small"]
)
def test_kernel_for_a_tilted_box_compiles_with_no_double(toolchain, name):
    ptx = to_ptx(static_kernel(name, portable=False), "single", T4, tilted=True)
    assert re.findall(r"\S*\.f64\S*", ptx) == []
    assert to_cubin(ptx, T4)[:4] == b"\x7fELF"


def test_the_assembler_says_what_it_refuses(toolchain):
    ptx = to_ptx(static_kernel("motion.fold", portable=False), "single", T4)
    with pytest.raises(Exception, match="nonsense"):
        to_cubin(ptx.replace("ret;", "nonsense;"), T4)


def test_constrained_step_compiles_for_a_tilted_box(toolchain):
    module = toolchain.bind(program(*TUPLES["force-field"]), "single", constrained=True)
    assert build(module.step, "single", T4, tilted=True)[:4] == b"\x7fELF"


@pytest.mark.parametrize(
    "terms, precision", [("empty", "single"), ("force-field", "single"), ("six-terms", "double")]
)
def test_derivative_kernels_compile(toolchain, terms, precision):
    module = toolchain.bind_tangents(curvature(*parts_and_system(*TUPLES[terms]), precision), precision)
    for kernel in (module.sort_direction, module.scatter_rows, module.jvp, module.hessian):
        assert build(kernel, precision, T4)[:4] == b"\x7fELF"


@pytest.mark.parametrize("kernel", ["step", "run_resident"])
def test_single_precision_steps_use_no_double(toolchain, kernel):
    """On a T4 or a laptop, double precision is 32 to 64 times slower."""
    module = toolchain.bind(program(*TUPLES["six-terms"]), "single")
    ptx = to_ptx(getattr(module, kernel), "single", T4)
    assert re.findall(r"\S*\.f64\S*", ptx) == []
    assert "v4." in ptx, "rows of four should be read in one load"


@pytest.mark.parametrize("precision", ["single", "double"])
def test_portable_primitives_compile(toolchain, precision):
    module = toolchain.bind(program(*TUPLES["force-field"][1:]), precision, portable=True)
    others = "neighbours.build_from_cells", "mesh.spread", "rattle.move_large"
    for kernel in (module.step, *(static_kernel(name, portable=True) for name in others)):
        assert build(kernel, precision, T4)[:4] == b"\x7fELF"


@pytest.mark.slow
@pytest.mark.parametrize(
    "plan, space",
    [("resident", "periodic"), ("graph", "periodic"), ("graph", "open"), ("graph", "tilted-rigid")],
)
def test_launch_plan_matches_the_cpu_in_the_simulator(plan, space):
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    script = Path(__file__).parent / "simulator" / "run.py"
    result = subprocess.run(
        [sys.executable, script, plan, space], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
@pytest.mark.parametrize("difference", ["order", "skin"])
def test_a_run_saved_under_one_plan_has_its_forces_under_another(difference):
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    command = [sys.executable, Path(__file__).parent / "simulator" / "resume.py", "resident", difference]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_analyses_match_the_cpu_in_the_simulator():
    pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
    script = Path(__file__).parent / "simulator" / "observe.py"
    result = subprocess.run([sys.executable, script, "graph"], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
