"""A graph as one line of text, for people to read."""

from .graph import Real, split_scale, walk

_INFIX = {"less": "<", "less_equal": "<=", "equal": "==", "and": "&", "or": "|", "pow": "**"}
_LONGEST = 2000  # a graph that shares its parts can be exponentially long when written out


def as_text(root: Real) -> str:
    texts: dict[str, str] = {}

    def tight(node: Real) -> str:
        loose = node.op in ("sum", "product", "not", *_INFIX) or node.value < 0
        return f"({texts[node.key]})" if loose else texts[node.key]

    def scaled(node: Real, scale: float) -> str:
        factors = zip(node.args, node.weights, strict=True) if node.op == "product" else [(node, 1.0)]
        above = [f"{scale:.10g}"] if scale != 1 else []
        below: list[str] = []
        for base, exponent in factors:
            text = tight(base) + (f"**{abs(exponent)}" if abs(exponent) != 1 else "")
            (above if exponent > 0 else below).append(text)
        return " / ".join([" * ".join(above) or "1", *below])

    for node in walk([root]):
        if node.op == "symbol":
            text = node.name
        elif node.op == "constant":
            text = f"{node.value:.10g}"
        elif node.op == "product":
            text = scaled(split_scale(node)[1], 1)
        elif node.op == "sum":
            terms = [(w < 0, scaled(arg, abs(w))) for arg, w in zip(node.args, node.weights, strict=True)]
            terms += [(node.value < 0, f"{abs(node.value):.10g}")] if node.value else []
            terms.sort(key=lambda term: term[0])
            text = "-" * terms[0][0] + terms[0][1]
            text += "".join((" - " if negative else " + ") + term for negative, term in terms[1:])
        elif node.op in _INFIX:
            text = f" {_INFIX[node.op]} ".join(map(tight, node.args))
        elif node.op == "not":
            text = "~" + tight(node.args[0])
        else:
            text = f"{node.op}({', '.join(texts[arg.key] for arg in node.args)})"
        texts[node.key] = text if len(text) <= _LONGEST else text[:_LONGEST] + "..."
    return texts[root.key]
