"""The pressure tensor and a sheared liquid's viscosity against LAMMPS.

With LAMMPS's Python module installed, running this file prints its figures again.
"""

import numpy as np
import pytest
from support.molecules import helices, rows
from support.straining import TILT
from support.systems import KE

import mdwidget as md
from benchmarks import transport

ENTRIES = [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]
# From LAMMPS of 22 July 2025.
START_OF_SHEAR = [2.5466, 3.8882, 1.6819, -2.4732, -0.0737, 0.2172]
TENSORS = {
    "pair": [-8.1503974, -7.40302875, -13.78300305, -0.04182489, 0.00198297, -0.37692941],
    "ewald": [-1.95148318, 6.93832888, -6.18125851, 2.64467485, 2.34985373, -3.53044874],
    "bond": [-28.86525897, -34.38107582, -10.49257396, 5.33714193, 9.84778479, -4.19087067],
    "angle": [-58.86900876, -81.63596092, 146.942052, -6.46141855, -8.55495479, -3.98334549],
    "dihedral": [-19.06370906, -17.02352864, 42.52432002, 2.4295848, -0.61594271, -0.57642757],
}
FAST_SHEAR, VISCOSITY = 0.5, (2.440, 0.012)


def neutral_chains():
    system = helices()
    return system.replace(box=TILT @ system.box, charge=system.charge - system.charge.mean())


TERMS = {
    "pair": md.LennardJones(cutoff=0.9, truncation="plain", tail=True, special_scale=0.5),
    "ewald": md.Ewald(cutoff=0.9, special_scale=0.8, tolerance=1e-6),
    "bond": md.HarmonicBond(rows(2), r0=0.37, k=2e3),
    "angle": md.HarmonicAngle(rows(3), theta0=1.9, k=300.0),
    "dihedral": md.PeriodicTorsion(rows(4), periodicity=3, phase=np.radians(40), k=5.0),
}


@pytest.mark.slow
def test_the_pressure_tensor_of_each_term(backend):
    sim = md.Simulation(neutral_chains(), TERMS.values(), backend=backend, precision="double")
    for name, term in TERMS.items():
        sim.select([term.name])
        found = sim.pressure_tensor()[ENTRIES]
        np.testing.assert_allclose(found, TENSORS[name], atol=2e-5 if name == "ewald" else 1e-7, rtol=0)


def hot_crystal():
    system = md.build.lattice("fcc", 4, density=transport.TRIPLE_DENSITY, **transport.REDUCED)
    velocities = 1.2 * np.random.default_rng(0).normal(size=(256, 3))
    return system.replace(positions=system.positions + 0.01, velocities=velocities - velocities.mean(axis=0))


@pytest.mark.slow
def test_the_stress_as_shear_sets_in(backend):
    term = md.LennardJones(cutoff=2.5, truncation="force-shifted")
    sim = md.Simulation(hot_crystal(), term, md.VelocityVerlet(0.5 / 800), backend, "double")
    sim.deformation = md.Deformation(xy=FAST_SHEAR)
    sim.run(800)
    np.testing.assert_allclose(sim.pressure_tensor()[ENTRIES], START_OF_SHEAR, atol=2e-3, rtol=0)


@pytest.mark.slow
def test_the_viscosity_of_a_sheared_liquid(backend):
    for mean, error in transport.viscosity(backend, 4, 25_000, FAST_SHEAR, every=20).values():
        assert abs(mean - VISCOSITY[0]) < 5 * np.hypot(error, VISCOSITY[1]) < 0.25


def started(*commands):
    from lammps import lammps

    engine = lammps(cmdargs=["-log", "none", "-screen", "none", "-nocite"])
    engine.commands_list(["units lj", *commands])
    return engine


