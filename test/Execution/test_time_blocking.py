"""Time loops that are blocked in time keep every bit, in every array."""

import random

import numpy as np
import pytest

import arrjit
from harness import LAYOUTS, assert_same, check, compiled, random_array, reference

BLOCKED = "blocked in time"


def average(u):
    inner = f"{u}[1:-1, 1:-1] + {u}[:-2, 1:-1] + {u}[2:, 1:-1]"
    return f"0.2 * ({inner} + {u}[1:-1, :-2] + {u}[1:-1, 2:])"


def program(body, before="pass", after="pass"):
    lines = "\n".join(f"        {line}" for line in body)
    return f"def f(u, v, w, n):\n    {before}\n    for t in range(n):\n{lines}\n    {after}"


SWAP = [f"v[1:-1, 1:-1] = {average('u')}", "u, v = v, u"]
STYLES = {
    "swapped copies": program(SWAP, "u, v = u.copy(), v.copy()", "return u, v"),
    "swapped arguments": program(SWAP, after="u[0] = 7"),
    "in place": program([f"u[1:-1, 1:-1] = {average('u')}"]),
    "there and back": program(
        [f"v[1:-1, 1:-1] = {average('u')}", f"u[1:-1, 1:-1] = {average('v')}"]
    ),
    "three levels": program(
        [f"w[1:-1, 1:-1] = {average('v')} - u[1:-1, 1:-1]", "u, v, w = v, w, u"]
    ),
    "new arrays": program(
        ["new = u.copy()", f"new[1:-1, 1:-1] = {average('u')} - v[1:-1, 1:-1]", "u, v = new, u"],
        after="v[0] = 7; return u, v",
    ),
    "a name that is used afterwards": program(
        ["new = u.copy()", f"new[1:-1, 1:-1] = {average('u')}", "u = new"], after="return new"
    ),
    "scalar loops": program(
        [
            "for i in range(1, len(u) - 1):",
            "    for j in range(1, u.shape[1] - 1):",
            "        v[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])",
            "        w[i, j] += v[i, j] * u[i, j]",
            "for j in range(u.shape[1]):",
            "    v[0, j] = v[1, j]",
            "    v[-1, j] = v[-2, j]",
            "u, v = v, u",
        ]
    ),
    "zeros": program(
        ["change = zeros_like(u)", f"change[1:-1, 1:-1] = {average('u')}", "u -= change"]
    ),
    "old values": program(
        [
            "old = u.copy()",
            f"u[1:-1, 1:-1] = {average('v')}",
            f"v[1:-1, 1:-1] = {average('old')} - u[2:, 1:-1]",
        ]
    ),
    "staggered fields": program(
        [
            "v[0, :] = source[t]",
            "v[1:, :] -= 0.5 * (h[1:, :-1] - h[:-1, :-1])",
            "w[:, 1:] -= 0.5 * (h[:, 1:] - h[:, :-1])",
            "h[:-1, :-1] -= 0.25 * (w[:-1, 1:] - w[:-1, :-1] + v[1:, :] - v[:-1, :])",
        ],
        "source, h, v = u[0], u.copy(), v[:, 1:].copy()",
        "return h, v",
    ),
    "coefficients": program([f"u[1:-1, 1:-1] += w[1:-1, 1:-1] * v[0, 2:] * {average('u')}"]),
    "borders": program(
        [SWAP[0], "v[0] = t", "v[-1] = v[-2]", "v[:, 0] = v[:, -2]", "v[:, -1] = v[:, 1]", SWAP[1]]
    ),
    "a source and a clock": program(
        [SWAP[0], "v[20, 17] += time", "time += 0.1", SWAP[1]], "time = 0.5", "return time"
    ),
}


def grids(shape=(45, 52), dtype=np.float32):
    return [random_array(shape, dtype, seed) for seed in range(3)]


def forced():
    return {"schedule": "time_steps=2,tile=7"}


def is_blocked(target, text, *args, **options):
    return BLOCKED in str(compiled(target, text, **options).explain(*args))


@pytest.mark.parametrize("style", STYLES)
def test_each_style_is_blocked(target, style):
    # The loop along a border is lifted only if it is long.
    shape = (12, 2100) if style == "scalar loops" else (45, 52)
    check(target, STYLES[style], *grids(shape), 9, options=forced())


@pytest.mark.parametrize("style", ["swapped arguments", "new arrays"])
def test_any_count_of_steps(target, style):
    for steps in [0, 1, 2, 6, 7, 8, 13]:
        check(target, STYLES[style], *grids(), steps, options={"schedule": "time_steps=3,optional"})


@pytest.mark.parametrize("layout", ["transposed", "strided"])
def test_layouts(target, layout):
    check(target, STYLES["in place"], *map(LAYOUTS[layout], grids()), 9, options=forced())


def test_a_time_loop_inside_another(target):
    text = f"""
        def f(u, v, frames):
            for k in range(len(frames)):
                for t in range(3 * k):
                    v[1:-1, 1:-1] = {average("u")}
                    u, v = v, u
                frames[k] = u
    """
    check(target, text, *grids()[:2], np.zeros((6, 45, 52), np.float32), options=forced())


