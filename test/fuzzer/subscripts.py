"""The expressions of a loop nest: counters' ranges, subscripts, and the values that they load.

Every axis has `n` or `m` elements, so that a subscript is in range by construction.
"""

import dataclasses
import random

from fuzzer.choices import Choices

# The arrays that a nest may name, by their axes.
INPUTS = {"a": "nm", "x": "n", "u": "m"}
OUTPUTS = {"b": "nm", "c": "nm", "y": "n", "z": "n", "v": "m"}
# Small whole numbers, which nothing stores into, so that their sums are exact in any order.
WHOLE = {"e": "nm", "h": "n", "g": "m"}
# Integers below n, and how they are drawn.
INDICES = {"p": "indices", "order": "permutation", "starts": "rising", "stray": "strays"}

# The bounds of a range over an axis of N, and the other subscripts that they keep within it.
RANGES = {
    "N": "I - 1",  # It wraps around in the first iteration.
    "1, N": "I - 1",
    "N - 1": "I + 1",
    "1, N - 1": "I - 1, I + 1",
    "3, N - 3": "I - 1, I + 1, I - 2, I + 2, I - 3, I + k, I - k, I + k",
    "N // 2": "2 * I, 2 * I + 1, I + N // 2, I + N // 2 - 1, I + (N + 1) // 2",
    "N // 3": "3 * I, 3 * I + 2, 2 * I + 1, I * k, I + N // 3, step * I",
    "N - 1, -1, -1": "I - 1",
    "N - 2, -1, -1": "I + 1",
    "N - 2, 0, -1": "I - 1, I + 1",
    "0, N - 1, 2": "I + 1, I - 1",
    "2, N - 2, 2": "I + 1, I - 1, I - 2, I + 2",
    "3, N - 3, step": "I - 1, I + 1, I - step, I + k",
}
# The same, inside a loop whose counter J runs along such an axis.
TRIANGLES = {
    "J": "I + 1, J - I, J - 1 - I",
    "J + 1": "J - I",
    "J + 1, N": "I - 1, I - J",
    "J, N": "I - J",
    "J - 1, -1, -1": "I + 1",
    "max(J - 2, 0), min(J + 3, N)": "I - 1",
    "J % 2, N - 1, 2": "I + 1, I - 1",
}
ANYWHERE = "N - 1 - I, -1 - I, I // 2, (I + 1) % N, (I + k) % N, 2 * I % N, I % 2, I - I % 2"
# Slices of one length. Those of the first group are never empty, unless the axis is tiny.
WINDOWS = [": | : | ::-1", "1: | :-1", "::2", "1:-1 | 2: | :-2"]
COUNTED_WINDOWS = [":I + 1", "I:", "I:I + 2", "max(I - 2, 0):I + 1"]
MAYBE_EMPTY_WINDOWS = [":I | N - I:", "I + 1: | :N - 1 - I", "I:I + k"]


@dataclasses.dataclass(frozen=True)
class Counter:
    name: str
    axis: str
    shifted: tuple[str, ...] = ()
    """Subscripts near it that are in range too."""


@dataclasses.dataclass(frozen=True)
class Operand:
    name: str
    axes: str
    is_float: bool


def spelled(form: str, axis: str, counter: str = "", outer: str = "") -> str:
    return form.replace("N", axis).replace("I", counter).replace("J", outer)


