"""The sizes, arguments and schedule with which a loop nest is called."""

import math
import random
import re

from fuzzer.case import Array, Call, Case, parameters_of
from fuzzer.choices import indented
from fuzzer.nests import Nest
from fuzzer.oracle import MAX_ELEMENTS
from fuzzer.subscripts import INDICES, INPUTS, OUTPUTS, WHOLE

EXTENTS = [3, 4, 5, 7, 8, 9, 11, 12, 13, 16, 17, 20, 24, 33, 40, 65, 130]
LONG_EXTENTS = [3, 8, 17, 40, 64, 129, 200, 257, 600, 1025, 4099, 20000, 40001]
# In scalar statements, which take the oracle about 10 microseconds each.
COST, LONG_COST = 6000, 190_000

AXES = INPUTS | OUTPUTS | WHOLE | dict.fromkeys(INDICES, "n") | {"flat": "nm", "r": "n"}
# Arguments that overlap others. `pool` has room for two of any other array.
ALIASES = {
    "b": ["a", "a[::-1]", "a[:, ::-1]"],
    "c": ["a", "b", "b[::-1]"],
    "y": ["x", "x[::-1]", "a[:, 0]", "b[:, -1]"],
    "z": ["x", "y", "y[::-1]", "b[:, 0]"],
    "v": ["u", "a[0]", "b[-1]"],
}
POOLED = ["[:S]", "[1:][:S]", "[2:][:S]", "[S - 1:][:S]", "[S:][:S]", "[::2][:S]", "[1::2][:S]"]


