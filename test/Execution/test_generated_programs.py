"""Random whole-array programs on integers, whose results are exact under any schedule.

ARRJIT_GENERATED_SEEDS=START:STOP runs other seeds than the few that are run by default.
"""

import os
import random

import numpy as np
import pytest

from harness import LAYOUTS, check, random_array, reference

START, STOP = map(int, os.environ.get("ARRJIT_GENERATED_SEEDS", "0:40").split(":"))
EXTENTS = [1, 2, 3, 4, 5, 8, 17, 33, 70, 150]
DTYPES = [np.uint8, np.int16, np.int32, np.int64]
SCHEDULES = [
    "",
    "",
    "",
    "map",
    "row",
    "column",
    "tiled",
    "spread",
    "split",
    "row,split",
    "streaming",
]
MAX_ELEMENTS = 100_000


class Generator:
    """Grows a function one statement at a time, keeping those that NumPy accepts."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        shape = [self.pick(EXTENTS) for _ in range(self.pick([1, 2, 2, 2, 3]))]
        while np.prod(shape) > MAX_ELEMENTS:
            shape.pop()
        self.arguments = [self.argument(shape, seed + k) for k in range(2)]
        if self.random.random() < 0.15:
            self.arguments[1] = self.pick([self.arguments[0], self.arguments[0][::-1]])
        self.ranks = {"a": len(shape), "b": len(shape)}
        self.lines = []

    def pick(self, choices):
        return self.random.choice(list(choices))

    def argument(self, shape, seed):
        layout = self.pick(["contiguous"] * 4 + ["transposed", "reversed", "strided", "unaligned"])
        return LAYOUTS[layout](random_array(shape, self.pick(DTYPES), seed))

    def name(self):
        names = list(self.ranks)
        return self.pick(names + names[-2:] * 2)

    def subscript(self, name):
        parts = [":", ":", ":", "1:", ":-1", "::-1", "::2", "1::2", "0", "-1", ":1"]
        return ", ".join(self.pick(parts) for _ in range(self.ranks[name])) or "..."

    def expression(self):
        x, y = self.name(), self.name()
        axis = self.random.randrange(max(self.ranks[x], 1))
        fold = self.pick(["sum", "max", "min", "argmax"])
        mode = self.pick(["constant", "edge", "reflect", "wrap"])
        return self.pick(
            [
                f"{x} + {y}",
                f"{x} * 3 - {y}",
                f"where({x} > {y}, {x}, 1)",
                f"{x} ^ {x}.{fold}({axis}, keepdims=True)",
                f"{x}[{self.subscript(x)}]",
                f"{x}[{self.subscript(x)}] + {y}[{self.subscript(y)}]",
                f"{x}.T",
                f"{x}.{fold}({axis})",
                f"{x}.{fold}()",
                f"cumsum({x}, {axis})",
                f"maximum.accumulate({x}, {axis})",
                f"concatenate([{x}, {y}], {axis})",
                f"stack([{x}, {y} + 1, {x}], -1)",
                f"pad({x}, {self.pick([1, 2])}, mode='{mode}')",
                f"roll({x}, {self.pick([1, -3])}, {axis})",
                f"{x}.flatten()",
                f"{x}[..., None] * {y}.flatten()[:{self.pick([2, 20])}]",
                f"take({x}, {y}.flatten()[:9] % {x}.shape[{axis}], {axis})",
                f"{x}[{x} > 5].sum()",
            ]
        )

    def statement(self):
        x, y = self.name(), self.name()
        if self.random.random() < 0.75 or not self.ranks[x]:
            return f"v{len(self.lines)} = {self.expression()}"
        value = self.pick([f"{y}[{self.subscript(y)}]", y, f"({self.expression()})"])
        return f"{x}[{self.subscript(x)}] {self.pick(['=', '+='])} {value}.astype({x}.dtype) + 1"

    def text(self, lines, results):
        return "\n    ".join(["def f(a, b):", *lines, f"return {results}"])

    def program(self):
        wanted = self.random.randint(2, 7)
        while len(self.lines) < wanted:
            line = self.statement()
            name = line.split(" ")[0].split("[")[0]
            function = reference(self.text([*self.lines, line], name))
            try:
                value = function(*(argument.copy() for argument in self.arguments))
            except (ValueError, TypeError, IndexError, OverflowError, MemoryError):
                continue
            if value.size <= MAX_ELEMENTS:
                self.lines.append(line)
                self.ranks[name] = value.ndim
        return self.text(self.lines, f"{list(self.ranks)[-1]}, {self.name()} + 0")


@pytest.mark.parametrize("seed", range(START, STOP))
def test_generated_program(target, seed):
    generator = Generator(seed)
    text, schedule = generator.program(), generator.pick(SCHEDULES)
    print(text, repr(schedule), [(a.dtype, a.shape, a.strides) for a in generator.arguments])
    check(target, text, *generator.arguments, options={"schedule": schedule})
