"""ASE's calculators as terms, against ASE's own dynamics."""

import signal

import ase.build
import numpy as np
import pytest
from ase import units
from ase.calculators.emt import EMT
from ase.md.verlet import VelocityVerlet
from support.systems import state, total_energy

import mdwidget as md


def copper(repeat=2):
    atoms = ase.build.bulk("Cu", "fcc", 3.6).repeat(repeat)
    atoms.rattle(0.08, seed=1)
    return atoms


def of(atoms, calculator, backend, *others, dt=0.002, precision="double", **options):
    terms = md.Calculator(calculator, name="ase"), *others
    return md.Simulation(md.from_ase(atoms), terms, md.VelocityVerlet(dt), backend, precision, 1, **options)


class Counting(EMT):
    calls, fails_at, signals_at = 0, None, None

    def calculate(self, *arguments):
        self.calls += 1
        if self.calls == self.fails_at:
            raise RuntimeError("the SCF did not converge")
        if self.calls == self.signals_at:
            signal.raise_signal(signal.SIGINT)
        super().calculate(*arguments)


class Stressless(EMT):
    implemented_properties = ("energy", "forces")


def test_energy_forces_stress_and_trajectory_are_ases(backend):
    atoms = copper()
    sim, atoms.calc = of(atoms, counting := Counting(), backend), EMT()
    assert sim.energies() == pytest.approx({"ase": atoms.get_potential_energy() * md.units.eV})
    np.testing.assert_allclose(sim.forces(), atoms.get_forces() * 10 * md.units.eV, atol=1e-8)
    np.testing.assert_allclose(
        sim.pressure_tensor() / md.units.GPa, -atoms.get_stress(voigt=False) / units.GPa, atol=1e-6
    )
    sim.run(40)
    VelocityVerlet(atoms, 2 * units.fs).run(40)
    np.testing.assert_allclose(sim.positions, atoms.positions / 10, atol=1e-7)
    assert counting.calls <= 42, "one call a step"


def test_energy_is_conserved_beside_a_classical_term_and_a_bias(backend, precision):
    spring = md.Restraint(md.cv.distance([0, 1], 2), 2000.0, 0.3)
    cluster = copper()
    cluster.pbc = False
    sim = of(cluster, EMT(), backend, md.LennardJones(sigma=0.2, epsilon=1.0), spring, precision=precision)
    start = total_energy(sim)
    sim.run(150)
    assert abs(total_energy(sim) - start) < 2e-3 * sim.kinetic_energy()
    sim.toggle("ase", False)
    assert "calculator" not in sim.kernel_source and np.abs(sim.forces().sum(axis=0)).max() < 1e-2


def test_tight_binding_conserves_energy_under_constraints(backend):
    from tblite.ase import TBLite

    water = ase.build.molecule("H2O")
    dimer = water + water
    dimer.positions[3:] += 0.3, 0.4, 2.9
    system = md.from_ase(dimer).replace(constraints=[(0, 1, 0.0969), (3, 4, 0.0969)])
    term = md.Calculator(TBLite(method="GFN2-xTB", verbosity=0))
    sim = md.Simulation(system, term, md.VelocityVerlet(0.00025), backend, "double", 1)
    sim.set_temperature(300.0)
    sim.run(80)
    assert sim.enabled == ("tblite",) and abs(sim.ledger()["error"]) < 0.005 * sim.kinetic_energy()


def test_the_cell_relaxes_to_the_calculators_lattice_constant(backend):
    sim = of(ase.build.bulk("Cu", "fcc", 3.7, cubic=True), EMT(), backend)
    sim.minimize(0.01, cell=True)
    assert np.diag(sim.box) == pytest.approx(0.35898, abs=2e-5)


def test_a_barostat_follows_the_calculators_stress(backend):
    boxes = []
    for each in dict.fromkeys((backend, "cpu")):
        sim = of(ase.build.bulk("Cu", "fcc", 3.5, cubic=True), EMT(), each, barostat=md.Barostat(0.0, 0.02))
        sim.run(60)
        boxes.append(sim.box[0, 0])
    assert boxes[0] == pytest.approx(0.35898, abs=1e-3) and boxes[0] == pytest.approx(boxes[-1], abs=1e-8)


def test_normal_modes_are_ases(tmp_path):
    from ase.vibrations import Vibrations

    sim = of(ase.build.molecule("N2"), EMT(), "cpu")
    sim.minimize()
    atoms = md.to_ase(sim)
    atoms.calc = EMT()
    (theirs := Vibrations(atoms, name=tmp_path / "vib", delta=0.001)).run()
    assert sim.normal_modes().wavenumbers[-1] == pytest.approx(theirs.get_frequencies()[-1].real, rel=1e-4)


