"""Crystals, and their properties as a user would measure them."""

import numpy as np

import mdwidget as md

EV, GPA = md.units.eV, md.units.GPa
_TILT = np.array([[1, 0, 0], [0.06, 1, 0], [-0.05, 0.09, 1]])


def rattled(kind, cells, constant, elements, tilted=True, by=0.012):
    """With its elements at random."""
    rng, crystal = np.random.default_rng(1), md.build.lattice(kind, cells, constant=constant)
    shape = _TILT if tilted else np.eye(3)
    positions = crystal.positions @ shape + rng.normal(0, by, crystal.positions.shape)
    kinds = rng.permutation(np.resize(elements, crystal.n_atoms))
    return md.System(positions, crystal.box @ shape, elements=kinds)


def primitive(kind, constant, elements):
    """One atom of fcc or two of diamond, in a strained cell that is a lower triangle."""
    box = constant * np.array([[1, 0, 0], [0.5, 0.75**0.5, 0], [0.5, 12**-0.5, (2 / 3) ** 0.5]]) / 2**0.5
    sites = np.array([(0, 0, 0), (0.27, 0.24, 0.22)])[: 1 + (kind == "diamond")]
    return md.System(sites @ box @ _TILT, box @ _TILT, elements=np.resize(elements, len(sites)))


def exact(system, terms):
    return md.Simulation(system, terms, backend="cpu", precision="double")


def relaxed(kind, cells, constant, elements, terms):
    """The crystal at no stress, its lattice constant, and its cohesive energy in eV."""
    sim = exact(md.build.lattice(kind, cells, constant=constant, elements=elements), terms)
    sim.minimize(cell=True)
    return sim.current_system(), sim.box[0, 0] / cells, -sim.potential_energy() / sim.system.n_atoms / EV


def elastic_constants(crystal, terms, by=1e-5):
    """C11, C12 and C44 in GPa, of a crystal whose atoms follow a strain."""

    def stress(strain):
        shape = np.eye(3) + strain * np.array([[1, 0, 0], [0, 0, 0], [0, 1, 0]])
        strained = crystal.replace(positions=crystal.positions @ shape, box=crystal.box @ shape)
        return -exact(strained, terms).pressure_tensor() / GPA

    slopes = (stress(by) - stress(-by)) / (2 * by)
    return slopes[0, 0], slopes[1, 1], slopes[1, 2]


def vacancy_energy(crystal, terms):
    """In eV, with the atoms relaxed."""
    sim, count = exact(crystal.without([0]), terms), crystal.n_atoms
    sim.minimize()
    return (sim.potential_energy() - exact(crystal, terms).potential_energy() * (count - 1) / count) / EV
