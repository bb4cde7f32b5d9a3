"""The launch plan and the refusal of too large a system, on stand-ins for cards of several sizes."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from support.kernels import step_program

import mdwidget as md
from mdwidget.backends import choice
from mdwidget.model.box import cell_of

pytest.importorskip("numba_cuda", reason="numba-cuda has no build for this platform")
from mdwidget.backends.gpu import engine, memory, plans

# Multiprocessors, threads on each, cooperative launch.
CARDS = {
    "T4": (40, 1024, True),
    "laptop": (20, 1536, True),
    "H100": (132, 2048, True),
    "shared": (40, 1024, False),
}


class StandIn:
    """Counts the memory that is asked for, and runs nothing."""

    warp, block = 32, 256

    def __init__(self, name, free=16e9, real=np.float32):
        self.precision = "single" if real is np.float32 else "double"
        self.processors, each, self.cooperative = CARDS[name]
        self.name, self.threads, self.real, self.free, self.taken = (
            name,
            self.processors * each,
            real,
            free,
            0,
        )

    def free_memory(self):
        return self.free - self.taken

    def zeros(self, size, dtype):
        self.taken += size * np.dtype(dtype).itemsize
        return np.broadcast_to(np.zeros(1, dtype), size)

    def upload(self, values, dtype):
        return self.zeros(values.size, dtype)

    def kernel(self, *args):
        return None

    launcher = kernel


def liquid(n_atoms):
    side = (n_atoms / 0.8442) ** (1 / 3)
    return md.System(np.random.default_rng(0).random((n_atoms, 3)) * side, (side,) * 3)


def plan_on(device, n_atoms, monkeypatch, most_threads=1024):
    monkeypatch.setattr(engine, "open_device", lambda precision: device)
    plan = engine.GpuEngine(liquid(n_atoms), np.ones(n_atoms), 3, "single", 0).plan
    plan.use(
        SimpleNamespace(
            kernel=SimpleNamespace(most_threads=most_threads),
            meshes=[],
            terms=1,
            step=step_program(),
            runs_stages=False,
            passes=(),
            arms=None,
        ),
        2.5,
    )
    return plan


@pytest.mark.parametrize(
    "card, n_atoms, expected",
    [
        ("T4", 500, plans.Resident),
        ("T4", 1500, plans.Resident),
        ("T4", 4000, plans.Graph),
        ("H100", 4000, plans.Resident),
        ("H100", 32000, plans.Graph),
        ("laptop", 500, plans.Resident),
        ("laptop", 1500, plans.Graph),
        ("shared", 500, plans.Graph),
    ],
)
def test_plan_follows_the_card(card, n_atoms, expected, monkeypatch):
    assert type(plan_on(StandIn(card), n_atoms, monkeypatch)) is expected


@pytest.mark.parametrize(
    "card, real, molecules, expected",
    [
        ("T4", np.float32, 1000, True),
        ("laptop", np.float32, 1000, True),
        ("laptop", np.float32, 27, False),
        ("H100", np.float64, 1000, False),
        ("shared", np.float32, 1000, False),
    ],
)
def test_water_takes_the_half_list_where_it_can(card, real, molecules, expected):
    assert plans.HalfList.takes(StandIn(card, real=real), md.build.water(molecules).system, True) == expected


@pytest.mark.parametrize("most_threads", [256, 640, 1024])
@pytest.mark.parametrize("card", ["T4", "laptop", "H100"])
def test_resident_blocks_all_run_at_once(card, most_threads, monkeypatch):
    """A cooperative launch fails with more blocks than the device holds."""
    device = StandIn(card)
    for n_atoms in (2, 500, 777, plans.Resident.ATOMS_PER_PROCESSOR * device.processors):
        plan = plan_on(device, n_atoms, monkeypatch, most_threads)
        assert plan._block <= most_threads and plan._block % device.warp == 0
        assert n_atoms << plan.lists.lane_bits <= plan._block * device.processors


def test_larger_card_gives_an_atom_more_threads_and_a_thicker_skin(monkeypatch):
    small, large = (plan_on(StandIn(card), 16000, monkeypatch).lists for card in ("T4", "H100"))
    assert small.lane_bits < large.lane_bits
    assert small.radius < large.radius


@pytest.mark.parametrize("real", [np.float32, np.float64])
def test_estimate_of_the_state_is_what_gets_allocated(real, monkeypatch):
    device = StandIn("T4", real=real)
    plan = plan_on(device, 100_000, monkeypatch)
    taken = device.taken - 2 * plan.lists.entries.nbytes
    assert taken == pytest.approx(memory.state_bytes(100_000, device), rel=0.05)


def test_too_large_a_system_is_refused_before_anything_is_allocated(monkeypatch):
    device = StandIn("laptop", free=0.05e9)  # room for the atoms, but not for their neighbours
    monkeypatch.setattr(engine, "open_device", lambda precision: device)
    monkeypatch.setattr(choice, "_automatic", lambda: choice.Choice("cuda", "A stand-in."))
    with pytest.raises(
        MemoryError, match=r"100,000 atoms need about 0\.07\d* GB.*0\.05 GB free: use at most"
    ):
        md.Simulation(liquid(100_000), md.LennardJones(cutoff=2.5), backend="cuda")
    assert device.taken == 0


def test_the_estimate_counts_the_mesh_the_bonded_rows_and_the_constraints(monkeypatch):
    def estimate(system, terms):
        with pytest.raises(MemoryError) as refusal:
            md.Simulation(system, terms, backend="cuda")
        return float(re.search(r"need about (\S+) GB", str(refusal.value))[1]) * 1e9

    device = StandIn("laptop", free=1e3)
    monkeypatch.setattr(engine, "open_device", lambda precision: device)
    monkeypatch.setattr(choice, "_automatic", lambda: choice.Choice("cuda", "A stand-in."))
    water, pairs = md.build.water(1000).system, md.LennardJones(cutoff=0.9)
    plain, rigid = estimate(water, [pairs]), water.replace(constraints=[(*bond, 0.1) for bond in water.bonds])
    (mesh,) = (ewald := md.Ewald(cutoff=0.9, tolerance=1e-6)).parts_in(water, water.box).mesh
    assert estimate(water, [pairs, ewald]) - plain > 16 * np.prod(mesh.shape)
    assert estimate(water, [pairs, md.HarmonicBond(water.bonds, r0=0.1, k=1.0)]) - plain > 2000 * 64
    assert estimate(rigid, [pairs]) - plain > 1000 * 150
    assert device.taken == 0


def test_list_that_cannot_grow_stays_as_it_was(monkeypatch):
    plan = plan_on(StandIn("laptop", free=0.05e9), 100_000, monkeypatch)
    before = plan.lists
    with pytest.raises(MemoryError, match="shorter cutoff"):
        plan._allocate(before.lane_bits, 1000)
    assert plan.lists is before


@pytest.mark.parametrize("n_atoms, radius, words", [(10**8, 2.9, "a list holds"), (10**9, 0.0, "can number")])
def test_indices_stay_within_32_bits(n_atoms, radius, words):
    cell = cell_of(np.eye(3) * (n_atoms / 0.8442) ** (1 / 3))
    with pytest.raises(MemoryError, match=words):
        memory.check(StandIn("H100", free=1e12), n_atoms, 0, memory.list_bytes(n_atoms, cell, radius))
