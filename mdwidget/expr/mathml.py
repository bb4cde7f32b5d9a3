"""A graph as MathML, arranged as a textbook would. Browsers draw it with no script and no network."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from html import escape

from .graph import ONE, ZERO, Real, constant, is_zero, product, split_scale, symbol, weighted_sum
from .node import walk

MOST_NODES = 160  # written out: a graph that shares its parts can be exponentially long
_LONGEST_SYMBOL = 16
_WORDS = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"  # noqa: E501
_GREEK = {
    spelt: unicodedata.lookup(f"greek {case} letter {word.replace('lambda', 'lamda')}")
    for word in _WORDS.split()
    for case, spelt in (("small", word), ("capital", word.title()))
}
_WITH_SUBSCRIPT = re.compile(r"([^\W\d_]+)_(\w+)|([^\W\d_]+)(\d+)|([qm])([ij])|([gEc])([xyz])")
_SHORT = {"cutoff": "r_c", "dielectric": "epsilon_r", "periodicity": "n", "phase": "phi_0"}
_SHORT |= {"rij": "r_ij", "rik": "r_ik", "cos_theta": "cosθ", "cos_theta0": "cosθ0"}
_SHORT |= {"solvent_dielectric": "epsilon_out", "solute_dielectric": "epsilon_in", "surface_tension": "gamma"}
_APPLIED = re.compile(r"(\w+)\((\w+)\)")  # a symbol that stands for a function, such as f_c(r)
_LONGEST_LABEL = 12
_SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_RELATIONS = {"less": ("&lt;", "&gt;"), "less_equal": ("≤", "≥"), "equal": ("=", "=")}
_MINUS, _THIN = "\u2212", '<mspace width="0.17em"></mspace>'

Factors = list[tuple[Real, int]]


def typeset(
    energy: Real,
    coordinates: Sequence[str],
    constants: Mapping[str, float] | None = None,
    positive: Iterable[str] = (),
    name: str = "U",
    summed_over: str = "",
) -> str:
    """The equation name(coordinates) = energy, as a `math` element; or name = its sum over an index.

    A number that is a simple multiple of one of `constants` is shown by that name. A case that only
    guards against one of the `positive` symbols being zero is left out.
    """
    writer = _Writer(energy, coordinates, {**(constants or {}), "pi": math.pi}, positive)
    arguments = _fenced(_mo(",").join(map(writer.symbol, coordinates)))
    body = writer.write(energy) if _length(energy) <= MOST_NODES else _words("(too long to show)")
    if summed_over:
        body = _fenced(body) if energy.op == "sum" and len(energy.args) + bool(energy.value) > 1 else body
        body = f"<munder><mo>∑</mo>{_token(summed_over)}</munder>{body}"
    left = writer.symbol(name) + arguments * bool(coordinates and not summed_over)
    return f'<math displaystyle="true">{left}<mo>=</mo>{body}</math>'


def plain_symbol(name: str, others: Iterable[str] = ()) -> str:
    """How a symbol reads in plain text, to match the formula that also holds `others`."""
    spelt = _spelling(name, others)
    stem, subscript = _split(spelt)
    if subscript.isdigit() or not subscript:
        return stem + subscript.translate(_SUBSCRIPT_DIGITS)
    return f"{stem} {subscript}" if spelt != name and len(name) > _LONGEST_LABEL else name


def _spelling(name: str, others: Iterable[str]) -> str:
    """The symbol's short form, such as r_c, unless one of the `others` would look the same."""
    short = _SHORT.get(name, name)
    return name if any(_split(other) == _split(short) for other in others if other != name) else short


def _split(name: str) -> tuple[str, str]:
    match = _WITH_SUBSCRIPT.fullmatch(name)
    stem, subscript = filter(None, match.groups()) if match else (name, "")
    return _GREEK.get(stem, stem), subscript


def _length(root: Real) -> int:
    lengths: dict[str, int] = {}
    for node in walk([root]):
        lengths[node.key] = 1 + sum(lengths[arg.key] for arg in node.args)
    return lengths[root.key]