@pytest.mark.parametrize(
    "body",
    [
        [*SWAP, "if u[3, 3] > 100: break"],
        [*SWAP, "assert t < 100 * w[0, 0] ** 2 + 50"],
        ["u[t + 1] = u[t] + 1"],
        ["u[:] = u[::-1, ::-1] + 1"],
        ["u -= u.max()"],
    ],
    ids=["break", "assert", "moving", "reversed", "reduction"],
)
def test_other_loops_stay(target, body):
    with pytest.raises(arrjit.Error, match="no loop of this program can take"):
        compiled(target, program(body), **forced())(*grids(), 9)


def test_arguments_that_overlap_are_not_blocked(target):
    u = random_array((46, 52))
    text, options = STYLES["there and back"], {"schedule": "time_steps=2,optional"}
    assert not is_blocked(target, text, u[1:], u[:-1], u, 9, **options)
    check(target, text, u[1:], u[:-1], u, 9, options=options)


def test_a_large_grid_is_blocked_unasked(target):
    text = STYLES["swapped copies"]
    u, v = np.random.default_rng(0).random((2, 2200, 4000), np.float32)
    assert is_blocked(target, text, u, v, 0, 11)
    assert not is_blocked(target, text, u, v, 0, 11, schedule="time_steps=1")
    assert not is_blocked(target, text, u, v, 0, 3)
    assert not is_blocked(target, text, u[:99], v[:99], 0, 11)
    assert_same(compiled(target, text)(u, v, 0, 11), reference(text)(u, v, 0, 11))


class Generator:
    """Writes a time loop over the fields u, v and w, which reads the coefficients c."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        self.rank = rng.choice([1, 2, 2, 2, 3])
        self.shape = [rng.randint(*[(40, 300), (20, 60), (12, 26)][self.rank - 1]) for _ in "xyz"]
        self.shape = self.shape[: self.rank]
        self.fields = ["u", "v", "w"][: rng.randint(1, 3)]
        self.readable = list(self.fields)

    def subscript(self, box, shifts):
        """A box has, for each axis, a position or the margins at both ends."""
        parts = [
            f"{side + shift}"
            if isinstance(side, int)
            else f"{side[0] + shift}:{shift - side[1] or ''}"
            for side, shift in zip(box, shifts, strict=True)
        ]
        return f"[{', '.join(parts)}]"

    def read(self, name, box):
        def shift(side):
            if isinstance(side, int):
                return self.rng.randint(0, 2) * (1 if side >= 0 else -1)
            return self.rng.randint(-side[0], side[1])

        return name + self.subscript(box, map(shift, box))

    def store(self, field, is_border):
        rng = self.rng
        box = [(rng.randint(0, 2), rng.randint(0, 2)) for _ in self.shape]
        for axis in rng.sample(range(self.rank), rng.randint(1, self.rank) if is_border else 0):
            box[axis] = rng.choice([0, 0, -1, -1, 1, 9])
        terms = [self.read(rng.choice(self.readable), box) for _ in range(rng.randint(1, 3))]
        terms += rng.sample([self.read("c", box), "t", "time"], rng.randint(0, 1))
        place = field + self.subscript(box, [0] * self.rank)
        return f"{place} {rng.choice(['=', '=', '-='])} 0.375 * ({' + '.join(terms)})"

    def text(self):
        rng, fields, body = self.rng, self.fields, []
        if rng.random() < 0.25:
            body.append(f"old = {rng.choice(fields)}.copy()")
            self.readable.append("old")
        if rng.random() < 0.25:
            body += ["new = u.copy()", self.store("new", False), self.store("new", True)]
            if len(fields) == 3:
                body.append(self.store("w", False))
            body.append("u = new" if len(fields) == 1 else "u, v = new, u")
        else:
            stores = [(rng.choice(fields), False) for _ in range(rng.randint(0, 1))]
            stores += [(rng.choice(fields), True) for _ in range(rng.randint(0, 2))]
            stores.insert(rng.randint(0, len(stores)), ("u", False))
            body += [self.store(*store) for store in stores]
            turning = fields[: rng.randint(1, len(fields))]
            body.append(f"{', '.join(turning)} = {', '.join(turning[1:] + turning[:1])}")
        lines = ["def f(u, v, w, c, n):", "    time = 0.25"]
        lines += [f"    {name} = {name}.copy()" for name in fields if rng.random() < 0.4]
        lines += [f"    for t in range({rng.choice(['n', '2, n', 'n, 0, -1'])}):"]
        lines += [f"        {line}" for line in [*body, "time *= -1.0625"]]
        return "\n".join([*lines, f"    return {', '.join(fields)}, time"])


def check_generated(target, seed):
    generator = Generator(seed)
    rng, text = generator.rng, generator.text()
    dtype = rng.choice([np.float32, np.float64])
    arrays = [random_array(generator.shape, dtype, k) for k in range(4)]
    steps = rng.choice([2, 2, 3, 5] if target == "cpu" else [2, 2, 3][: 4 - generator.rank + 1])
    options = {"schedule": f"time_steps={steps},tile={rng.choice([1, 3, 8, 20])}"}
    check(target, text, *arrays, rng.randint(3, 24), options=options)


@pytest.mark.parametrize("seed", range(16))
def test_generated_stencils(target, seed):
    check_generated(target, seed)
