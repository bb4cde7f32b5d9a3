"""mdwidget beside its peers on the same work. Writes the tables and the plot of docs/performance.md.

    python benchmarks/speed.py                       # every section that this machine can run
    python benchmarks/speed.py cpu gpu-melt          # the sections whose names start so
    python benchmarks/speed.py gpu --out gpu.json    # on another machine: leaves the page alone
    python benchmarks/speed.py --merge gpu.json      # puts those results on the page

It fails if a floor is missed, a program did not finish, or two programs' energies differ. It runs on Linux.
The GPU sections need openmm, openmm-cuda-12 or -13, and gamdpy; cpu-presets needs openmm; cpu-melt needs
lammps and mpich, with the environment's lib/ in LD_LIBRARY_PATH.
"""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from importlib import metadata, util
from pathlib import Path

import contest
import page
from sections import CASES

HERE = Path(__file__).parent
STORED = HERE / "speed.json"
PACKAGES = "numba", "numba-cuda", "openmm", "gamdpy", "lammps"
WAITS_SECONDS = 300


def machine(on_gpu: bool) -> str:
    if on_gpu:
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
        return subprocess.check_output(query, text=True).splitlines()[0]
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return model[1] if model else platform.machine()


def versions() -> dict[str, str]:
    found = {name: next(iter(metadata.distributions(name=name)), None) for name in PACKAGES}
    return {"python": platform.python_version()} | {name: d.version for name, d in found.items() if d}


def waits(backend: str) -> list[dict]:
    """The rows that it got as far as."""
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder) / "rows.json"
        try:
            subprocess.run(
                [sys.executable, HERE / "waits.py", backend, "--json", rows], timeout=WAITS_SECONDS
            )
        except subprocess.TimeoutExpired:
            print("  FAILED waits.py: it took too long")
        return json.loads(rows.read_text()) if rows.exists() else []


def starting() -> list[dict]:
    """CPU time from starting Python to the first steps of 500 atoms."""
    script = "import time, melt; melt.simulation(500, 'cpu').run(10); print(time.process_time())"
    rows = []
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"MDWIDGET_CACHE": cache, "OPENBLAS_NUM_THREADS": "1"}
        for work, most in ("With an empty kernel cache", 3), ("The next time", 1):
            taken = float(subprocess.check_output([sys.executable, "-c", script], cwd=HERE, env=environment))
            rows.append(
                {
                    "work": work,
                    "measured": f"{taken:.2f} s",
                    "target": f"at most {most} s",
                    "met": taken <= most,
                }
            )
    return rows


WAITS = {"gpu-waits": partial(waits, "cuda"), "cpu-waits": partial(waits, "cpu"), "cpu-start": starting}
SECTIONS = [*CASES, *WAITS]


def measure(names: list[str]) -> Iterator[tuple[str, str, object]]:
    """Section, work and result, as they come."""
    section_of = {id(case): name for name in names for case in CASES.get(name, ())}
    for case, result in contest.results([case for name in names for case in CASES.get(name, ())]):
        yield section_of[id(case)], case.work, result
    for name in names:
        if name in WAITS:
            yield name, "rows", WAITS[name]()


def read(path: Path) -> dict:
    return json.loads(path.read_text()) if path.exists() else {}


def save(path: Path, results: dict) -> None:
    """Replaces those sections, and keeps the others."""
    rounded = json.loads(json.dumps(read(path) | results), parse_float=lambda x: float(f"{float(x):.6g}"))
    path.write_text(json.dumps(rounded, indent=1) + "\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--out", type=Path, help="save the results in this file, and leave the page alone")
    parser.add_argument("--merge", type=Path, help="take the results in this file")
    options = parser.parse_args()
    if options.merge and not options.merge.is_file():
        parser.error(f"there is no file {options.merge}: give one that --out wrote")
    wanted = options.sections or ([] if options.merge else ["cpu", *["gpu"] * bool(util.find_spec("cupy"))])
    for prefix in wanted:
        if not any(name.startswith(prefix) for name in SECTIONS):
            parser.error(f"there is no section {prefix}: choose from {', '.join(SECTIONS)}")

    start, results = time.monotonic(), read(options.merge) if options.merge else {}
    sections: dict[str, dict] = {}
    for name, work, result in measure([name for name in SECTIONS if name.startswith(tuple(wanted))]):
        print(f"[{time.monotonic() - start:.0f} s] {name}, {work}: {result}", flush=True)
        if name not in sections:
            sections[name] = {"machine": machine(name.startswith("gpu")), "versions": versions(), "works": {}}
        sections[name]["works"][work] = result
        save(options.out or STORED, sections)
    results |= sections
    save(options.out or STORED, results)

    tables = [page.table(name, section) for name, section in results.items()]
    print("", *(f"{name}\n{table.text}\n" for name, table in zip(results, tables, strict=True)), sep="\n")
    if not options.out:
        page.write(read(STORED))
    return 0 if all(table.good for table in tables) else 1


if __name__ == "__main__":
    sys.exit(main())