def _row(*parts: str) -> str:
    return f"<mrow>{''.join(parts)}</mrow>"


def _mo(sign: str) -> str:
    return f"<mo>{sign}</mo>"


def _words(text: str) -> str:
    return f"<mtext>{text}</mtext>"


def _token(text: str) -> str:
    text = text if len(text) <= _LONGEST_SYMBOL else text[: _LONGEST_SYMBOL - 1] + "…"
    return f"<mn>{text}</mn>" if text.isdigit() else f"<mi>{escape(text)}</mi>"


def _is_tall(markup: str) -> bool:
    return "<mfrac" in markup or "<mtable" in markup


def _fenced(inner: str, pair: str = "") -> str:
    left, right = tuple(pair or ("[]" if ">(<" in inner else "()"))
    mo = "<mo>" if _is_tall(inner) else '<mo stretchy="false">'
    return _row(f"{mo}{left}</mo>", inner, f"{mo}{right}</mo>")


def _power(base: str, exponent: str) -> str:
    if base.startswith("<msub>") and base.count("<msub>") == 1 and base.endswith("</msub>"):
        return f"<msubsup>{base[len('<msub>') : -len('</msub>')]}{_row(exponent)}</msubsup>"
    return f"<msup>{_row(base)}{_row(exponent)}</msup>"


def _number(value: float) -> str:
    digits, _, exponent = f"{value:.6g}".replace("inf", "∞").partition("e")
    if not exponent:
        return f"<mn>{digits}</mn>"
    ten = _power("<mn>10</mn>", f"<mn>{str(int(exponent)).replace('-', _MINUS)}</mn>")
    return ten if digits == "1" else f"<mn>{digits}</mn><mo>\u00d7</mo>{ten}"


def _simple(value: float) -> Fraction | None:
    """The value as a fraction that is easier to read than its decimals."""
    if not 0 < value < 1e6:
        return None
    near = Fraction(value).limit_denominator(9)
    short = near.denominator == 1 or (near.numerator < 10 and near.denominator != 5)
    return near if short and math.isclose(near, value, rel_tol=1e-12) else None


def _factors(node: Real) -> Factors:
    if node.op == "product":
        return [(base, int(exponent)) for base, exponent in zip(node.args, node.weights, strict=True)]
    return [] if node.key == ONE.key else [(node, 1)]


def _without_common_number(node: Real) -> tuple[float, Real]:
    """A common factor and the rest, since the graph holds 4 (a - b) as 4 a - 4 b."""
    if node.op != "sum" or len(node.args) < 2 or len({abs(weight) for weight in node.weights}) > 1:
        return 1.0, node
    common = math.copysign(node.weights[0], max(node.weights))
    if node.value or not math.isfinite(common):
        return 1.0, node
    return common, weighted_sum(zip(node.args, (weight / common for weight in node.weights), strict=True))