def tensor_by_lammps(name):
    """In its reduced units Coulomb's constant is 1, and the rest are ours."""
    system = neutral_chains()
    (x, _, _), (xy, y, _), (xz, yz, z) = system.box
    extra = " ".join(f"{kind}/types 1 extra/{kind}/per/atom 4" for kind in ("bond", "angle", "dihedral"))
    engine = started(
        "atom_style full",
        f"region box prism 0 {x} 0 {y} 0 {z} {xy} {xz} {yz}",
        f"create_box 52 box {extra} extra/special/per/atom 12",
        "pair_style lj/cut/coul/long 0.9",
        "pair_modify mix arithmetic tail yes table 0",
        "kspace_style ewald 1e-12",
        "kspace_modify gewald 5.0",
        "special_bonds lj 0 0 0.5 coul 0 0 0.8",
        "bond_style harmonic",
        "angle_style harmonic",
        "dihedral_style fourier",
        f"bond_coeff 1 {1e3 * (name == 'bond')} 0.37",
        f"angle_coeff 1 {150 * (name == 'angle')} {np.degrees(1.9)}",
        f"dihedral_coeff 1 1 {5 * (name == 'dihedral')} 3 40",
    )
    atoms = list(range(1, 53))
    engine.create_atoms(
        52, atoms, atoms, system.positions.ravel().tolist(), system.velocities.ravel().tolist()
    )
    for i, atom in enumerate(atoms):
        engine.command(f"mass {atom} {system.mass[i]}")
        engine.command(f"set atom {atom} charge {system.charge[i] * np.sqrt(KE) * (name == 'ewald')}")
        engine.command(f"pair_coeff {atom} {atom} {system.epsilon[i] * (name == 'pair')} {system.sigma[i]}")
    for width, kind in enumerate(("bond", "angle", "dihedral"), 2):
        for row in rows(width) + 1:
            engine.command(f"create_bonds single/{kind} 1 {' '.join(map(str, row))}")
    entries = ["pxx", "pyy", "pzz", "pxy", "pxz", "pyz"]
    engine.commands_list([f"thermo_style custom {' '.join(entries)}", "run 0"])
    return [round(engine.get_thermo(entry), 8) for entry in entries]


def sheared_by_lammps(dt, *commands):
    """Newton's equations with sliding images. Its fix nvt/sllod does not tend to these as dt shrinks."""
    system = hot_crystal()
    side, velocities = system.box[0, 0], system.velocities + FAST_SHEAR * system.positions[:, [1]] * (1, 0, 0)
    engine = started(f"region box prism 0 {side} 0 {side} 0 {side} 0 0 0", "create_box 1 box", "mass 1 1")
    engine.create_atoms(256, None, [1] * 256, system.positions.ravel().tolist(), velocities.ravel().tolist())
    engine.commands_list(
        [
            "neigh_modify delay 0 every 1 check yes",
            f"timestep {dt}",
            "fix 1 all nve",
            f"fix 2 all deform 1 xy erate {FAST_SHEAR} remap v",
            "compute flow all temp/deform",
            "compute stress all pressure flow",
            "thermo_style custom c_stress[*]",
            *commands,
        ]
    )
    return engine


def start_of_shear_by_lammps():
    """Extrapolated to a time step of zero."""
    pair, found = ("pair_style lj/smooth/linear 2.5", "pair_coeff 1 1 1 1"), []
    for steps in (400, 800):
        engine = sheared_by_lammps(0.5 / steps, *pair, f"run {steps}")
        found.append(engine.numpy.extract_compute("stress", 0, 1).copy())
    return (2 * found[1] - found[0]).round(4).tolist()


def viscosity_by_lammps():
    engine = sheared_by_lammps(
        transport.DT,
        "pair_style lj/cut 2.5",
        "pair_coeff 1 1 1 1",
        f"fix 3 all temp/csvr {transport.TRIPLE_TEMPERATURE} {transport.TRIPLE_TEMPERATURE} 0.005 1",
        "fix_modify 3 temp flow",
        "run 5000",
        "fix 4 all ave/time 10 500 5000 c_stress[4]",
    )
    blocks = []
    for _ in range(20):
        engine.command("run 5000 post no")
        blocks.append(-engine.extract_fix("4", 0, 0) / FAST_SHEAR)
    return transport.mean_and_error(blocks)


if __name__ == "__main__":
    print({name: tensor_by_lammps(name) for name in TERMS})
    print(start_of_shear_by_lammps(), flush=True)
    print(viscosity_by_lammps())
