"""The GPU's kernels, and tuples to compile them for. This imports nothing beyond mdwidget and NumPy."""

import ast
import importlib
from pathlib import Path

import numpy as np

import mdwidget as md
from mdwidget.compiler.bind import assemble
from mdwidget.compiler.sites import site_program
from mdwidget.core.coupling import Coupling
from mdwidget.forces.catalogue import covalent
from mdwidget.forces.parts import HostPart, Parts
from mdwidget.model.sites import IN_FRAME

FOLDER = Path(md.__file__).parent / "backends" / "gpu" / "kernels"
_NOT_STATIC = {
    "coupling",
    "force_sums",
    "fused",
    "half_list",
    "half_pairs",
    "many_body",
    "measuring",
    "resident",
    "stages",
    "tangents",
    "stencil",
    "tiles",
    "triplets",
    "whole_sort",
}


def kernels_in(module):
    """A kernel is a function with no decorator. The file is only read, so no compiler is needed."""
    body = ast.parse((FOLDER / f"{module}.py").read_text(encoding="utf-8")).body
    names = [node.name for node in body if isinstance(node, ast.FunctionDef) and not node.decorator_list]
    return [f"{module}.{name}" for name in names]


STATIC_KERNELS = [
    name
    for path in sorted(FOLDER.glob("*.py"))
    if path.stem not in _NOT_STATIC
    for name in kernels_in(path.stem)
]


def step_program(coupled=False):
    """Langevin's step or, if `coupled`, one with every kind of global operation, and a moving group."""
    if not coupled:
        return Coupling().step_with(md.Langevin(), 3, "single").program
    coupling = Coupling(md.Barostat(1.0, impulsive=True), md.Deformation(xy=1.0))
    coupling.groups = (md.MovingGroup(np.array([0]), (1.0, 0.0, 0.0)),)
    return coupling.step_with(md.NoseHoover(), 3, "single").program


def linked(name, *arguments, coupled=False, **options):
    """The kernel "module.function", linked by the function of `toolchain` that it needs.

    The first argument is what it takes that is generated, if anything, and the next the precision.
    """
    from mdwidget.backends.gpu import toolchain

    module, function = name.split(".")
    kernel = getattr(importlib.import_module(f"mdwidget.backends.gpu.kernels.{module}"), function)
    if (
        module in ("fused", "half_pairs", "many_body", "measuring", "resident", "stages", "triplets")
        or name == "tiles.run"
    ):
        facts = toolchain.StepFacts.of(
            step_program(coupled), bool(arguments[0].stages and not options.get("portable"))
        )
        return toolchain.link_program(kernel, arguments[0], facts, *arguments[1:], **options)
    if module in ("tangents", "stencil"):
        link = toolchain.link_curvature if module == "tangents" else toolchain.link_generated
        return link(kernel, *arguments, **options)
    if module in ("coupling", "operations"):
        step = step_program(coupled=True)
        return toolchain.link_operations(kernel, step.source, toolchain.StepFacts.of(step), **options)
    if module == "sites":
        return toolchain.link_generated(kernel, site_program(IN_FRAME).source, *arguments, **options)
    if module == "rattle" or name in ("mesh.finish", "force_sums.take_and_move"):
        return toolchain.link_moves(kernel, step_program(coupled).moves, *arguments, **options)
    return toolchain.link_static(kernel, **options)


def parts_and_system(*terms):
    positions = np.random.default_rng(0).random((4, 3))
    system = md.System(
        positions,
        (3, 3, 3),
        charge=[1, -1, 1, -1],
        sigma=[0.2, 0.3] * 2,
        epsilon=[1, 2] * 2,
        special=[(0, 1)],
    )
    return {term.name: term.parts_in(system, system.box) for term in terms}, system


def program(*terms):
    return assemble(*parts_and_system(*terms))[0]


def material():
    """A program with tables, a triplet and a bond order. With their slopes, tables need no SciPy."""
    r = np.linspace(0.1, 0.5, 9)
    order = md.BondOrder(covalent.tersoff_environment, covalent.tersoff_weakening, 0.3)
    return program(
        md.Tabulated(r, r, slope=r**0),
        md.Embedding(*[(r, r, r**0)] * 2, 0.5),
        md.StillingerWeberTriplet(),
        order,
    )


def steered():
    """A program with every kind of stage, a driven row and a calculator. Open space needs no SciPy."""

    @md.bias
    def pull(s, t):
        return (s - t) ** 2

    system = md.System(np.random.default_rng(0).random((5, 3)))
    terms = (
        pull(md.cv.distance(0, 1), name="row"),
        pull(md.cv.rmsd(range(5), system)),
        md.Metadynamics([md.cv.torsion(0, 1, 2, [3, 4]), md.cv.coordination(0, [1, 2], 0.3)], width=0.1),
    )
    parts = {term.name: term.parts_in(system, None) for term in terms}
    return assemble(parts | {"host": Parts(host=(HostPart(None, True),))}, system)[0]