def test_with_no_stress_it_runs_and_the_pressure_is_refused(backend):
    sim = of(copper(), Stressless(), backend)
    sim.run(5)
    for asking in (sim.pressure, sim.pressure_tensor, sim.virial):
        with pytest.raises(ValueError, match="ase gives no stress"):
            asking()
    with pytest.raises(ValueError, match="a barostat needs the stress, and ase gives none"):
        sim.barostat = md.Barostat(1.0)
    sim.toggle("ase", False)
    sim.barostat = md.Barostat(1.0)
    with pytest.raises(ValueError, match="needs the stress"):
        sim.toggle("ase", True)
    assert sim.enabled == ()


@pytest.mark.parametrize(("event", "error"), [("fails_at", RuntimeError), ("signals_at", KeyboardInterrupt)])
def test_a_failure_or_an_interrupt_leaves_a_whole_step(backend, event, error):
    sim, whole = of(copper(), calculator := Counting(), backend), of(copper(), EMT(), backend)
    setattr(calculator, event, 25)
    with pytest.raises(error):
        sim.run(100)
    assert sim.step == 20 and calculator.calls < 28
    sim.run(10), whole.run(30)
    np.testing.assert_allclose(sim.positions, whole.positions, atol=1e-12)


def test_saving_keeps_the_rest_and_says_what_to_add(tmp_path):
    sim = of(copper(), EMT(), "cpu", md.Restraint(md.cv.distance(0, 1), 10.0, 0.2))
    sim.run(10)
    advice = r"sim.add\(md.Calculator\(EMT\(...\), name='ase'\)\)"
    with pytest.warns(UserWarning, match=advice):
        sim.save(tmp_path / "run.npz")
    with pytest.warns(UserWarning, match=advice):
        loaded = md.load(tmp_path / "run.npz", "cpu")
    assert loaded.enabled == ("restraint",) and loaded.step == 10
    loaded.add(md.Calculator(EMT(), name="ase"))
    fork = sim.fork()
    for each in (sim, loaded, fork):
        each.run(10)
    np.testing.assert_allclose([loaded.positions, fork.positions], [sim.positions] * 2, atol=1e-12)
    assert loaded.ledger() == pytest.approx(sim.ledger(), abs=1e-8)
    assert "md.Calculator(..., name='ase')" in sim.to_python()


def test_a_supercell_has_the_calculator_too():
    sim = of(copper(), EMT(), "cpu")
    assert sim.replicate(2, 1, 1).potential_energy() == pytest.approx(2 * sim.potential_energy())


BAD = {
    "a class": (lambda: md.Calculator(EMT), r"call it, as in EMT\(\)"),
    "atoms": (lambda: md.Calculator(copper()), "give its .calc"),
    "text": (lambda: md.Calculator("emt"), "no ASE calculator"),
    "no elements": (lambda: md.Calculator(EMT()), "'A' is none"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named_and_changes_nothing(case):
    sim = md.Simulation(md.System([(0, 0, 0), (0.3, 0, 0)], elements="A"), backend="cpu")
    before = state(sim)
    with pytest.raises((TypeError, ValueError), match=BAD[case][1]):
        sim.add(BAD[case][0]())
    assert state(sim) == before


def test_an_element_that_the_calculator_lacks_is_found_when_it_is_added():
    sim = md.Simulation(md.System([(0, 0, 0), (0.4, 0, 0)]), md.LennardJones(), backend="cpu")
    with pytest.raises(NotImplementedError, match="Ar"):
        sim.add(md.Calculator(EMT()))
    sim.run(5)
    assert sim.enabled == ("lennard_jones",)


def test_magnetic_moments_and_info_reach_the_calculator(tmp_path):
    from tblite.ase import TBLite

    triplet = ase.build.molecule("CH2_s3B1d")
    md.Simulation(md.from_ase(triplet), (), backend="cpu").save(tmp_path / "run.npz")
    sim, calculator = md.load(tmp_path / "run.npz", "cpu", precision="double"), TBLite(verbosity=0)
    names = {}
    exec(sim.to_python(), names)
    assert names["sim"].system.magnetic_moments.tolist() == [2, 0, 0]
    sim.add(md.Calculator(calculator, info={"spin": 3}))
    triplet.calc = TBLite(verbosity=0)
    assert sim.potential_energy() / md.units.eV == pytest.approx(triplet.get_potential_energy(), abs=1e-5)
    assert calculator.atoms.info == {"spin": 3}
    larger = sim.system.replace(box=(2, 2, 2)).replicate(2, 1, 1)
    assert md.to_ase(larger).get_initial_magnetic_moments().tolist() == [2, 0, 0] * 2
