"""Holds speed.py's results against their floors, and writes them into docs/performance.md."""

import math
import re
from pathlib import Path

import melt

DOCS = Path(__file__).parent.parent / "docs"
STATE_BYTES = 48  # an atom's position and velocity, each read and written once
INDEX_BYTES = 4
NEIGHBOURS = 4 / 3 * math.pi * melt.CUTOFF**3 * melt.DENSITY
NAMES = {"openmm": "OpenMM", "gamdpy": "gamdpy", "lammps": "LAMMPS"}


def fact(case: dict, program: str, key: str = "rate") -> float:
    """NaN for a program that did not finish."""
    return case.get("programs", {}).get(program, {}).get(key, math.nan)


def shown(value: float, form: str = ",.0f") -> str:
    return "failed" if math.isnan(value) else format(value, form)


class Table:
    """Markdown, and whether all that it shows is as it should be."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.good = True

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def row(self, *cells: str) -> None:
        self.lines.append(f"| {' | '.join(cells)} |")

    def head(self, *cells: str) -> None:
        self.row(*cells)
        self.lines.append("|---" * len(cells) + "|")

    def verdict(self, target: str, met: bool) -> str:
        self.good &= met
        return f"{target}: {'met' if met else '**missed**'}"

    def ratio(self, ratio: float, floor: float) -> tuple[str, str]:
        return shown(ratio, ".2f"), self.verdict(f"{floor:g}", ratio >= floor)

    def energies(self, case: dict) -> str:
        """The range of the programs' energies per atom."""
        values = [result["energy"] for result in case.get("programs", {}).values()]
        if not values or case["missing"]:
            self.good = False
            return "not all finished"
        self.good &= case["same_energy"]
        return f"{min(values):.4f} to {max(values):.4f}" + ("" if case["same_energy"] else " **differ**")


def _rates(case: dict, *programs: str) -> list[str]:
    return [shown(fact(case, program)) for program in programs]


def _gpu_melt(t: Table, works: dict) -> None:
    t.head("Atoms", "OpenMM", "gamdpy", "mdwidget", "Against the faster", "Floor", "Energy per atom")
    for atoms, case in works.items():
        peers = [result["rate"] for name, result in case["programs"].items() if name != "mdwidget"]
        ratio = fact(case, "mdwidget") / max(peers, default=math.nan)
        t.row(atoms, *_rates(case, "OpenMM", "gamdpy", "mdwidget"), *t.ratio(ratio, 6), t.energies(case))


def _gpu_portable(t: Table, works: dict) -> None:
    t.head("Atoms", "OpenMM", "Default plan", "Portable plan", "Against OpenMM", "Floor", "Energy per atom")
    for atoms, case in works.items():
        ratio = fact(case, "portable") / fact(case, "OpenMM")
        against = t.ratio(ratio, 1) if atoms == "32,000" else (shown(ratio, ".2f"), "")
        t.row(atoms, *_rates(case, "OpenMM", "mdwidget", "portable"), *against, t.energies(case))


def _gpu_terms(t: Table, works: dict) -> None:
    six, one, three = (works.get(name, {}) for name in ("six", "one", "three"))
    t.head("Work", "mdwidget", "Against", "Its rate", "Ratio", "Floor", "Energy per atom")
    for work, case, against, theirs, floor in (
        ("Six terms", six, "our Lennard-Jones alone", fact(one, "mdwidget"), 0.75),
        ("Six terms", six, "OpenMM with the same six", fact(six, "OpenMM"), 4),
        ("Three terms", three, "the three written as one", fact(three, "by hand"), 0.97),
    ):
        rate = fact(case, "mdwidget")
        t.row(work, shown(rate), against, shown(theirs), *t.ratio(rate / theirs, floor), t.energies(case))


def _gpu_water(t: Table, works: dict) -> None:
    t.head(
        "Atoms", "OpenMM", "mdwidget", "Ratio", "Floor", "Force errors", "Our tolerance", "Energy per atom"
    )
    for atoms, case in works.items():
        errors = ", ".join(shown(fact(case, name, "force_error"), ".2f") for name in ("OpenMM", "mdwidget"))
        ratio = t.ratio(fact(case, "mdwidget") / fact(case, "OpenMM"), 1)
        tolerance = shown(fact(case, "mdwidget", "tolerance"), ".2g")
        t.row(atoms, *_rates(case, "OpenMM", "mdwidget"), *ratio, errors, tolerance, t.energies(case))


def _gpu_large(t: Table, works: dict) -> None:
    case, copy = works.get("melt", {}), works.get("copy", {})
    sizes = "million", "ten million"
    small, large = (1e9 / fact(case, size) / fact(case, size, "atoms") for size in sizes)
    memory = [fact(case, size, "bytes_per_atom") for size in sizes]
    t.head("Atoms", *(shown(fact(case, size, "atoms")) for size in sizes), "Target for the larger")
    t.row("Steps per second", *_rates(case, *sizes), "")
    slower = t.verdict(f"{shown(large / small, '.2f')} times, at most 1.3", large <= 1.3 * small)
    t.row("ns per atom and step", shown(small, ".3f"), shown(large, ".3f"), slower)
    t.row("Device bytes per atom", *map(shown, memory), t.verdict("under 1,000", memory[1] < 1000))
    per_ns = fact(copy, "device") * fact(copy, "device", "bytes") / 1e9
    t.lines += [
        "",
        f"Energy per atom: {t.energies(case)}. A copy on the device moves {shown(per_ns)} GB/s.",
        "",
    ]
    t.head("Least traffic", "Bytes per atom and step", "ns at that rate", "The larger run takes")
    for what, size in (
        ("Positions and velocities", STATE_BYTES),
        (f"Those, and a list of {NEIGHBOURS:.0f} neighbours", STATE_BYTES + INDEX_BYTES * NEIGHBOURS),
    ):
        t.row(
            what,
            shown(size),
            shown(size / per_ns, ".3f"),
            f"{shown(large * per_ns / size, '.1f')} times that",
        )


