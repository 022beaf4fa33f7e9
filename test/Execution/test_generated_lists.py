"""Random programs that change lists and optionals under loops and branches, against Python."""

import random

import numpy as np
import pytest

from harness import assert_same, compiled, reference

NAMES = {"sum": sum, "max": max, "min": min}
# `p` and `q` are lists of numbers, `r` one of arrays, and `o` a number or None.
START = """def f(k):
    p, q, r, o, u, t = [], [1], [], None, k[:2] + 0, 0
"""
END = "    return array(p, float), array(q, float), concatenate([u] + r), t, -7 if o is None else o"
TESTS = ["{v} > 0", "{v} % 3 == 0", "len({l}) % 2", "{l}", "len({l}) < 9", "o is None", "o == {v}"]
NUMBERS = ["{v}", "{v} + 1", "len({l})", "t % 5", "{v} * 0.5", "({l}[-1] if {l} else 3)"]
SIMPLE = [
    *["{l}.append({n})"] * 5,
    "{l} += [{n}, {n}]",
    "{l}.extend(w for w in k[:3] if w > {v})",
    "t += int({l}.pop()) if {l} else 1",
    "if {l}: {l}[{v} % len({l})] = {n}",
    "{l} = []",
    "{l} = {m}[-3:]",
    "{l} = {m}",
    "p, q = q, p",
    "{l} = [w + 1 for w in {m} if w > 0]",
    "t += int(sum({l}[:4]))",
    "t += int({n})",
    "o = int({v})",
    "o = None",
    "t += o or 0",
    "r.append(u)",
    "r.append(u.copy())",
    "r.append(k[: {v} % 3] + 0)",
    "u = u + {v}",
    "u[0] = {v}",
    "if r: t += int(r[-1].sum())",
]


def block(rng, depth, counters):
    def fill(text):
        while "{n}" in text:
            text = text.replace("{n}", rng.choice(NUMBERS), 1)
        names = rng.choice([*counters, "k[1]"]), rng.choice("pq"), rng.choice("pq")
        return text.format(**dict(zip("vlm", names, strict=True)))

    lines, own = [], f"v{depth}"
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(["simple", "if", "for", "while", "exit"] if depth < 3 else ["simple"])
        if kind == "simple" or (kind == "exit" and not counters):
            lines.append(fill(rng.choice(SIMPLE)))
        elif kind == "exit":
            lines.append(fill(f"if {rng.choice(TESTS)}: {rng.choice(['break', 'continue'])}"))
        elif kind == "if":
            for head in [fill(f"if {rng.choice(TESTS)}:"), "else:"][: rng.randint(1, 2)]:
                lines += [head, *(f"    {line}" for line in block(rng, depth + 1, counters))]
        else:
            items = rng.choice(["k[:5]", "range({v})"] if counters else ["k", "range(len(k))"])
            head = [f"for {own} in {items}:"]
            if kind == "while":
                head = [f"{own} = {{v}} % 7", f"while {own} > 0:", f"    {own} -= 1"]
            lines += map(fill, head)
            lines += [f"    {line}" for line in block(rng, depth + 1, [*counters, own])]
    return lines


def agrees(target, seed):
    """False if it is refused."""
    rng = random.Random(seed)
    text = START + "".join(f"    {line}\n" for line in block(rng, 0, []) + block(rng, 0, [])) + END
    function = compiled(target, text)
    for count in (70, 81):
        k = np.random.default_rng(seed + count).integers(-6, 7, count)
        try:
            ours = function(k.copy())
        except TypeError as error:
            assert "list" in str(error), text
            return False
        assert_same(ours, reference(text, names=NAMES)(k), what=text)
    return True


@pytest.mark.parametrize("first", range(0, 60, 20))
def test_generated_lists(first):
    assert sum(agrees("cpu", seed) for seed in range(first, first + 20)) >= 12
