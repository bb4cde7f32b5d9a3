"""A graph as text: one line for people to read, or Python that traces to the same function."""

from collections import Counter
from collections.abc import Callable

from .node import Node, walk

_INFIX = {"less": "<", "less_equal": "<=", "equal": "==", "and": "&", "or": "|", "pow": "**"}
_LONGEST = 2000  # a graph that shares its parts can be exponentially long when written out
_LONGEST_STATEMENT = 60


def as_text(root: Node) -> str:
    def shorten(_: Node, text: str) -> str:
        return text if len(text) <= _LONGEST else text[:_LONGEST] + "..."

    return _write(root, "{:.10g}".format, "", shorten)


def as_python(root: Node, module: str) -> list[str]:
    """The body of a function of the symbols, exact in every digit. `module` is where the functions are."""
    uses = Counter(arg.key for node in walk([root]) for arg in node.args)
    stem = "part"
    lines: list[str] = []
    while any(name.startswith(stem) for name in root.symbols):
        stem += "_"

    def name_if_needed(node: Node, text: str) -> str:
        if node is root or not node.args or (uses[node.key] == 1 and len(text) <= _LONGEST_STATEMENT):
            return text
        lines.append(f"{stem}{len(lines) + 1} = {text}")
        return f"{stem}{len(lines)}"

    result = _write(root, _exactly, f"{module}.", name_if_needed)
    return [*lines, f"return {result}"]


def _exactly(value: float) -> str:
    return repr(value).removesuffix(".0").replace("inf", "1e999")


def _write(root: Node, number: Callable[[float], str], prefix: str, keep: Callable[[Node, str], str]) -> str:
    texts: dict[str, str] = {}

    def tight(node: Node) -> str:
        loose = node.op in ("sum", "product", "not", *_INFIX) or node.value < 0
        return f"({texts[node.key]})" if loose and not texts[node.key].isidentifier() else texts[node.key]

    def scaled(node: Node, scale: float) -> str:
        factors = zip(node.args, node.weights, strict=True) if node.op == "product" else [(node, 1.0)]
        above = [number(scale)] if scale != 1 else []
        below: list[str] = []
        for base, exponent in factors:
            text = tight(base) + (f"**{abs(exponent)}" if abs(exponent) != 1 else "")
            (above if exponent > 0 else below).append(text)
        return " / ".join([" * ".join(above) or "1", *below])

    for node in walk([root]):
        if node.op == "symbol":
            text = node.name
        elif node.op == "constant":
            text = number(node.value)
        elif node.op == "product":
            text = scaled(node, 1)
        elif node.op == "sum":
            terms = [(w < 0, scaled(arg, abs(w))) for arg, w in zip(node.args, node.weights, strict=True)]
            terms += [(node.value < 0, number(abs(node.value)))] if node.value else []
            terms.sort(key=lambda term: term[0])
            text = "-" * terms[0][0] + terms[0][1]
            text += "".join((" - " if negative else " + ") + term for negative, term in terms[1:])
        elif node.op in _INFIX:
            text = f" {_INFIX[node.op]} ".join(map(tight, node.args))
        elif node.op == "not":
            text = "~" + tight(node.args[0])
        else:
            text = f"{prefix}{node.op}({', '.join(texts[arg.key] for arg in node.args)})"
        texts[node.key] = keep(node, text)
    return texts[root.key]
