"""Print the routines of arms as one kernel, in which each lane is an atom."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from ....compiler.triplets import DIRECTION, ArmRoutines
from ....integrate.variables import HEIGHTS, INVERSE_HEIGHTS
from ..state import FIRST_ENERGY, LANES, MEASURED, ROW
from . import maths
from .assembly import INT32, INT64
from .lanes import Kernel, Memory, Value, nearest_image, outer_product, tilted_image, transpose
from .printer import SMALLEST_R2, Columns, body_of

# The gradient by an arm is `along` times its direction, and what `towards` has across that, over its length.
_TOWARDS = "towards_x", "towards_y", "towards_z"


def scratch_numbers(arms: ArmRoutines) -> tuple[str, ...]:
    """What the kernel keeps of each arm."""
    return *arms.numbers, *_TOWARDS, "along", *(f"sum_{k}" for k in range(arms.sums))


def _dot(a: Sequence[Value], b: Sequence[Value]) -> Value:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


class _Printer:
    def __init__(
        self, arms: ArmRoutines, numbers: Sequence[int], columns: Sequence[str], precision: str
    ) -> None:
        kernel = self.kernel = Kernel(precision)
        self._arms, self._precision, self._names = arms, precision, scratch_numbers(arms)
        routines = arms.routines
        self._bodies = {
            each.name: body_of(kernel, each, k) for each, k in zip(routines, numbers, strict=True)
        }
        outputs = {name for each in routines for name in each.outputs if name.startswith("energy_")}
        self._totals = {
            name: kernel.accumulator(kernel.real) for name in (*sorted(outputs), *self._names, *"xyz")
        }
        self._scratch, self._counts = kernel.array("arm_scratch"), kernel.array("arm_counts").load(0)
        self._centres = [(kernel.first + lane) * ROW for lane in range(LANES)]
        self._columns, self._centre = Columns(kernel, arms.arm, columns), dict[str, Value]()
        for each in routines:
            self._centre |= Columns(kernel, each, columns).gather("i", self._centres)
        self._candidates, width = kernel.array("candidates"), kernel.number("most_arms") + LANES
        self._near = [kernel.array("near") + width * lane for lane in range(LANES)]

    def _at(self, arm: Value, name: str) -> Memory:
        return self._scratch + arm * (LANES * len(self._names)) + LANES * self._names.index(name)

    def _read(self, arm: Value, end: str) -> dict[str, Value]:
        return {f"{name}_{end}": self._at(arm, name).load(0) for name in self._arms.numbers}

    def _tips(self, arm: Value) -> list[Value]:
        """A lane with fewer arms gets some earlier atom, to which it adds nothing."""
        return [self._candidates[near[arm]].to(INT64, signed=False) for near in self._near]

    def _present(self, arm: Value) -> Value:
        return self._counts > arm.to(INT32)

    def _run(self, name: str, inputs: Mapping[str, Value], present: Value) -> dict[str, Value]:
        outputs = self._bodies[name].outputs(self._centre | dict(inputs))
        outputs = {key: value.where(present, 0) for key, value in outputs.items()}
        for key in [key for key in outputs if key.startswith("energy_")]:
            self._totals[key].add(0, outputs.pop(key))
        return outputs

    def fill_arms(self, tilted: bool) -> None:
        kernel = self.kernel
        position, cell = kernel.array("position"), kernel.array("real_cell")
        centre = transpose(position.gather_rows(self._centres))
        with kernel.loop(kernel.count) as arm:
            tips, present = self._tips(arm), self._present(arm)
            apart = [
                x - own for x, own in zip(transpose(position.gather_rows(tips))[:3], centre, strict=False)
            ]
            if tilted:
                apart = tilted_image(apart, cell)
            else:
                apart = [
                    nearest_image(apart[k], cell[HEIGHTS + k], cell[INVERSE_HEIGHTS + k]) for k in range(3)
                ]
            r2 = _dot(apart, apart).at_least(SMALLEST_R2[self._precision])
            numbers = self._run(self._arms.arm.name, {"r2": r2} | self._columns.gather("j", tips), present)
            inverse = 1 / maths.sqrt(r2)
            numbers |= {name: x * inverse for name, x in zip(DIRECTION, apart, strict=True)}
            for name in self._names:
                self._at(arm, name).store(0, numbers.get(name, kernel.literal(0)))

    @contextmanager
    def _two_arms(self, sums: Sequence[str]) -> Iterator[tuple[dict[str, Value], Value, Value]]:
        """Each arm j, and each k before it. These `sums` of j are in `_totals` meanwhile."""
        kernel = self.kernel
        with kernel.builder.if_then((kernel.count > 1).raw), kernel.loop(kernel.count - 1) as before:
            j = before + 1
            first, present = self._read(j, "j"), self._present(j)
            for name in sums:
                self._totals[name].store(0, kernel.literal(0))
            with kernel.loop(j) as k:
                inputs = first | self._read(k, "k")
                cosine = _dot(*([inputs[f"{name}_{end}"] for name in DIRECTION] for end in "jk"))
                yield inputs | {"cos_theta": cosine}, k, present
            for name in sums:
                self._at(j, name).add(0, self._totals[name].load(0))

    def weigh_bonds(self) -> None:
        arms, sums = self._arms, [f"sum_{k}" for k in range(self._arms.sums)]
        if not (arms.environment and arms.bond):
            return
        with self._two_arms(sums) as (inputs, k, present):
            outputs = self._run(arms.environment.name, inputs, present)
            for name in sums:
                self._totals[name].add(0, outputs[f"{name}_j"])
                self._at(k, name).add(0, outputs[f"{name}_k"])
        with self.kernel.loop(self.kernel.count) as arm:
            inputs = self._read(arm, "j") | {name: self._at(arm, name).load(0) for name in sums}
            for name, value in self._run(arms.bond.name, inputs, self._present(arm)).items():
                self._at(arm, "along" if name == "slope" else name).store(0, value)

    def add_triplets(self) -> None:
        with self._two_arms([*_TOWARDS, "along"]) as (inputs, k, present):
            slopes = self._run(self._arms.triplet.name, inputs, present)
            for towards, unit in zip(_TOWARDS, DIRECTION, strict=True):
                self._totals[towards].add(0, slopes["by_cosine"] * inputs[f"{unit}_k"])
                self._at(k, towards).add(0, slopes["by_cosine"] * inputs[f"{unit}_j"])
            self._totals["along"].add(0, slopes["by_length_j"])
            self._at(k, "along").add(0, slopes["by_length_k"])

    def add_results(self) -> None:
        kernel, totals = self.kernel, self._totals
        force, sums = kernel.array("force"), kernel.array("sums")
        virial, with_virial = (
            sums + kernel.number("measuring") * (MEASURED * LANES),
            kernel.number("with_virial") > 0,
        )
        with kernel.loop(kernel.count) as arm:
            unit, towards = ([self._at(arm, name).load(0) for name in own] for own in (DIRECTION, _TOWARDS))
            length, present = self._at(arm, "length").load(0), self._present(arm)
            inverse = 1 / length
            along = self._at(arm, "along").load(0) - _dot(towards, unit) * inverse
            gradient = [
                (along * u + v * inverse).where(present, 0) for u, v in zip(unit, towards, strict=True)
            ]
            force.scatter_rows(self._tips(arm), transpose([*gradient, kernel.literal(0)]), "fsub")
            for axis, part in zip("xyz", gradient, strict=True):
                totals[axis].add(0, part)
            with kernel.builder.if_then(with_virial.raw):
                for k, share in enumerate(outer_product([u * length for u in unit], gradient)):
                    virial.add(k * LANES, -share)
        own = [totals[axis].load(0) for axis in "xyz"]
        force.scatter_rows(self._centres, transpose([*own, kernel.literal(0)]), "fadd")
        for name in (name for name in totals if name.startswith("energy_")):
            sums.add((FIRST_ENERGY + int(name.removeprefix("energy_"))) * LANES, totals[name].load(0))


def arm_loop(
    arms: ArmRoutines, numbers: Sequence[int], columns: Sequence[str], precision: str, tilted: bool
) -> str:
    """Takes the eight atoms from `first`, which have at most `count` arms each, as `near` lists them."""
    printer = _Printer(arms, numbers, columns, precision)
    printer.fill_arms(tilted)
    printer.weigh_bonds()
    printer.add_triplets()
    printer.add_results()
    return printer.kernel.finish()
