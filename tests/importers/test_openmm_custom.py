"""OpenMM's custom forces, tabulated functions and CMAP, against its Reference platform."""

import copy
import itertools
import pickle

import numpy as np
import openmm as mm
import pytest
from support.references import assert_agrees, by_openmm

import mdwidget as md
from mdwidget.ui.physics import parameters

N, BOX = 27, np.array([(1.5, 0, 0), (0.2, 1.6, 0), (-0.3, 0.1, 1.7)])
GRID = np.random.default_rng(0).normal(np.indices((3, 3, 3)).reshape(3, -1).T * 0.24, 0.04)
CHAIN = [tuple(range(k, k + 5)) for k in range(N - 4)]


def random(*shape):
    return np.random.default_rng(shape).uniform(0.5, 1.5, shape)


def listed(force, word, rows, names=("k", "x0"), **shared):
    for name in names:
        getattr(force, f"addPer{word}Parameter")(name)
    for name, value in shared.items():
        force.addGlobalParameter(name, value)
    for row, values in zip(rows, random(len(rows), len(names)), strict=True):
        getattr(force, f"add{word}")(
            *([row] if isinstance(force, mm.CustomCompoundBondForce) else row), values
        )
    return force


def periodic(force):
    force.setUsesPeriodicBoundaryConditions(True)
    return force


def with_tables(force, **tables):
    for name, table in tables.items():
        force.addTabulatedFunction(name, table)
    return force


def of_particles(force, method=0, excluded=((0, 1), (3, 9)), kinds=None):
    for name in ("s", "or"):
        force.addPerParticleParameter(name)
    for k, (size, other) in enumerate(random(N, 2)):
        force.addParticle([size if kinds is None else kinds[k % len(kinds)], round(other, 1)])
    for pair in excluded:
        force.addExclusion(*pair)
    force.setNonbondedMethod(method)
    force.setCutoffDistance(0.6)
    return force


def nonbonded(text, method=0, kinds=None, switch=False, tail=False, groups=(), computed=(), **tables):
    force = with_tables(of_particles(mm.CustomNonbondedForce(text), method, kinds=kinds), **tables)
    force.addGlobalParameter("lambda", 0.7)
    force.setUseSwitchingFunction(switch), force.setSwitchingDistance(0.45)
    force.setUseLongRangeCorrection(tail)
    for group in groups:
        force.addInteractionGroup(*group)
    for each in computed:
        force.addComputedValue(*each)
    return force


def born(method, scope, **options):
    force = of_particles(mm.CustomGBForce(), method, **options)
    force.addGlobalParameter("cutoff", 1.3)
    force.addComputedValue("rho", "cutoff*s2*exp(-3*r/or1)", scope)
    force.addComputedValue("B", "sqrt(rho+s)+f(rho)", force.SingleParticle)
    force.addEnergyTerm("B^2*or", force.SingleParticle)
    force.addEnergyTerm("max(B1,B2)*(rho1+rho2)/r", scope)
    force.addEnergyTerm("s1*s2*(B1+B2)*r", force.ParticlePairNoExclusions)
    return with_tables(force, f=mm.Continuous1DFunction(random(7), 0, 20))


def cmap():
    force = mm.CMAPTorsionForce()
    for size in (24, 5, 6):
        force.addMap(size, 10 * random(size * size))
    for k, row in enumerate(CHAIN):
        force.addTorsion(k % 2 * 2, *row[:4], *row[1:])
    force.addTorsion(0, 0, 1, 3, 9, 26, 25, 22, 13)
    return force


def compound(text, **tables):
    return with_tables(listed(mm.CustomCompoundBondForce(5, text), "Bond", CHAIN), **tables)


def wrapped(*shape):
    return np.pad(random(*shape), (0, 1), "wrap").ravel(order="F")


