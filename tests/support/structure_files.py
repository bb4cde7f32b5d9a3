"""Small structure files for the tests of md.read."""

import warnings

import mdwidget as md


def writer(tmp_path):
    """The body of a fixture that writes a file and returns its path."""

    def write(name, text):
        path = tmp_path / name
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


def noted(path, *args, **keywords):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        system = md.read(path, *args, **keywords)
    return system, "\n".join(str(warning.message) for warning in caught)


def record(serial, name, residue="HOH", number=1, location=" ", occupancy=1.0, element="", at=None):
    x, y, z = at or (serial, 2, 3)
    return (
        f"ATOM  {serial:5d} {name:4s}{location}{residue:4s}A{number:4d}    "
        f"{x:8.3f}{y:8.3f}{z:8.3f}{occupancy:6.2f}  0.00          {element:>2s}\n"
    )


def crystal(sites, symmetry="", extra=""):
    cell = "".join(f"_cell_length_{x} 5.0(1)\n" for x in "abc")
    tags = "".join(f"_atom_site_{x}\n" for x in f"label fract_x fract_y fract_z {extra}".split())
    return f"data_a\n{cell}{symmetry}\nloop_\n{tags}{sites}\n"


def lammps(atoms, masses="1 15.999\n2 1.008", title="TITLE", header="", rest=""):
    box = "0 10 xlo xhi\n0 20 ylo yhi\n0 30 zlo zhi\n1 2 3 xy xz yz\n"
    return f"{title}\n\n3 atoms\n{header}2 atom types\n{box}\nMasses\n\n{masses}\n\nAtoms{atoms}\n{rest}"
