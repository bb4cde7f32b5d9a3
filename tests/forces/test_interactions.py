import inspect
import pickle

import numpy as np
import pytest
from support.catalogue import example
from support.systems import mixture

import mdwidget as md
from mdwidget.expr.autodiff import derivative
from mdwidget.expr.evaluate import evaluate
from mdwidget.forces.decorators import Definition, pair
from mdwidget.forces.interaction import Parameter

CATALOGUE = {name: kind for name, kind in vars(md).items() if isinstance(kind, Definition)}
TRUNCATED = {
    name: kind for name, kind in CATALOGUE.items() if "switch_distance" in kind.decorator.kind.OPTIONS
}
every_kind = pytest.mark.parametrize("kind", TRUNCATED.values(), ids=TRUNCATED)


def test_names_and_defaults():
    assert [kind().name for kind in (md.LennardJones, md.Coulomb)] == ["lennard_jones", "coulomb"]
    term = md.LennardJones(cutoff=0.9)
    assert (term.label, term.truncation, term.special_scale) == ("Lennard-Jones", "shifted", 1.0)
    assert repr(term) == "LennardJones(cutoff=0.9)"
    assert isinstance(term, md.LennardJones) and not isinstance(term, md.Coulomb)
    assert md.Coulomb(name="ions").label == "ions"
    assert md.DampedCoulomb().truncation == "force-shifted"
    assert inspect.signature(md.DampedCoulomb).parameters["alpha"].default == 2.0


@pytest.mark.parametrize("kind", CATALOGUE.values(), ids=CATALOGUE)
def test_the_signature_says_what_a_call_needs(kind):
    arguments = inspect.signature(kind).parameters
    required = {key: 1.0 for key, argument in arguments.items() if argument.default is argument.empty}
    if "indices" in required:
        required["indices"] = example(kind.__name__).indices
    kind(**required)
    for missing in required:
        with pytest.raises((TypeError, ValueError), match=r"needs|pass"):
            kind(**{key: value for key, value in required.items() if key != missing})


def test_the_signature_takes_only_the_indices_by_position():
    assert str(inspect.signature(md.HarmonicBond)) == "(indices, *, r0, k, name=None)"
    assert str(inspect.signature(md.Tether)).startswith("(indices=None, *, ")
    assert str(inspect.signature(md.LennardJones)).startswith("(*, cutoff=None, ")


@every_kind
def test_pickling(kind):
    term = kind(cutoff=0.7, truncation="switched", name="mine")
    other = pickle.loads(pickle.dumps(term))
    assert pickle.loads(pickle.dumps(kind)) is kind
    assert repr(other) == repr(term) and other.description
    system = mixture()
    assert (
        other.parts_in(system, system.box).pair[0].energy.key
        == term.parts_in(system, system.box).pair[0].energy.key
    )


@every_kind
@pytest.mark.parametrize(("truncation", "vanishing"), [("shifted", 1), ("force-shifted", 2), ("switched", 3)])
def test_so_many_derivatives_vanish_at_the_cutoff(kind, truncation, vanishing):
    part = kind(cutoff=0.35, truncation=truncation).parts_in(mixture(), None).pair[0]
    values, energy = {**part.values, "r": 0.35, "sigma": 0.34, "epsilon": 1, "qi": 1, "qj": -1}, part.energy
    values |= {"mi": 20.0, "mj": 30.0}
    for _ in range(vanishing):
        assert evaluate(energy, values) == pytest.approx(0, abs=1e-7)
        energy = derivative(energy, "r")


REFUSED = {
    "md.LennardJones(0.9)": (TypeError, "by name, as in cutoff="),
    "md.LennardJones(cutof=0.9)": (TypeError, "did you mean 'cutoff'"),
    "md.LennardJones(cutoff=0)": (ValueError, "above 0"),
    "md.LennardJones(cutoff=np.nan)": (ValueError, "finite"),
    "md.LennardJones(cutoff='0.9')": (TypeError, "one number"),
    "md.LennardJones(truncation='force_shifted')": (ValueError, "did you mean 'force-shifted'"),
    "md.LennardJones(cutoff=1, switch_distance=0.5)": (ValueError, "truncation='switched'"),
    "md.LennardJones(sigma=-1)": (ValueError, "at least 0"),
    "md.Coulomb(sigma=0.3)": (TypeError, "no parameter 'sigma'"),
    "md.Coulomb(name='')": (ValueError, "printable"),
    "md.Coulomb(name='a\\nb')": (ValueError, "printable"),
    "md.DampedCoulomb(alpha=0)": (ValueError, "above 0"),
    "md.VelocityVerlet(dt=0)": (ValueError, "dt"),
    "md.Langevin(temperature=-1)": (ValueError, "temperature"),
    "md.Langevin(friction=np.inf)": (ValueError, "friction"),
    "pair(lambda r, sigma=0.3: r)": (TypeError, "comes from the atoms"),
    "pair(lambda r, *rest: r)": (TypeError, "by name"),
    "pair(lambda r, k: k * r)()": (TypeError, "pass k="),
    "pair(lambda r: None)()": (TypeError, "returned nothing"),
}


@pytest.mark.parametrize("text", REFUSED)
def test_refused(text):
    with pytest.raises(REFUSED[text][0], match=REFUSED[text][1]):
        eval(text, {"md": md, "np": np, "pair": pair})


def test_a_switch_must_begin_inside_the_cutoff():
    term = md.Coulomb(cutoff=0.5, truncation="switched", switch_distance=0.6)
    with pytest.raises(ValueError, match="not below"):
        md.Simulation(mixture(), term, backend="cpu")


def test_replace_leaves_the_original():
    @pair
    def Spring(r, k=Parameter(2.0, positive=True), rest=0.1):
        return k * (r - rest) ** 2

    term = Spring(rest=0.2)
    assert term.replace(k=3).parameters == {"k": 3.0, "rest": 0.2}
    with pytest.raises(ValueError, match="k is -1"):
        term.replace(k=-1)
    assert term.parameters == {"k": 2.0, "rest": 0.2}


@pytest.mark.parametrize("integrator", [md.VelocityVerlet(0.001), md.Langevin(0.001, 80, 3)], ids=repr)
def test_integrators_pickle(integrator):
    assert pickle.loads(pickle.dumps(integrator)) == integrator