class _Writer:
    """`flat` asks for slashes in place of built-up fractions, as in an exponent."""

    def __init__(
        self, root: Real, coordinates: Sequence[str], constants: Mapping[str, float], positive: Iterable[str]
    ) -> None:
        self.symbols, self.coordinates, self.constants = root.symbols, set(coordinates), constants
        self.true = {(symbol(name) > ZERO).key for name in positive}

    def symbol(self, name: str) -> str:
        if applied := _APPLIED.fullmatch(name):
            return _row(self.symbol(applied[1]), _fenced(self.symbol(applied[2])))
        stem, subscript = _split(_spelling(name, self.symbols))
        return f"<msub>{_token(stem)}{_token(subscript)}</msub>" if subscript else _token(stem)

    def write(self, node: Real, flat: bool = False) -> str:
        if node.op == "sum" and split_scale(node)[1] is node:
            common, rest = _without_common_number(node)
            if abs(common) == 1:
                return self.sum(node, flat)
            return self.signed([(rest, common)], flat)
        scale, rest = split_scale(node)
        return self.signed([(rest, scale)], flat)

    def sum(self, node: Real, flat: bool) -> str:
        terms = list(zip(node.args, node.weights, strict=True))
        shared = Real("sum", node.args, node.weights)
        if node.value and abs((found := _without_common_number(shared))[0]) != 1:
            terms = [(found[1], found[0])]
        elif all(weight < 0 for _, weight in terms) and node.value <= 0 and len(terms) > 2:
            return _row(_mo(_MINUS), _fenced(self.sum(-node, flat)))
        terms.sort(key=self.place_in_sum)
        if node.value:
            leads = node.value > 0 and (terms[0][1] < 0 or (node.value == 1 and terms[0][0].op == "cos"))
            terms.insert(0 if leads else len(terms), (ONE, node.value))
        return self.signed(terms, flat)

    def place_in_sum(self, term: tuple[Real, float]) -> tuple[object, ...]:
        node, weight = term
        moving = sorted(node.symbols & self.coordinates)
        steepness = sum(abs(exponent) for base, exponent in _factors(node) if base.symbols & self.coordinates)
        return weight < 0, not moving, moving, -steepness, sorted(node.symbols)

    def signed(self, terms: Sequence[tuple[Real, float]], flat: bool) -> str:
        parts = []
        for index, (node, weight) in enumerate(terms):
            sign = _mo(_MINUS) if weight < 0 else _mo("+") * (index > 0)
            parts.append(sign + self.product(abs(weight), _factors(node), flat))
        return _row(*parts)

    def coefficient(self, value: float) -> tuple[list[str], list[str]]:
        """What stands above and below the line."""
        for name, size in {"": 1.0, **self.constants}.items():
            if ratio := _simple(value / size):
                above = [_number(ratio.numerator)] * (ratio.numerator != 1)
                below = [_number(ratio.denominator)] * (ratio.denominator != 1)
                return above + ([self.symbol(name)] if name else []), below
        return [_number(value)], []

    def place_in_product(self, factor: tuple[Real, int]) -> tuple[object, ...]:
        base = factor[0]
        moves = bool(base.symbols & self.coordinates)
        kinds = base.op == "where", base.op == "sum", base.op != "symbol", base.name.startswith("q")
        applied = any(map(_APPLIED.fullmatch, base.symbols))
        return base.name.startswith("f_c("), moves or applied, applied and base.op == "symbol", *kinds

    def product(self, scale: float, factors: Factors, flat: bool) -> str:
        above, below = self.coefficient(scale)
        if not factors and float(f"{scale:.4g}") == scale:
            return _number(scale)
        under_line = [(base, -exponent) for base, exponent in factors if exponent < 0]
        alone = len(under_line) == 1 and not below and not flat
        below += [self.factor(*f, flat, alone) for f in sorted(under_line, key=self.place_in_product)]
        over_line = sorted((factor for factor in factors if factor[1] > 0), key=self.place_in_product)
        alone = len(over_line) == 1 and not above and bool(under_line) and not flat
        written = [self.factor(*factor, flat, alone) for factor in over_line]
        # Whatever is tall already follows the fraction, and so does everything after a plain half.
        first_after = next((i for i, text in enumerate(written) if _is_tall(text)), len(written))
        if alone:
            first_after = 1
        elif below and not under_line and not flat and (len(written) > 1 or not above):
            first_after = 0
        top, after = _THIN.join(above + written[:first_after]), written[first_after:]
        if below and flat:
            bottom = below[0] if len(below) == 1 else _fenced(_THIN.join(below))
            top = f'{top or _number(1)}<mo lspace="0" rspace="0">/</mo>{bottom}'
        elif below:
            top = f"<mfrac>{_row(top or _number(1))}{_row(_THIN.join(below))}</mfrac>"
        return _row(_THIN.join(filter(None, [top, *after])) or _number(1))

    def factor(self, base: Real, exponent: int, flat: bool, alone: bool = False) -> str:
        """`alone` on its side of a fraction's line, where it needs no brackets."""
        if base.op == "where" and base.args[0].key in self.true:
            return self.factor(base.args[1], exponent, flat, alone)
        if base.op == "exp":
            return self.exponential(base.args[0] * exponent, flat)
        if base.op in ("sum", "product", "constant"):
            text = self.write(base, flat)
            if alone and exponent == 1:
                return text
            text = _fenced(text)
        else:
            text = self.function(base, flat)
            if exponent != 1 and base.op not in ("symbol", "where"):
                text = _fenced(text)
        return text if exponent == 1 else _power(text, _number(exponent))

    def exponential(self, argument: Real, flat: bool) -> str:
        scale, rest = split_scale(argument)
        logarithms = [base for base, exponent in _factors(rest) if base.op == "log" and exponent == 1]
        if len(logarithms) == 1:
            return self.raised(logarithms[0].args[0], product([(scale, 1), (rest, 1), (logarithms[0], -1)]))
        if _length(argument) <= 12 and "e" not in self.symbols:
            return _power('<mi mathvariant="normal">e</mi>', self.write(argument, flat=True))
        return self.applied("exp", self.write(argument, flat))

    def raised(self, base: Real, exponent: Real) -> str:
        bare = base.op == "symbol" or (base.op == "constant" and base.value.is_integer() and base.value > 0)
        text = self.write(base)
        return _power(text if bare else _fenced(text), self.write(exponent, flat=True))

    def applied(self, name: str, *arguments: str) -> str:
        return _row(f"<mi>{name}</mi>", _fenced(_mo(",").join(arguments)))

    def function(self, node: Real, flat: bool) -> str:
        if node.op == "symbol":
            return self.symbol(node.name)
        if node.op == "sqrt":
            return f"<msqrt>{self.write(node.args[0], flat)}</msqrt>"
        if node.op == "pow":
            return self.raised(*node.args)
        if node.op == "where":
            return self.choice(node, flat)
        if node.op == "atan2" and node.args[1].key == ONE.key:
            return self.applied("arctan", self.write(node.args[0], flat))
        name = "ln" if node.op == "log" else node.op
        return self.applied(name, *(self.write(argument, flat) for argument in node.args))

    def choice(self, node: Real, flat: bool) -> str:
        test, one, other = node.args
        if test.op == "less":
            small, large = (side.key for side in test.args)
            if is_zero(test.args[1]) and (one.key, other.key) == ((-other).key, small):
                return _fenced(self.write(other, flat), "||")
            for name, keys in (("min", (small, large)), ("max", (large, small))):
                if (one.key, other.key) == keys:
                    return self.applied(name, self.write(one, flat), self.write(other, flat))
            if is_zero(other) and one.key == ((depth := test.args[1] - test.args[0]) ** 2).key:
                return _power(self.applied("max", self.write(constant(0)), self.write(depth)), _number(2))
        rows = []
        while node.op == "where":
            rows.append((node.args[1], _words("if&nbsp;") + self.condition(node.args[0])))
            node = node.args[2]
        cells = "".join(
            f"<mtr><mtd>{self.write(value, flat=True)}</mtd><mtd>{when}</mtd></mtr>"
            for value, when in [*rows, (node, _words("otherwise"))]
        )
        return _row(_mo("{"), f'<mtable columnalign="left">{cells}</mtable>')

    def condition(self, node: Real, nested: bool = False) -> str:
        if node.op == "not":
            return _row(_words("not&nbsp;"), _fenced(self.condition(node.args[0])))
        if node.op in ("and", "or"):
            sides = (self.condition(side, nested=side.op != node.op) for side in node.args)
            text = _words(f"&nbsp;{node.op}&nbsp;").join(sides)
            return _fenced(text) if nested else _row(text)
        first, second = (bool(side.symbols & self.coordinates) for side in node.args)
        swapped = second and not first  # the coordinate goes on the left
        left, right = (self.write(side, flat=True) for side in node.args[:: -1 if swapped else 1])
        return _row(left, _mo(_RELATIONS[node.op][swapped]), right)