def _cpu_melt(t: Table, works: dict) -> None:
    t.head("Atoms", "LAMMPS", "mdwidget, single", "Ratio", "Floor", "mdwidget, double", "Energy per atom")
    for atoms, case in works.items():
        single, double = (fact(case, name) / fact(case, "LAMMPS") for name in ("mdwidget", "double"))
        in_double = f"{shown(fact(case, 'double'))} ({shown(double, '.1f')} times)"
        t.row(atoms, *_rates(case, "LAMMPS", "mdwidget"), *t.ratio(single, 4), in_double, t.energies(case))


def _cpu_presets(t: Table, works: dict) -> None:
    t.head("Preset", "OpenMM", "mdwidget", "Ratio", "Floor", "Energy per atom")
    for name, case in works.items():
        ratio = fact(case, "mdwidget") / fact(case, "OpenMM")
        t.row(name, *_rates(case, "OpenMM", "mdwidget"), *t.ratio(ratio, 2), t.energies(case))


def _cpu_cores(t: Table, works: dict) -> None:
    t.head("Atoms", "Threads", "One thread", "All of them", "Ratio per thread", "Floor", "Energy per atom")
    for atoms, case in works.items():
        for name in sorted({*case["programs"], *case["missing"]} - {"one thread"}):
            threads = fact(case, name, "threads")
            ratio = t.ratio(fact(case, name) / fact(case, "one thread") / threads, 0.75)
            t.row(atoms, shown(threads), *_rates(case, "one thread", name), *ratio, t.energies(case))


def _waits(t: Table, works: dict) -> None:
    t.head("What", "Measured", "Target")
    t.good = bool(works["rows"])
    for row in works["rows"]:
        t.row(row["work"], row["measured"], t.verdict(row["target"], row["met"]))


TABLES = {  # with the peers whose versions matter
    "gpu-melt": (_gpu_melt, "openmm", "gamdpy"),
    "gpu-portable": (_gpu_portable, "openmm"),
    "gpu-terms": (_gpu_terms, "openmm"),
    "gpu-water": (_gpu_water, "openmm"),
    "gpu-large": (_gpu_large,),
    "gpu-waits": (_waits,),
    "cpu-melt": (_cpu_melt, "lammps"),
    "cpu-presets": (_cpu_presets, "openmm"),
    "cpu-cores": (_cpu_cores,),
    "cpu-waits": (_waits,),
    "cpu-start": (_waits,),
}


def table(name: str, section: dict) -> Table:
    (fill, *peers), result, versions = TABLES[name], Table(), section["versions"]
    fill(result, section["works"])
    beside = [f"{NAMES[peer]} {versions[peer]}" for peer in peers if peer in versions]
    result.lines += ["", f"Measured on {'; '.join([section['machine'], *beside])}."]
    return result


def plot(results: dict, path: Path) -> None:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    panels = {"gpu-melt": "One GPU", "cpu-melt": "One CPU thread"}
    panels = {name: title for name, title in panels.items() if name in results}
    if not panels:
        return
    colours = {"mdwidget": "#0072b2", "OpenMM": "#d55e00", "gamdpy": "#009e73", "LAMMPS": "#cc79a7"}
    figure = Figure(figsize=(4.6 * len(panels), 3.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        works = results[name]["works"]
        atoms = [int(work.replace(",", "")) for work in works]
        for (program, colour), marker in zip(colours.items(), "os^D", strict=True):
            if any(program in case["programs"] for case in works.values()):
                rates = [fact(case, program) for case in works.values()]
                axes.loglog(atoms, rates, marker=marker, color=colour, label=program)
        axes.set_title(f"{panels[name]}: {results[name]['machine']}", fontsize=9)
        axes.set(xlabel="Atoms", ylabel="Steps per second")
        axes.set_xticks(atoms, list(works), fontsize=8)
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.grid(alpha=0.3)
        axes.legend(frameon=False)
    with rc_context({"svg.hashsalt": "speed"}):  # so that the same results give the same file
        figure.savefig(path, metadata={"Date": None})


def write(results: dict) -> None:
    """Each table goes between the comments that bear its section's name."""
    path = DOCS / "performance.md"

    def filled(match: re.Match) -> str:
        name = match[1]
        text = table(name, results[name]).text if name in results else "Not measured."
        return f"<!-- {name} -->\n\n{text}\n\n<!-- end -->"

    path.write_text(re.sub(r"<!-- ([cg]pu-\w+) -->.*?<!-- end -->", filled, path.read_text(), flags=re.S))
    plot(results, DOCS / "images" / "speed.svg")
