"""Routines written by hand, so that the CPU backend is tested apart from the compiler."""

import numpy as np

from mdwidget.backends.cpu.engine import CpuEngine
from mdwidget.compiler.ir import Routine, Step
from mdwidget.compiler.program import Arguments, Program
from mdwidget.compiler.step import compile_step
from mdwidget.integrate.matrices import matrix
from mdwidget.integrate.moves import AddNoise, Drift, Forces, Kick
from mdwidget.integrate.operations import Operation
from mdwidget.integrate.strain import deform
from mdwidget.integrate.variables import SIZE
from mdwidget.model.box import cell_of
from mdwidget.model.system import System

PRECISIONS = ["single", "double"]


def verlet(dt):
    return compile_step((Kick(dt / 2), Drift(dt), Forces(), Kick(dt / 2)))


def baoab(dt, damping, kT):
    return compile_step(
        (Kick(dt / 2), Drift(dt / 2), AddNoise(damping, kT), Drift(dt / 2), Forces(), Kick(dt / 2))
    )


def stretch(v, dimensions):
    deform(v, matrix(lambda a, b: v["by"] * (a == b < dimensions)), dimensions)


def scale(engine, factor):
    """Multiply the box's sides, by a step in which nothing else moves."""
    step = compile_step(
        (Drift(1e-30), Forces()), (Operation(stretch, 1, (int(engine.cell.periodic.sum()),)),)
    )
    variables = np.zeros(SIZE)
    variables[step.program.places["by"]] = factor - 1
    engine.advance(1, step, 0, variables)


class Writer:
    def __init__(self):
        self.steps = []

    def __call__(self, op, *args, data=0):
        self.steps.append(Step(op, args, data))
        return len(self.steps) - 1

    def routine(self, **outputs):
        return Routine("by_hand", "", tuple(self.steps), outputs, {}, {})


def soft_program(columns=()):
    """U = k (c - r2)^2 / 4 below r2 = c, the one constant; k is the sum of column_i * column_j."""
    w = Writer()
    r2, c, zero = w("input", data="r2"), w("constant", data=0), w("literal", data=0.0)
    strength = zero if columns else w("literal", data=1.0)
    for name in columns:
        strength = w("add", strength, w("mul", w("input", data=f"{name}_i"), w("input", data=f"{name}_j")))
    depth = w("where", w("less", r2, c), w("sub", c, r2), zero)
    force = w("mul", strength, depth)
    pair_force = w.routine(force_over_r=force)
    energy = w("mul", w("mul", force, depth), w("literal", data=0.25))
    energies = w.routine(force_over_r=force, jump=zero, impulse_over_r=zero, energy_0=energy)
    return Program(("soft",), tuple(columns), pair_force, energies, (), (), (), "")


def cell_with(lengths):
    """Zero stands for an open direction."""
    return cell_of(np.diag(np.array(lengths, float)))


def start(program, arguments, positions, lengths, precision, velocities=None, dimensions=3, seed=0, **system):
    positions = np.asarray(positions, float)
    system = System(positions, **{"mass": 1.0} | system)
    engine = CpuEngine(system, 1 / system.mass, dimensions, precision, seed)
    velocities = np.zeros_like(positions) if velocities is None else velocities
    engine.load(positions, velocities, cell_with(lengths))
    engine.install(program, engine.compile(program), arguments)
    return engine


def soft_engine(positions, lengths, cutoff, precision="double", columns=None, reach=None, **options):
    columns = np.zeros((len(positions), 0)) if columns is None else columns
    program = soft_program("pqrst"[: columns.shape[1]])
    arguments = Arguments(
        np.array([cutoff**2]), np.zeros(0), columns, (), (), cutoff if reach is None else reach
    )
    return start(program, arguments, positions, lengths, precision, **options)


def free_engine(positions, precision, **options):
    arguments = Arguments(np.zeros(0), np.zeros(0), np.zeros((len(positions), 0)), (), (), 0.0)
    return start(
        Program((), (), None, None, (), (), (), ""), arguments, positions, (0, 0, 0), precision, **options
    )


def wrap(separations, lengths):
    lengths = np.array(lengths, float)
    return separations - lengths * np.rint(separations / np.where(lengths > 0, lengths, 1))


def brute_force(positions, lengths, cutoff, columns=None, exclusions=()):
    """Forces, energy and virial of `soft_program`."""
    d = wrap(positions[:, None] - positions[None], lengths)
    r2 = (d**2).sum(-1)
    depth = np.maximum(cutoff**2 - r2, 0)
    np.fill_diagonal(depth, 0)
    for i, j in exclusions:
        depth[i, j] = depth[j, i] = 0
    force = depth if columns is None else depth * (columns @ columns.T)
    return (force[..., None] * d).sum(1), (force * depth).sum() / 8, (force * r2).sum() / 2