class Subscripts(Choices):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.square = self.chance(0.45)
        # With neither, a nest is independent. A little of each gives the near misses.
        self.irregularity = self.pick([0, 0.1, 0.1, 0.25, 0.5])
        self.feedback = self.pick([0, 0, 0.15, 0.3, 0.5])
        self.array_rate = self.pick([0, 0, 0.25, 0.6])
        self.fault_rate = self.pick([0] * 7 + [0.15])

        usual = self.word("float64 float64 float64 float32 float32 int64 int32")
        self.dtypes = {
            name: self.word("float64 float32 int64 int32") if self.chance(0.08) else usual
            for name in INPUTS | OUTPUTS | WHOLE
        }
        self.inputs, self.outputs, self.whole = map(self.operands, (INPUTS, OUTPUTS, WHOLE))
        self.has_floats = "float" in usual
        self.stored: list[Operand] = []
        self.counters: list[Counter] = []
        self.scalars: list[Operand] = []

    def operands(self, table: dict[str, str]) -> list[Operand]:
        return [Operand(name, axes, "float" in self.dtypes[name]) for name, axes in table.items()]

    def fits(self, axis: str, other: str) -> bool:
        return self.square or axis == other

    def along(self, axis: str) -> list[Counter]:
        return [counter for counter in self.counters if self.fits(counter.axis, axis)]

    # ---- Ranges and subscripts

    def bounds(self, name: str, axis: str) -> tuple[str, Counter]:
        outer, form, near = "", "N", RANGES["N"]
        if self.along(axis) and self.chance(0.4):
            outer = self.pick(self.along(axis)).name
            form, near = self.pick(list(TRIANGLES.items()))
        elif self.counters and self.chance(0.2):
            outer, near = self.plain("n"), "I - 1"
            ragged = ["starts[J - 1], starts[J]"] * 3 * self.fits(axis, "n")
            form = self.pick(["p[J] % N", "p[J] % N, N", "min(N, 3)", *ragged])
        elif self.chance(0.3 + self.irregularity):
            form, near = self.pick(list(RANGES.items()))
        shifted = spelled(near, axis, name, outer).split(", ")
        return spelled(form, axis, name, outer), Counter(name, axis, tuple(shifted))

    def plain(self, axis: str) -> str:
        return self.pick(counters).name if (counters := self.along(axis)) else self.word("0 -1")

    def indirect(self, axis: str) -> str:
        table = "stray" if self.chance(3 * self.fault_rate) else self.word("p p order starts")
        return f"{table}[{self.plain('n')}]" + ("" if self.fits(axis, "n") else f" % {axis}")

    def subscript(self, axis: str, counter: Counter | None = None) -> str:
        if self.chance(self.fault_rate) and self.counters:
            i = self.counters[-1].name
            return self.pick([self.indirect(axis), self.indirect(axis), f"{i} + 2", f"3 * {i}"])
        if not (counters := self.along(axis)):
            wrapped = [f"{other.name} % {axis}" for other in self.counters]
            return self.pick(["0", "-1", f"k % {axis}", self.indirect(axis), *wrapped])
        counter = counter or self.pick(counters)
        if not self.chance(self.irregularity):
            return counter.name
        if counter.shifted and self.chance(0.6):
            return self.pick(counter.shifted)
        if self.chance(0.25):
            return self.indirect(axis)
        if self.chance(0.2):
            i, j = counter.name, self.pick(self.counters).name
            return self.pick(["0", "-1", f"({i} + {j}) % {axis}", f"({i} + {j}) // 2 % {axis}"])
        return spelled(self.pick(ANYWHERE.split(", ")), axis, counter.name)

    def element(self, array: Operand) -> str:
        if array.axes == "w":
            i, j = self.subscript("n"), self.subscript("m")
            forms = [f"({i}) * m + ({j})"] * 4 + [f"({j}) * n + ({i})", f"({i}) * (m - 1) + ({j})"]
            return f"{array.name}[{self.pick(forms)}]"
        if len(array.axes) == 1:
            return f"{array.name}[{self.subscript(array.axes)}]"
        counters: list[Counter | None] = [None, None]
        if self.square and len(self.counters) > 1:
            places = self.rng.sample(range(len(self.counters)), 2)
            transposed = self.chance(self.irregularity)
            counters = [self.counters[place] for place in sorted(places, reverse=transposed)]
        i, j = map(self.subscript, array.axes, counters)
        return f"{array.name}[{i}][{j}]" if self.chance(0.05) else f"{array.name}[{i}, {j}]"

    # ---- Rows

    def window(self, axis: str, may_be_empty: bool) -> list[str]:
        if self.chance(0.4):
            return [":"]
        if not self.along(axis) or self.chance(0.4):
            return self.pick(WINDOWS).split(" | ")
        forms = COUNTED_WINDOWS + MAYBE_EMPTY_WINDOWS * may_be_empty
        return spelled(self.pick(forms), axis, self.plain(axis)).split(" | ")

    def row(self, array: Operand, axis: str, window: list[str]) -> str:
        part = self.pick(window)
        if len(array.axes) == 1:
            return f"{array.name}[{part}]"
        if self.fits(array.axes[1], axis) and not (self.square and self.chance(0.25)):
            return f"{array.name}[{self.subscript(array.axes[0])}, {part}]"
        return f"{array.name}[{part}, {self.subscript(array.axes[1])}]"

    def having(self, arrays: list[Operand], axis: str) -> list[Operand]:
        return [x for x in arrays if x.axes != "w" and any(self.fits(n, axis) for n in x.axes)]

    def loaded_row(self, is_float: bool, axis: str, window: list[str]) -> str:
        if arrays := self.having(self.sources(is_float), axis):
            return self.row(self.pick(arrays), axis, window)
        return f"arange({axis})[{self.pick(window)}]"

    def whole_row(self, axis: str, window: list[str]) -> str:
        return self.row(self.pick(self.having(self.whole, axis)), axis, window)

    def mask(self, axis: str) -> str:
        i = self.pick(self.counters).name if self.counters else "k"
        labels = [f"p % 3 == {i} % 3", f"p == {i}", f"order <= {i}"] * self.fits(axis, "n")
        row = self.loaded_row(True, axis, [":"])
        return self.pick([f"{row} > {self.leaf(True)}", f"{row} >= 0", *labels])

    def row_value(self, is_float: bool, axis: str, window: list[str]) -> str:
        x, y = (self.loaded_row(is_float, axis, window) for _ in range(2))
        s, part = self.leaf(is_float), self.pick(window)
        forms = [x, f"{x} + {y}", f"{x} - {s}", f"{x} + {s} * {y}", f"where({x} > {y}, {x}, {s})"]
        if not is_float:
            return self.pick([*forms, f"{x} ^ {y}", f"cumsum({x})"])
        product = f"e[{part}] @ {self.whole_row('m', [':'])}"
        if axis == "m":
            product = f"{self.whole_row('n', [':'])} @ e[:, {part}]"
            forms.append(f"{self.word('sum mean')}(e[{self.mask('n')}], axis=0)[{part}]")
        forms += [product, f"cumsum({self.whole_row(axis, window)})", f"{x} - max({y}, initial=0)"]
        return self.pick([*forms, *[f"0.3 * {x} + {y}"] * 3])

    def reduction(self, is_float: bool) -> str:
        axis = self.word("n m m")
        some, any_ = self.window(axis, self.chance(self.fault_rate)), self.window(axis, True)
        x, all_x = self.loaded_row(is_float, axis, some), self.loaded_row(is_float, axis, [":"])
        mask = self.mask(axis)
        if not is_float or self.chance(0.2):
            counts = [f"count_nonzero({mask})", f"len({all_x}[{mask}])", f"argmax({x})"]
            return self.pick([*counts, f"sum({self.loaded_row(False, axis, any_)})"])
        v, w = (self.whole_row(axis, any_) for _ in range(2))
        all_v, all_w = (self.whole_row(axis, [":"]) for _ in range(2))
        i, j, extreme = self.plain("n"), self.plain("m"), self.word("max min")
        return self.pick(
            [
                f"{extreme}({x})",
                f"{extreme}(a[{i}:, {j}:][:2, :3])",
                f"sum({v})",
                f"({v} @ {w})",
                f"sum({v} * {w})",
                f"{self.word('sum mean')}({all_v}[{mask}])",
                f"sum({all_v}[{mask}] * {all_w}[{mask}])",
                f"{extreme}({all_x}[{mask}]{'' if self.fault_rate else ', initial=1'})",
                f"sum(h[p[starts[{i} - 1]:starts[{i}]]])",
            ]
        )

    # ---- Scalars

    def sources(self, is_float: bool) -> list[Operand]:
        """The arrays that a load may be from. An integer is not computed from floats."""
        arrays = (self.stored or self.outputs) if self.chance(self.feedback) else self.inputs
        return [array for array in arrays if is_float or not array.is_float]

    def leaf(self, is_float: bool) -> str:
        scalars = [x.name for x in self.scalars if is_float or not x.is_float]
        if scalars and self.chance(0.35):
            return self.pick(scalars[-3:])
        if self.chance(0.12):
            constants = ["0.1", "scale"] if is_float else ["1", "3"]
            return self.pick([*constants, "k", *(counter.name for counter in self.counters)])
        if arrays := self.sources(is_float):
            return self.element(self.pick(arrays))
        return f"p[{self.subscript('n')}]"

    def value(self, is_float: bool, depth: int = 1) -> str:
        if self.chance(self.array_rate / 2):
            return self.reduction(is_float)
        if depth == 0 or self.chance(0.3):
            return self.leaf(is_float)
        x, y = self.value(is_float, depth - 1), self.leaf(is_float)
        forms = [f"({x} + {y})", f"({x} - {y})", f"{x} * {y}", f"{self.word('max min')}({x}, {y})"]
        forms.append(f"({x} if {self.condition()} else {y})")
        if is_float:
            return self.pick([*forms, *[f"(0.3 * {x} + {y})"] * 3, f"sqrt(absolute({x}))"])
        return self.pick([*forms, f"({x} ^ {y})", f"(3 * {x} + {y}) % 101"])

    def condition(self) -> str:
        i, j = (self.pick(self.counters).name if self.counters else "k" for _ in range(2))
        x, y = self.leaf(self.has_floats), self.leaf(self.has_floats)
        if self.chance(self.array_rate / 4):
            return f"{self.word('any all')}({self.mask(self.word('n m'))})"
        return self.pick(
            [
                *[f"{x} {self.word('> < >= !=')} {self.pick(['0', '0', '1', y])}"] * 4,
                f"{i} % {self.word('2 3')} == 0",
                f"{i} {self.word('> < == !=')} {self.pick([j, 'k', '2'] if i != j else 'k2')}",
                f"{x} > 0 {self.word('and or')} {y} < 1",
            ]
        )

    def rare_condition(self) -> str:
        i = self.plain("n")
        data = [f"p[{i}] % 7 == 3", f"order[{i}] < 2", f"{self.leaf(self.has_floats)} > 7"]
        return self.pick([*data, f"{self.counters[-1].name} > k + 4"])
