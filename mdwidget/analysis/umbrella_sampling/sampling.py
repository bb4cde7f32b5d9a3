"""Running the windows."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...base import checks
from ...base.checks import Floats
from ...base.constants import BOLTZMANN
from ...base.progress import Progress
from ...core.observables import name_of
from ...expr.graph import as_real, substitute, symbol, weighted_sum
from ...forces.bias import Bias, as_variables
from ...forces.catalogue.restraint import Restraint
from ...forces.variables import CollectiveVariable
from ...observing.series import axis_label
from ...simulation import Simulation
from .model import model_of
from .window import FEWEST_SAMPLES, Variable, Window, displacement

_STEPS_PER_MOVE = 100  # while a restraint moves on to the next window, by one standard deviation at a time
_MOST_MOVES = 1000  # from one window to the next


def umbrella_window(
    sim: Simulation,
    steps: int,
    *,
    every: int = 10,
    equilibration: int | None = None,
    biases: str | Iterable[str] | None = None,
) -> dict[str, Any]:
    """Run a simulation under its biases, and return one window for `umbrella`. It suits a sweep's `measure`.

    Args:
        sim: with a thermostat, and with `md.Restraint` or any `@md.bias` on one or two variables.
        steps: how many to sample.
        every: the steps between samples.
        equilibration: the steps to run before those. Left out, a tenth as many.
        biases: the names of those that make the window; left out, all that are on. Any others count as part
            of the system, and stay in the free energy.

    Returns:
        A dict of plain data: "samples", an array with a column for each variable if there are two, and
        "conditions".
    """
    steps, every, equilibration = _lengths(steps, every, equilibration)
    _check_equilibrium(sim)
    return _sample(sim, _chosen(sim, biases), steps, every, equilibration, progress=True)


def umbrella_windows(
    sim: Simulation,
    variables: CollectiveVariable | Sequence[CollectiveVariable],
    centres: ArrayLike,
    k: float | Sequence[float],
    steps: int,
    *,
    every: int = 10,
    equilibration: int | None = None,
    seed: int | None = None,
) -> list[dict[str, Any]]:
    """Run a window with `md.Restraint` at each centre, and return them in that order, for `umbrella`.

    It works on a fork, so `sim` stays as it is. The restraint moves gradually from where the variables are
    now to the nearest centre, and from each to the nearest that is left.

    Args:
        sim: with a thermostat. Biases that it has already count as part of the system.
        variables: one or two from `md.cv`.
        centres: a number for each window, or a pair for two variables.
        k: the stiffness, for all variables or for each. A window's standard deviation is about
            `sqrt(kT / k)`, and centres should be no more than twice that apart.
        steps: how many to sample in each window.
        every: the steps between samples.
        equilibration: the steps to run at each centre before those. Left out, a tenth as many.
        seed: as for `sim.fork`.
    """
    lengths, temperature = _lengths(steps, every, equilibration), _check_equilibrium(sim)
    variables = [each.selected(sim.system) for each in as_variables("umbrella_windows", variables)]
    if len(variables) > 2 or len(set(variables)) < len(variables):
        raise ValueError(f"umbrella_windows has {len(variables)} variables: give one, or two different ones")
    points = checks.finite_array("centres", list(centres) if isinstance(centres, Iterable) else centres)
    points = points[:, None] if points.ndim == 1 else points
    if points.shape[1:] != (len(variables),) or not len(points):
        each = "a number" if len(variables) == 1 else "a pair, as from itertools.product,"
        raise ValueError(f"centres has shape {points.shape}: give {each} for each window")
    stiffness = [checks.number("k", x, above=0) for x in checks.one_each("k", k, len(variables), "variable")]
    names = [f"umbrella {n + 1}" for n in range(len(variables))]
    for variable, column in zip(variables, points.T, strict=True):
        Restraint(variable, 1.0, np.abs(column).max(), name="a window")  # which refuses degrees

    sim, periodic = sim.fork(seed=seed), [variable.periodic for variable in variables]
    labels, here = _labels(sim, variables), np.array([variable(sim) for variable in variables])
    for series in sim.observables.values():
        series.close()
    for name, variable, spring, start in zip(names, variables, stiffness, here, strict=True):
        sim.add(Restraint(variable, spring, start, name=name))

    def move_to(centre: Floats) -> None:
        for name, value in zip(names, centre, strict=True):
            sim.update(name, s0=value)

    widths, left = np.sqrt(BOLTZMANN * temperature / np.array(stiffness)), list(range(len(points)))
    windows: dict[int, dict[str, Any]] = {}
    with Progress(len(points), True, "windows") as bar:
        while left:
            ways = displacement(here, points[left], periodic)
            distances = np.linalg.norm(ways / widths, axis=1)
            nearest = int(distances.argmin())
            moves, number = min(math.ceil(distances[nearest]), _MOST_MOVES), left.pop(nearest)
            for move in range(1, moves):
                move_to(here + ways[nearest] * move / moves)
                sim.run(_STEPS_PER_MOVE, progress=False)
            move_to(here := points[number])
            windows[number] = _sample(sim, _chosen(sim, names), *lengths, progress=False, labels=labels)
            bar.show(len(windows))
    return [windows[number] for number in range(len(points))]


def _lengths(steps: int, every: int, equilibration: int | None) -> tuple[int, int, int]:
    steps, every = checks.whole_number("steps", steps), checks.whole_number("every", every, at_least=1)
    if steps < FEWEST_SAMPLES * every:
        raise ValueError(
            f"{steps} steps give {steps // every} samples, and a window needs at least {FEWEST_SAMPLES}: "
            "run thousands of steps"
        )
    return (
        steps,
        every,
        checks.whole_number("equilibration", steps // 10 if equilibration is None else equilibration),
    )


def _check_equilibrium(sim: Simulation) -> float:
    """Returns the temperature."""
    if not isinstance(sim, Simulation):
        raise TypeError(f"sim is a {type(sim).__name__}: give a Simulation")
    if not (temperature := sim.integrator.temperature):
        raise ValueError(
            "a window needs a thermostat above 0 K, since its samples are weighted by their temperature: "
            f"set sim.integrator = md.Langevin({sim.integrator.dt:g}, temperature=300, friction=1)"
        )
    for term in sim.interactions:
        if term.name in sim.enabled and term.changes_with_time:
            raise ValueError(
                f"{term.name} changes with time, so a window would not be in equilibrium: call "
                f"sim.toggle({term.name!r}, False), and use only biases that stand still"
            )
    if sim.deformation is not None:
        raise ValueError("a box that is being deformed is not in equilibrium: set sim.deformation = None")
    if any(any(group.velocity) for group in sim.moving_groups):
        raise ValueError(
            "a group is being moved, so a window would not be in equilibrium: call sim.move(atoms, 0)"
        )
    return temperature


def _chosen(sim: Simulation, names: str | Iterable[str] | None) -> list[Bias]:
    on = {term.name: term for term in sim.interactions if isinstance(term, Bias) and term.name in sim.enabled}
    wanted = list(on) if names is None else [names] if isinstance(names, str) else list(dict.fromkeys(names))
    if not wanted:
        raise ValueError("a window needs a bias that is on: call sim.add(md.Restraint(variable, k, s0))")
    return [on[checks.one_of("enabled bias", name, on)] for name in wanted]


def _labels(sim: Simulation, variables: Sequence[CollectiveVariable]) -> list[str]:
    return [axis_label(name_of(sim.stepper, each), each) for each in variables]


def _sample(
    sim: Simulation,
    biases: list[Bias],
    steps: int,
    every: int,
    equilibration: int,
    progress: bool,
    labels: list[str] | None = None,
) -> dict[str, Any]:
    variables = list(dict.fromkeys(each for term in biases for each in term.by_symbol.values()))
    if len(variables) > 2:
        raise ValueError(
            f"the biases {', '.join(term.name for term in biases)} act on {len(variables)} variables, and a "
            "window may have two: name its own, as in biases=['restraint']"
        )
    described = tuple(map(Variable.of, variables, labels or _labels(sim, variables)))
    temperature, system, conditions = _check_equilibrium(sim), model_of(sim, biases), _ensemble(sim)
    sim.run(equilibration, progress=progress)
    noise = sim.stepper.checkpoint().seed, sim.step
    samples = _observed(sim, variables, every, lambda: sim.run(steps, progress=progress))
    if _ensemble(sim) != conditions:
        raise RuntimeError(
            "the terms, the thermostat or the box were changed while the window ran, so its samples are not "
            "all of one ensemble: leave the simulation alone meanwhile, or give it sim.fork()"
        )
    energies = []
    for term in biases:
        columns = {key: symbol(f"s{variables.index(each)}") for key, each in term.by_symbol.items()}
        values = {key: as_real(value) for key, value in term.parameters.items()}
        energies.append((substitute(term.traced.energy, columns | values), 1))
    name = "; ".join(
        ", ".join(f"{key}={value:.4g}" for key, value in term.parameters.items()) or term.name
        for term in biases
    )
    return Window(samples, name, described, weighted_sum(energies), temperature, system, noise).to_dict()


def _observed(
    sim: Simulation, variables: list[CollectiveVariable], every: int, run: Callable[[], None]
) -> Floats:
    series = [sim.observe(f"umbrella window {n + 1}", each, every) for n, each in enumerate(variables)]
    try:
        run()
    finally:
        for each in series:
            each.close()
    return np.column_stack([each.values for each in series])


def _ensemble(sim: Simulation) -> int:
    with sim.lock:
        return sim.stepper.ensemble().number
