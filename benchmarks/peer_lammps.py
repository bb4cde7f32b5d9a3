"""LAMMPS's entries in speed.py."""

import time

import melt
import works
from contest import Runner, timed

SKINS = 0.3, 0.45, 0.6


def lennard_jones(n_atoms: int, skin: float) -> Runner:
    """It checks at every step whether its list is still safe, as we do."""
    from lammps import lammps

    atoms = works.mixed("melt", n_atoms, "cpu").system
    side = atoms.box[0, 0]
    engine = lammps(cmdargs=["-log", "none", "-screen", "none", "-nocite"])
    engine.commands_list(["units lj", f"region box block 0 {side} 0 {side} 0 {side}", "create_box 1 box"])
    positions, velocities = (atoms.positions % side).ravel().tolist(), atoms.velocities.ravel().tolist()
    engine.create_atoms(n_atoms, None, [1] * n_atoms, positions, velocities)
    engine.commands_list(
        [
            "mass 1 1.0",
            f"pair_style lj/cut/opt {melt.CUTOFF}",
            "pair_modify shift yes",
            "pair_coeff 1 1 1.0 1.0",
            f"neighbor {skin} bin",
            "neigh_modify delay 0 every 1 check yes",
            f"timestep {melt.DT}",
            "fix 1 all nve",
            "run 0 post no",
        ]
    )

    def energy() -> float:
        engine.command("run 0 post no")
        return engine.get_thermo("etotal")

    run = timed(lambda steps: engine.command(f"run {steps} pre no post no"), time.process_time)
    return Runner(run, energy, {"skin": skin})
