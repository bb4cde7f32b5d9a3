"""How the time of `md.read` grows with the atoms, beside ASE reading the same files."""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import ase.io
import numpy as np

import mdwidget as md


def waters(n):
    """Text in each format, and ASE's name for the format."""
    side = 3.1 * (n / 3) ** (1 / 3)  # angstrom
    rows = list(enumerate(np.random.default_rng(0).random((n, 3)) * side))
    symbols, names = "OHH", ("OW", "HW1", "HW2")

    def table(line):
        return "".join(line(i, *r) + "\n" for i, r in rows)

    xyz = table(lambda i, x, y, z: f"{symbols[i % 3]} {x:.5f} {y:.5f} {z:.5f}")
    yield "xyz", "extxyz", f"{n}\n\n{xyz}"
    pdb = table(
        lambda i, x, y, z: (
            f"ATOM  {i % 100000:5d}  {names[i % 3]:3s} SOL  {i // 3 % 10000:4d}    "
            f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00"
        )
    )
    yield "pdb", "proteindatabank", f"{pdb}END\n"
    gro = table(
        lambda i, x, y, z: (
            f"{i // 3 % 100000:5d}SOL  {names[i % 3]:>5s}{i % 100000:5d}"
            f"{x / 10:8.3f}{y / 10:8.3f}{z / 10:8.3f}"
        )
    )
    yield "gro", "gromacs", f"water\n{n}\n{gro}{f' {side / 10:.5f}' * 3}\n"
    atoms = table(lambda i, x, y, z: f"{i + 1} {1 + (i % 3 > 0)} {x:.5f} {y:.5f} {z:.5f}")
    box = "".join(f"0 {side} {x}lo {x}hi\n" for x in "xyz")
    header = f"water\n\n{n} atoms\n2 atom types\n{box}\nMasses\n\n1 15.999\n2 1.008\n"
    yield "data", "lammps-data", f"{header}\nAtoms # atomic\n\n{atoms}"
    sites = table(lambda i, x, y, z: f"{symbols[i % 3]} {x / side:.6f} {y / side:.6f} {z / side:.6f}")
    cell = "".join(f"_cell_length_{x} {side}\n" for x in "abc")
    tags = "".join(f"_atom_site_{tag}\n" for tag in ("type_symbol", "fract_x", "fract_y", "fract_z"))
    yield "cif", None, f"data_water\n{cell}loop_\n{tags}{sites}"
    tags = "".join(f"_atom_site.{tag}\n" for tag in ("type_symbol", "Cartn_x", "Cartn_y", "Cartn_z"))
    yield "mmcif", None, f"data_water\nloop_\n{tags}{xyz}"


def seconds(read, *args, **keywords):
    start = time.process_time()
    read(*args, **keywords)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("atoms", type=int, nargs="*", default=[10_000, 100_000])
    sizes = parser.parse_args().atoms
    warnings.simplefilter("ignore")
    print("format, atoms, then seconds of processor time: md.read, ASE")
    with tempfile.TemporaryDirectory() as folder:
        for n in (30, *sizes):  # the first round imports the libraries
            for extension, peer, text in waters(n):
                path = Path(folder) / f"water.{extension}"
                path.write_text(text)
                ours = seconds(md.read, path)
                theirs = f"{seconds(ase.io.read, path, format=peer):.3f}" if peer else "-"
                if n in sizes:
                    print(f"{extension:6s}{n:9d}  {ours:.3f}  {theirs}")


if __name__ == "__main__":
    main()