PAIRS, LJ = [row[:2] for row in CHAIN], "lambda*or1*or2*((q/r)^12-(q/r)^6); q=(s1+s2)/20"
EVERY_FUNCTION = (
    "sec(r)+csc(r)+cot(r)+tan(r)+asin(r/2)+acos(r/3)+atan(r)+atan2(r,k)"
    "+sinh(r)+cosh(r)+tanh(r)+erf(r)+erfc(2*r)"
    "+square(r)+cube(r)+recip(r)+abs(r-0.3)+min(r,k/4)+max(r,k/4)+floor(9*r)*r+ceil(9*r)*r+delta(k-k)*r"
    "+select(step(r-0.3),r,-r^2)+select(floor(4*r),log(r),exp(-r))+r^-k^2+2^r-1.e-1*r/2/k"
)
POINTS = "x1,y1,z1,x2,y2,z2", "x3,y3,z3", "x5,y5,z5"
FORCES = {
    "bond": lambda: listed(
        mm.CustomBondForce("t*k*d^2; d=r-m; m=x0/4; unused=nothing;"), "Bond", PAIRS, t=3.0
    ),
    "every function": lambda: listed(mm.CustomBondForce(EVERY_FUNCTION), "Bond", PAIRS),
    "names like ours": lambda: listed(
        mm.CustomBondForce("step*name*(r-lambda_)^2*lambda"),
        "Bond",
        PAIRS,
        ("step", "name", "lambda", "lambda_"),
    ),
    "angle": lambda: listed(mm.CustomAngleForce("k*(cos(theta)-cos(x0))^2"), "Angle", [x[:3] for x in CHAIN]),
    "torsion": lambda: listed(
        mm.CustomTorsionForce("k*min(d,2*pi-d)^2+phi*theta; d=abs(theta-x0); pi=3.1415926535"),
        "Torsion",
        [x[:4] for x in CHAIN],
        phi=0.5,
    ),
    "external": lambda: listed(mm.CustomExternalForce("k*(x-x0)^2+y*z"), "Particle", [(0,), (5,), (5,)]),
    "periodic external": lambda: listed(
        mm.CustomExternalForce("k*periodicdistance(x,y,z,x0,-3,2*x0)^2"), "Particle", [(k,) for k in range(9)]
    ),
    "cmap": cmap,
    "compound": lambda: compound(
        "k*distance(p5,p1)*angle(p1,p2,p4)+sin(dihedral(p5,p3,p2,p1)-x0)+(x2-x4)*(z1-z3)"
    ),
    "compound of points": lambda: periodic(
        compound(
            f"pointdistance(x1,y1,z1,x5+1.2,y5,z5)*pointangle({','.join(POINTS[:2])})"
            f"+sin(pointdihedral({','.join(POINTS)}))"
        )
    ),
    "splines": lambda: compound(
        "f(a)+g(a,b)+h(a,b,distance(p2,p4)); a=distance(p1,p2); b=angle(p1,p3,p5)",
        f=mm.Continuous1DFunction(random(9), 0.2, 0.5),
        g=mm.Continuous2DFunction(4, 5, random(20), 0, 0.6, 0.5, 3),
        h=mm.Continuous3DFunction(3, 4, 5, random(60), 0, 1, 0, 3.2, 0.1, 0.9),
    ),
    "periodic splines": lambda: compound(
        "f(a)+g(a,5*distance(p1,p2)); a=dihedral(p1,p2,p3,p4)",
        f=mm.Continuous1DFunction(wrapped(8), -1, 1.5, True),
        g=mm.Continuous2DFunction(6, 4, wrapped(5, 3), 0, 2, -1, 0.5, True),
    ),
    "discrete": lambda: compound(
        "a*(f(9*a-1)+g(3*k,2*x0)+h(2*k,x0,4*a)); a=distance(p1,p3)",
        f=mm.Discrete1DFunction(random(4)),
        g=mm.Discrete2DFunction(5, 3, random(15)),
        h=mm.Discrete3DFunction(4, 2, 3, random(24)),
    ),
    "nonbonded": lambda: nonbonded("(w1+w2)/r", computed=[("w", "s*or*lambda")]),
    "nonbonded by kind": lambda: nonbonded(
        "a(s1,s2)/r^2", 1, kinds=(0, 1, 2), a=mm.Discrete2DFunction(3, 3, [1, 2, 3, 2, 4, 5, 3, 5, 6])
    ),
    "tabulated pairs": lambda: nonbonded("f(r)", 2, f=mm.Continuous1DFunction(random(12), 0, 0.7)),
    "switched with a tail": lambda: nonbonded(LJ, 2, kinds=(1.5, 1.9), switch=True, tail=True),
    "groups": lambda: nonbonded(
        LJ, 2, kinds=(1.5, 1.9), tail=True, groups=[(range(9), range(5, 20)), ([1], [7, 25])]
    ),
    "born": lambda: born(0, mm.CustomGBForce.ParticlePair, excluded=()),
    "born with exclusions": lambda: born(2, mm.CustomGBForce.ParticlePair),
}


