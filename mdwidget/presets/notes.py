"""What the widget says about each preset, and how it shows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .recipes import EPSILON, GAS_BOX, MASS, SIGMA


@dataclass(frozen=True)
class Published:
    """A number from the literature, in the package's units. It holds for the preset as it is loaded."""

    value: float
    unit: str
    conditions: str
    source: str


@dataclass(frozen=True)
class View:
    """`bounds` are the lowest and highest corner of what to keep in view, in nm; None is the periodic box."""

    bounds: tuple[tuple[float, float, float], tuple[float, float, float]] | None = None
    atom_scale: float = 1.0  # of the usual radius; less lets the bonds show
    style: str | None = None  # as for md.explore, and so are the rest
    contacts: bool | None = None
    colour: str | None = None
    defects: bool | None = None
    surfaces: bool | None = None


@dataclass(frozen=True)
class About:
    title: str
    caption: str
    view: View = View()
    published: Mapping[str, Published] = field(default_factory=dict)
    steps_per_second: int = 500  # a pace at which the motion is easy to follow
    page_caption: str = ""  # in a web page, if the other needs what only the widget has


def _ball(radius: float, atom_scale: float = 1.0) -> View:
    return View(((-radius, -radius, -radius), (radius, radius, radius)), atom_scale)


_RAHMAN = "Rahman 1964, as commonly quoted"
_LIQUID_ARGON = "94.4 K and 1.374 g/cm³"

NOTES = {
    "dimer": About(
        "Two atoms",
        "Two argon atoms trade potential for kinetic energy. Untick Repulsion and they pass through.",
        _ball(0.6),
        {
            "angular_frequency": Published(
                10.6908 * (EPSILON / MASS) ** 0.5 / SIGMA, "rad/ps", "small vibrations", "analytic"
            )
        },
        steps_per_second=250,
    ),
    "argon": About(
        "Liquid argon",
        "Rahman's liquid at 94.4 K. Untick Attraction: the structure hardly changes.",
        published={
            "rdf_peak": Published(0.37, "nm", _LIQUID_ARGON, _RAHMAN),
            "diffusion": Published(2.43e-3, "nm^2/ps", f"{_LIQUID_ARGON}, with no friction", _RAHMAN),
        },
    ),
    "cluster": About(
        "A cluster of 55 atoms",
        "An icosahedron of argon. Warm it past 40 K to melt it.",
        _ball(1.15),
        {
            "minimum_energy": Published(
                -279.248470 * EPSILON, "kJ/mol", "at rest in the global minimum", "as commonly quoted"
            )
        },
    ),
    "salt": About(
        "Molten salt", "Sodium chloride at 1300 K. Untick the charges and the ions lose their order."
    ),
    "water": About(
        "A water droplet",
        "80 flexible molecules, held together by their charges. Untick Coulomb and the droplet boils.",
        _ball(1.25, atom_scale=0.6),
        steps_per_second=2000,
    ),
    "polymer": About(
        "A polymer",
        "64 beads on springs. Tick Attraction: the coil collapses, and its radius of gyration halves.",
        _ball(3.4),
        steps_per_second=2000,
    ),
    "gas-2d": About(
        "A gas under gravity",
        "A flat atmosphere that thins with height. Cool it to 50 K and it condenses on the floor.",
        View(((0.0, 0.0, 0.0), (*GAS_BOX, 0.0))),
        steps_per_second=1000,
    ),
    "crystal-2d": About(
        "A flat crystal", "A hexagonal crystal with three vacancies. Type 250 for its temperature to melt it."
    ),
    "mixture": About(
        "Two liquids",
        "Like oil and water, A and B keep apart. Tick “A attracts B” and they mix.",
        steps_per_second=1000,
    ),
    "three-terms": About(
        "Three terms", "Made-up ions under three pair terms, which one kernel sums in one pass."
    ),
    "butene": About(
        "A double bond",
        "cis-2-Butene, which heat alone does not twist. Tick Metadynamics, and soon it flips to trans.",
        _ball(0.3, atom_scale=0.4),
        steps_per_second=2000,
    ),
    "copper": About(
        "A grain of copper",
        "A hot crystal of 405 atoms. Untick Embedding: its surface comes loose, and it melts.",
        _ball(1.5),
        steps_per_second=1000,
    ),
    "wire": About(
        "A copper wire",
        "Its surface is hidden. In Conditions, tick Deform to pull it: red shows where planes have slipped.",
        View(colour="crystal structure", surfaces=False),
        page_caption="A crystal that joins its own image. Drag an atom off its surface, or untick Embedding.",
    ),
    "silicon": About(
        "Silicon",
        "Each atom has four neighbours. Untick Three-body: the crystal collapses until each has twelve.",
        View(atom_scale=0.55),
    ),
    "mw-water": About(
        "Water with no hydrogens",
        "In the mW model, angles stand in for hydrogen bonds. Untick Three-body, and the liquid collapses.",
    ),
    "protein": About(
        "A small protein",
        "Villin's headpiece. Untick Solvent, and salt bridges snap shut. Then untick Electrostatics.",
        View(style="cartoon and sticks", contacts=True),
        steps_per_second=1000,
        page_caption="Villin's headpiece. Untick Solvent, and its charged side chains fold in.",
    ),
}
