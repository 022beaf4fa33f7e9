"""Reads program text, which may be nested far more deeply than Python's parser allows for.

That parser recurses on the caller's stack, and Python 3.12 crashes when a small one runs out.
"""

import ast
import keyword
import re
import textwrap

from arrjit import _errors

# Levels of operators. Python's parser takes about ten times as much stack for a bracket.
_MOST_DEPTH = 500
_BRACKET_DEPTH = 10

_NOT_CODE = re.compile(
    r"""(?P<prefix>\b[bBfFrRuU]{1,2})?(?P<quote>'''|\"\"\"|'|")(?:\\.|[^\\])*?(?P=quote)"""
    r"|#[^\n]*|\\\r?\n|(?<![\w.])(?:\d+\.?|\.\d)\d*(?:[eE][-+]\d)?\w*",
    re.DOTALL,
)


def _blank(found: re.Match[str]) -> str:
    # Python parses what is inside an f-string, so each mark there may be half of a bracket.
    marks = re.findall(r"[^\w\s]", found[0]) if "f" in (found["prefix"] or "").lower() else ()
    return "+" * (len(marks) * _BRACKET_DEPTH // 2) or " "


def _code(text: str) -> str:
    """Without its strings, numbers, comments and line continuations."""
    return _NOT_CODE.sub(_blank, text)


def called_names(text: str) -> dict[str, bool]:
    """Those that a script may take from outside to call, and whether it plainly only calls each."""
    code = _code(textwrap.dedent(text))
    called, defined, others = [], set(), set()
    for found in re.finditer(r"(\bdef\s+)?(?<![\w.])(\w+)(?=([\s)]*\()?)", code):
        definition, name, bracket = found.groups()
        if definition and code[found.start() - 1 : found.start()] in ("", "\n"):
            defined.add(name)
        if bracket and not (definition or name in defined or keyword.iskeyword(name)):
            called.append(name)
        if definition or (bracket or "").lstrip(" ") != "(":
            others.add(name)
    return {name: name not in others for name in called}


def attribute_chains(text: str) -> set[str]:
    """Such as "np.linalg.norm". One starts with a dot if it follows anything but a name."""
    chains = re.findall(r"\w+(?:\s*\.\s*\w+)*|(?:\.\s*\w+)+", _code(text))
    return {"".join(chain.split()) for chain in chains if "." in chain}


def _depth(text: str) -> int:
    """A bound on the depth of the syntax tree, but for blocks, which Python itself limits."""
    # For each open bracket: the operators of its current item, the deepest bracket within that
    # item, and the deepest of its earlier items.
    outer: list[tuple[int, int, int]] = []
    operators = inner = earlier = 0
    code = _code(text)
    for token in re.findall(r"[^\w \t\r]|\b(?:if|not|lambda)\b", code):
        if token in "([{":
            outer.append((operators + 1, inner, earlier))
            operators = inner = earlier = 0
        elif token in ")]}" and outer:
            closed = max(earlier, operators + inner) + _BRACKET_DEPTH
            operators, inner, earlier = outer.pop()
            inner = max(inner, closed)
        elif token in ",;" or (token == "\n" and not outer):
            operators, inner, earlier = 0, 0, max(earlier, operators + inner)
        elif token != "\n":
            operators += 1
    return max(earlier, operators + inner) + len(re.findall(r"\belif\b", code))


def parse(text: str) -> ast.Module:
    """Python's tree of a text that the library has accepted."""
    if _depth(text) > _MOST_DEPTH:
        raise _errors.LimitError(
            f"a program that takes another library's arrays may nest {_MOST_DEPTH} operators or "
            f"{_MOST_DEPTH // _BRACKET_DEPTH} brackets: split it into statements, "
            "or pass arrjit.asarray(x)"
        )
    return ast.parse(text)
