"""Run stages, driven rows, hills, a calculator and a watch in the CUDA simulator beside the CPU engine."""

import sys

import run  # first: it sets NUMBA_ENABLE_CUDASIM

# isort: split
import numpy as np

import mdwidget as md


@md.bias
def pull(s, t, k=500.0):
    return k * (s - 0.3 - t) ** 2 / 2


@md.external
def alternating(x, y, z, t):
    return 50 * x * md.math.cos(40 * t)


def results(backend, case):
    sites = np.random.default_rng(0).normal(np.indices((3, 2, 1)).reshape(3, -1).T * 0.25, 0.03)
    system = md.System(
        (sites - 0.2) % 1.5, (1.5, 1.5, 1.5), elements="Cu", bonds=[(k, k + 1) for k in range(4)]
    )
    terms = [pull(md.cv.gyration(range(5))), alternating([1, 2])]
    if case == "calculator":
        from ase.calculators.emt import EMT

        terms.append(md.Calculator(EMT()))
    elif case == "solvent":
        system = system.replace(charge=[0.5, -0.5] * 3, exclusions=[(0, 1), (0, 2)], special=[(0, 3)])
        bend = md.triplet(lambda rij, rik, c, cutoff: 900 * c**2 * (cutoff - rij) * (cutoff - rik))
        order = md.BondOrder(
            lambda rij, rik, c: (0.6 - rik) * (2 + c * rij), lambda rij, z: (0.6 - rij) / (1 + z), 0.6
        )
        table = md.Tabulated(r := np.linspace(0.1, 0.5, 9), (0.5 - r) ** 4)
        terms = [md.molecular.GeneralizedBorn(0.15, 0.8, cutoff=0.6), bend(cutoff=0.6), order, table]
    elif case == "tiles":  # of eight atoms, as the resident plan's warp has here
        system = md.System(
            np.vstack([sites, np.add(sites, [0.1, 0.1, 0.3])])[:11],
            charge=[0.5, -0.5] * 5 + [0],
            constraints=[(0, 1, 0.25)],
            exclusions=[(0, 1), (2, 9)],
            special=[(10, 8)],
        )
        three = md.molecular.CustomCompoundBond("distance(p1,p3)*angle(p1,p2,p3)", [(0, 9, 2)])
        terms = [
            md.molecular.GeneralizedBorn(0.15, 0.8),
            md.Coulomb(special_scale=0.5),
            alternating([1, 9]),
            three,
        ]
        terms.append(pull(md.cv.gyration(range(5))))
    elif case == "sites":
        frame = [0.1, 0.2, 0.3, 1, 0, 0.2, 1, 0.02, 0.03, 0.01]
        system = system.replace(charge=[0.5, -0.5] * 3, virtual_sites=[(5, 2, 3, 4, *frame)], bonds=())
        system = system.replace(constraints=[(2, 3, 0.25)])
        three = md.molecular.CustomCompoundBond(
            "k*distance(p1,p3)*dihedral(p1,p2,p3,p4)^2", [(0, 1, 2, 3)], k=[9.0]
        )
        terms = [md.DampedCoulomb(cutoff=0.6), md.Tether([1, 5], k=50.0), three]
    elif case != "barostat":
        variables = md.cv.distance([3, 4, 5], 0), md.cv.coordination(0, [1, 2], 0.3)
        terms.append(md.Metadynamics(variables, width=(0.02, 0.1), every=2))
    barostat = (
        md.Barostat(50.0, 0.16, coupling="full")
        if case in ("barostat", "calculator", "solvent", "sites")
        else None
    )
    sim = md.Simulation(system, terms, md.Langevin(0.004), backend, "double", seed=3, barostat=barostat)
    series = sim.observe("r", md.cv.distance(1, 4), every=2)
    sim.run(5)
    assert backend == "cpu" or (case == "tiles") == (type(sim.context.engine.plan).__name__ == "Tiled")
    return (
        sim.positions,
        sim.forces(),
        *((sim.virial(),) if sim.box is None else (sim.box, sim.pressure_tensor())),
        [*sim.ledger().values()],
        series.values,
    )


if __name__ == "__main__":
    run.switch_on()
    if sys.argv[1] == "resident":  # one warp, since here a warp's exchange is a barrier for its whole block
        run.primitives.WARP = run.HostDevice.warp = run.HostDevice.block = run.HostDevice.most_threads = 8
    if sys.argv[2] == "first-block":  # as on NVIDIA, where the graph plan's step runs the stages itself
        from mdwidget.backends.gpu import plans

        run.HostDevice.cooperative, plans.Resident.ATOMS_PER_PROCESSOR = True, 0
    with np.errstate(all="ignore"):
        for expected, found in zip(*(results(each, sys.argv[2]) for each in ("cpu", "cuda")), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-8)