def system_of(*forces):
    system = mm.System()
    system.setDefaultPeriodicBoxVectors(*BOX)
    for _ in range(N):
        system.addParticle(12.0)
    for force in forces:
        system.addForce(force)
    return system


def converted(*forces, backend="cpu", precision="double"):
    return md.from_openmm(system_of(*forces), GRID, backend=backend, precision=precision, seed=1)


@pytest.mark.parametrize("case", FORCES)
def test_energy_and_forces_are_openmms(case, backend, precision):
    system = system_of(FORCES[case]())
    sim = md.from_openmm(system, GRID, backend=backend, precision=precision)
    tolerance = 1e-6 if "tail" in case or case == "groups" else 1e-10  # OpenMM's quadrature is coarse
    assert_agrees(sim, system, GRID, {"single": 1e-4, "double": tolerance}[precision])


@pytest.mark.parametrize("case", ["cmap", "splines", "nonbonded by kind", "born with exclusions"])
def test_the_virial_is_the_energys_slope_by_a_strain(case, backend):
    sim, strain = converted(FORCES[case](), backend=backend), np.random.default_rng(0).normal(size=(3, 3))
    strain, energies, virial = strain + strain.T, [], sim.context.virial()
    for step in (1e-7, -1e-7):
        stretch = np.eye(3) + step * strain
        system = sim.system.replace(positions=GRID @ stretch, box=None if sim.box is None else BOX @ stretch)
        energies.append(
            md.Simulation(system, sim.interactions, backend="cpu", precision="double").potential_energy()
        )
    assert -np.sum(virial * strain) == pytest.approx(np.subtract(*energies) / 2e-7, rel=1e-5)


@pytest.mark.parametrize(
    "case", ["names like ours", "cmap", "splines", "groups", "nonbonded", "born with exclusions"]
)
def test_they_are_saved_scripted_pickled_and_shown(case, tmp_path):
    sim = converted(FORCES[case]())
    sim.save(tmp_path / "run.npz")
    exec(sim.to_python(), names := {})
    copied = md.Simulation(
        sim.system, pickle.loads(pickle.dumps(sim.interactions)), backend="cpu", precision="double"
    )
    for other in (md.load(tmp_path / "run.npz", "cpu"), names["sim"], copied):
        assert other.energies() == pytest.approx(sim.energies(), rel=1e-12)
        assert [term.label for term in other.interactions] == [term.label for term in sim.interactions]
    (term,) = sim.interactions
    assert "too long" not in parameters.formula(term, sim.system) and parameters.slider_specs(
        term, sim.system
    )