class NestCase(Nest):
    def __init__(self, seed: int) -> None:
        super().__init__(random.Random(seed))
        self.is_long = self.chance(0.05)
        self.values = self.word("any any any any ties ties small edges")
        self.lines = self.body()
        self.used = set(re.findall(r"\w+", "\n".join(self.lines))) | {"a"}

    def sizes(self) -> dict[str, int]:
        """Long ones are the largest of several that the oracle has time for."""

        def cost(sizes: dict[str, int]) -> int:
            return sum(own * math.prod(sizes[n] for n in axes) for own, axes in self.costs)

        found = [{"n": 3, "m": 3, "s": 2}]
        for _ in range(40):
            n, m = (self.pick(LONG_EXTENTS if self.is_long else EXTENTS) for _ in range(2))
            if self.chance(0.03):
                n = self.pick([0, 1, 2])
            sizes = {"n": n, "m": n if self.square else m, "s": self.pick([0, 1, 2, 5, 6, 9, 19])}
            fits = sizes["n"] * sizes["m"] <= MAX_ELEMENTS
            if fits and cost(sizes) <= (LONG_COST if self.is_long else COST):
                if not self.is_long:
                    return sizes
                found.append(sizes)
        return max(found, key=lambda sizes: cost(sizes) + sizes["n"] * sizes["m"])

    def array(self, name: str, sizes: dict[str, int], is_plain: bool) -> Array:
        shape = tuple(sizes[axis] for axis in AXES[name])
        if name in INDICES:
            return Array(self.word("int64 int64 int32"), shape, INDICES[name])
        if name == "r":
            return Array(self.word("packed aligned"), shape)
        dtype = self.dtypes["b" if name == "flat" else name]
        values = "small" if name in WHOLE or "int" in dtype else self.values
        if is_plain or name == "flat" or self.chance(0.5):
            return Array(dtype, shape, values)
        return Array(
            dtype,
            shape,
            values,
            order=(1, 0) if len(shape) == 2 and self.chance(0.4) else (),
            steps=tuple(self.pick([1, 1, -1, 2, -3, int(name in OUTPUTS)]) for _ in shape),
            gap=self.pick([0, 0, 1]),
            shift=self.pick([0, 0, 0, 1]),
            swapped=self.chance(0.05),
        )

    def overlap(self, call: Call, sizes: dict[str, int]) -> Call:
        """Makes some arguments views of others, with the same types."""
        name = self.pick([x.name for x in self.stored if x.name in OUTPUTS] or ["b"])
        if name not in call or self.is_vouched:
            return call
        dtype, axes = self.dtypes[name], AXES[name]
        alike = [x for x in INPUTS | OUTPUTS if x in call and self.dtypes[x] == dtype]
        views = ALIASES[name] + ["a.T"] * (self.square and axes == "nm")
        writable = [x for x in alike if 0 not in getattr(call[x], "steps", ())]
        views = [view for view in views if view[0] in writable]
        if views and self.chance(0.4):
            return call | {name: self.pick(views)}
        size, shape = (
            ("a.size", "a.shape") if axes == "nm" else (f"a.shape[{'nm'.index(axes)}]",) * 2
        )
        pool = Array(dtype, (2 * math.prod(sizes[n] for n in axes) + 4,), self.values)
        shared: Call = {"a": call["a"], "pool": pool}
        # NumPy leaves open what an array statement stores into elements that overlap.
        if not self.stores_rows and self.chance(0.3):
            strides = self.pick(["0, S", "S, 0", "S, S", "2 * S, S"]) if axes == "nm" else "0,"
            strides = strides.replace("S", "pool.itemsize")
            shape = shape if axes == "nm" else f"({shape},)"
            return shared | call | {name: f"np.ndarray({shape}, pool.dtype, pool, 0, ({strides}))"}
        others = [x for x in alike if AXES[x] == axes and x not in (name, "a")]
        pooled = {
            x: f"pool{self.pick(POOLED).replace('S', size)}.reshape({shape})"
            for x in (name, *others)
        }
        return shared | call | pooled

    def call(self, sizes: dict[str, int], overlaps: bool) -> Call:
        is_plain = self.chance(0.65)
        call: Call = {x: self.array(x, sizes, is_plain) for x in AXES if x in self.used}
        scalars = {
            "n": "len(a)",
            "m": "a.shape[1]",
            "k": str(self.pick([-2, -1, 0, 0, 1, 1, 2, 3])),
            "step": self.word("1 2 3"),
            "steps": str(sizes["s"]),
            "scale": self.word("0.7 -1.3"),
        }
        call = self.overlap(call, sizes) if overlaps else call
        return call | {name: value for name, value in scalars.items() if name in self.used}

    def schedule(self) -> str:
        if self.is_long or self.chance(0.08):
            return ""
        words = [
            "parallel" * self.chance(0.9),
            self.word("lift nolift") * self.chance(0.6),
            "wavefront" * self.chance(0.7),
            self.word("resident resident noresident") * self.chance(0.4),
            self.word("host nohost nohost") * self.chance(0.4),
            f"tile={self.word('1 2 3 4 8')}" * self.chance(0.7),
            f"time_steps={self.word('2 3 4 8')}" * self.chance(0.8 * ("steps" in self.used)),
            "split" * self.chance(0.3),
            f"width={self.word('1 2 4')}" * self.chance(0.15),
        ]
        return ",".join([*filter(None, words), "optional"])

    def case(self) -> Case:
        head = []
        if self.chance(0.8):
            self.used -= {"n", "m"}
            head = ["n, m = a.shape"]
        # A later call may wrongly pass the guards of the first: only it may overlap, or shift.
        sizes = self.sizes()
        calls = [self.call(sizes, self.chance(0.15))]
        for _ in range(0 if self.is_long else self.pick([0, 1, 1, 2])):
            other = self.call(sizes, False)
            if self.chance(0.25):
                calls.append(self.call(self.sizes(), self.chance(0.15)))
            elif self.chance(0.5) and "pool" not in calls[0]:
                calls.append(self.overlap(calls[0], sizes))
            else:
                calls.append(calls[0] | {x: other[x] for x in ("k", "step") if x in other})
        calls = [call for k, call in enumerate(calls) if call not in calls[:k]]
        text = "\n".join(
            [f"def f({', '.join(parameters_of(calls[0]))}):", *indented(head + self.lines)]
        )
        return Case(text, tuple(calls), self.schedule(), self.chance(0.8), self.chance(0.7), True)
