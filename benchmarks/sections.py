"""What speed.py runs: the cases of each section."""

import math
import os
import time
from functools import partial

import ours
import peer_gamdpy
import peer_lammps
import peer_openmm
from contest import Case

SAME_REDUCED_ENERGY = 5e-3  # of about 4.6 per atom
SAME_WATER_ENERGY = 0.02  # kJ/mol, of about 8 per atom
SAME_START_ENERGY = 2e-3  # kJ/mol per atom
TERM_ATOMS, MILLION = 32_000, 1_048_576


def _gpu_melt(n: int) -> Case:
    entries = {
        "mdwidget": [partial(ours.gpu, "melt", n)],
        "OpenMM": [partial(peer_openmm.lennard_jones, n)],
        "gamdpy": [partial(peer_gamdpy.lennard_jones, n, plan) for plan in peer_gamdpy.PLANS[n]],
    }
    return Case(f"{n:,}", entries, SAME_REDUCED_ENERGY)


def _gpu_portable(n: int) -> Case:
    entries = {
        "portable": [partial(ours.portable, n)],
        "mdwidget": [partial(ours.gpu, "melt", n)],
        "OpenMM": [partial(peer_openmm.lennard_jones, n)],
    }
    return Case(f"{n:,}", entries, SAME_REDUCED_ENERGY)


def _gpu_terms() -> list[Case]:
    def entry(kind: str) -> list:
        return [partial(ours.gpu, kind, TERM_ATOMS)]

    six = {"mdwidget": entry("six"), "OpenMM": [partial(peer_openmm.six_terms, TERM_ATOMS)]}
    three = {"mdwidget": entry("three"), "by hand": entry("by hand")}
    return [
        Case("six", six, SAME_REDUCED_ENERGY),
        Case("one", {"mdwidget": entry("melt")}, SAME_REDUCED_ENERGY),
        Case("three", three, SAME_REDUCED_ENERGY, rounds=7, seconds=0.1),
    ]


def _gpu_water(repeats: int) -> Case:
    entries = {"mdwidget": [partial(ours.water, repeats)], "OpenMM": [partial(peer_openmm.water, repeats)]}
    return Case(f"{3000 * repeats**3:,}", entries, SAME_WATER_ENERGY)


def _gpu_large() -> list[Case]:
    entries = {
        "million": [partial(ours.large, MILLION, (1, 1, 1))],
        "ten million": [partial(ours.large, MILLION, (5, 2, 1))],
    }
    return [
        Case("melt", entries, SAME_REDUCED_ENERGY, stride=100, seconds=0.4),
        Case("copy", {"device": [partial(ours.copying, 2**30)]}, math.inf, stride=10, seconds=0.05),
    ]


def _cpu_melt(n: int) -> Case:
    entries = {
        "mdwidget": [partial(ours.one_thread, n)],
        "double": [partial(ours.one_thread, n, "double")],
        "LAMMPS": [partial(peer_lammps.lennard_jones, n, skin) for skin in peer_lammps.SKINS],
    }
    return Case(f"{n:,}", entries, SAME_REDUCED_ENERGY, stride=50, rounds=5)


def _cpu_preset(name: str) -> Case:
    entries = {"mdwidget": [partial(ours.preset, name)], "OpenMM": [partial(peer_openmm.preset, name)]}
    return Case(name, entries, SAME_START_ENERGY, stride=50, rounds=5)


def _cpu_cores() -> Case:
    entries = {
        "all cores": [partial(ours.threaded, TERM_ATOMS, 1)],
        "one thread": [partial(ours.one_thread, TERM_ATOMS, clock=time.perf_counter)],
    }
    if len(os.sched_getaffinity(0)) >= 4:  # with hyperthreads, these are all the physical ones
        entries["half the cores"] = [partial(ours.threaded, TERM_ATOMS, 0.5)]
    return Case(f"{TERM_ATOMS:,}", entries, SAME_REDUCED_ENERGY, stride=50, rounds=5)


CASES = {
    "gpu-water": [_gpu_water(1), _gpu_water(2)],
    "gpu-melt": [_gpu_melt(n) for n in peer_gamdpy.PLANS],
    "gpu-portable": [_gpu_portable(n) for n in peer_gamdpy.PLANS],
    "gpu-terms": _gpu_terms(),
    "gpu-large": _gpu_large(),
    "cpu-melt": [_cpu_melt(n) for n in (500, 4_000, 32_000)],
    "cpu-presets": [_cpu_preset("salt"), _cpu_preset("water")],
    "cpu-cores": [_cpu_cores()],
}