@pytest.mark.parametrize("case", ["cmap", "tabulated pairs", "splines", "periodic external", "born"])
def test_second_derivatives(case, backend):
    sim, direction = converted(FORCES[case](), backend=backend), np.random.default_rng(0).normal(size=(N, 3))
    ahead, behind = (by_openmm(system_of(FORCES[case]()), GRID + h * direction)[1] for h in (1e-7, -1e-7))
    expected = (ahead - behind) / 2e-7
    np.testing.assert_allclose(sim.jvp(direction), expected, atol=1e-5 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("case", "name", "key"),
    [("bond", "t", "t_"), ("groups", "lambda", "lambda_"), ("born", "cutoff", "cutoff_")],
)
def test_a_global_parameter_is_updated_with_no_compilation_and_has_its_slope(case, name, key):
    sim, force = converted(FORCES[case]()), FORCES[case]()
    (term,), source = sim.enabled, sim.kernel_source
    sim.update(term, **{key: 0.4})
    assert force.getGlobalParameterName(0) == name and sim.kernel_source == source
    force.setGlobalParameterDefaultValue(0, 0.4)
    assert_agrees(sim, system_of(force), GRID, 1e-6)
    slope, before = sim.parameter_gradient(term)[key], sim.potential_energy()
    sim.update(term, **{key: 0.4 + 1e-7})
    assert slope == pytest.approx((sim.potential_energy() - before) / 1e-7, rel=1e-4)


def test_a_supercell_has_each_copys_energy():
    sim = converted(periodic(cmap()), nonbonded(LJ, 2, groups=[(range(9), range(5, 20))]), born(2, 1))
    twice = {name: 2 * energy for name, energy in sim.energies().items()}
    assert sim.replicate(2, 1, 1).energies() == pytest.approx(twice)


def test_each_is_a_checkbox_under_its_own_name_which_stays_text():
    forces = [FORCES["bond"]() for _ in range(3)]
    forces[2].setName('<b>"my" import os\n')
    sim = converted(*forces, mm.CustomAngleForce("theta"), mm.CMAPTorsionForce())
    assert [term.label for term in sim.interactions] == ["Custom bonds", "custom_bond_2", '<b>"my" import os']
    assert "<b>" not in sim.kernel_source


def test_a_map_stays_finite_in_line_while_the_angles_are_off():
    system = md.System([(0.15 * k, 1e-4 * (k % 2), 1e-4 * (k > 2)) for k in range(5)])
    terms = (
        md.molecular.CMAP([(0, 1, 2, 3, 1, 2, 3, 4)], [10 * random(6, 6)]),
        md.HarmonicAngle([(0, 1, 2)], k=1, theta0=2),
    )
    sim = md.Simulation(system, terms, backend="cpu")
    steep = np.abs(sim.forces()).max()
    sim.select(["cmap"])
    assert np.abs(sim.forces()).max() < 10 < 1e3 < steep


def other_exclusions():
    force = copy.copy(plain := nonbonded(LJ))
    force.addExclusion(5, 6)
    return force, plain


REFUSED = {
    "particles 1 and 2 swap": lambda: [nonbonded("s1*or2/r")],
    "unknown name 'y0'": lambda: [listed(mm.CustomExternalForce("(y-y0)^2"), "Particle", [(0,)])],
    "unknown function 'eval'": lambda: [listed(mm.CustomBondForce("eval(r)"), "Bond", PAIRS)],
    "defines nothing": lambda: [listed(mm.CustomBondForce("r; k"), "Bond", PAIRS)],
    "nesting passes the limit": lambda: [
        listed(mm.CustomBondForce("(" * 99 + "r" + ")" * 99), "Bond", PAIRS)
    ],
    "move together": lambda: [compound("x1*distance(p1,p2)")],
    "are no numbers": lambda: [compound("p1*distance(p1,p2)")],
    "excludes other pairs": other_exclusions,
    "open space beside a periodic": lambda: [nonbonded(LJ), periodic(cmap())],
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_is_left_is_refused_by_name(words):
    with pytest.raises(ValueError, match=rf"(?s)cannot represent:\n- Custom\w+Force \(force \d\): .*{words}"):
        converted(*REFUSED[words]())


def test_a_long_sum_is_read():
    text = "+".join(f"r*{k}" for k in itertools.islice(itertools.cycle("123"), 900))
    term = md.molecular.CustomBond(text, [(0, 1)])
    assert md.Simulation(md.System([(0, 0, 0), (1, 0, 0)]), term, backend="cpu").potential_energy() == 1800
