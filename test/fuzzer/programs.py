"""Grows a program one statement at a time, running each under the oracle, and picks its calls."""

import dataclasses
import math
import random
import re
from collections.abc import Callable

import numpy as np

from fuzzer import library
from fuzzer.case import DTYPES, NUMBERS, Array, Call, Case, arguments_of, with_extents
from fuzzer.choices import indented
from fuzzer.expressions import Expressions
from fuzzer.judge import USER_ERRORS
from fuzzer.nest_calls import NestCase
from fuzzer.numbers import LARGE
from fuzzer.oracle import MAX_ELEMENTS, Unspecified

# Around the widths of vectors, warps, tiles, groups and the parts of a split.
EXTENTS = [1, 2, 3, 3, 4, 4, 5, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 70]
LONG_EXTENTS = [100, 127, 128, 129, 200, 256, 257, 513, 1000, 1024, 1025, 4099, 20000, 70001]
COMMON_DTYPES = ["float32", "float32", "float32", "float64", "float64", "int32", "int64", "uint8"]
REJECTIONS = (Unspecified, NameError, AttributeError, SyntaxError, MemoryError, *USER_ERRORS)


class Generator(Expressions):
    def __init__(self, seed: int) -> None:
        super().__init__(random.Random(seed))
        self.variables, self.loops = 0, 0
        # Leaving out some kinds lets the others meet more often.
        for kind in self.kinds:
            self.kinds[kind] *= self.pick([0, 1, 1, 3]) if kind != self.arithmetic else 1
        self.store_rate = self.pick([0, 0.15, 0.3, 0.5])
        self.control_rate = self.pick([0, 0, 0.3])
        self.values = self.pick(["small"] * 4 + ["edges", "edges", "any"])
        self.call = self.first_call()
        self.oracle.scope |= arguments_of(self.call)[0]

    # ---- Arguments

    def laid_out(self, dtype: str, shape: tuple[int, ...], values: str) -> Array:
        rank, itemsize = len(shape), DTYPES[dtype].itemsize
        if self.chance(0.45):
            return Array(dtype, shape, values)
        steps = tuple(self.pick([1, 1, 1, -1, -1, 2, -2, 3, 0]) for _ in shape)
        return Array(
            dtype,
            shape,
            values,
            order=tuple(self.rng.sample(range(rank), rank)) if self.chance(0.5) else (),
            steps=steps if self.chance(0.4) else (),
            gap=self.pick([0, 0, 0, 1, 4]),
            shift=self.pick([0, 0, 0, itemsize, 1]),
            swapped=dtype in NUMBERS and self.chance(0.1),
        )

    def scalars(self) -> Call:
        return {
            "k": str(self.rng.randint(-3, 8)),
            "m": str(self.rng.randint(0, 5)),
            "s": self.word("0.5 -2.0 3.0 0.1"),
            "big": str(self.pick([*LARGE, self.rng.randrange(-(2**63), 2**63), 5, 1000, -7])),
        }

    def first_call(self) -> Call:
        extents = [self.pick(EXTENTS) for _ in range(self.pick([1, 1, 2, 2, 2, 2, 3, 3, 4]))]
        if self.chance(0.25):
            extents = [extents[0]] * len(extents)
        if self.chance(0.3 if len(extents) > 1 else 0.6):
            extents[self.rng.randrange(len(extents))] = self.pick(LONG_EXTENTS)
        if self.chance(0.02):
            extents[self.rng.randrange(len(extents))] = 0
        most = MAX_ELEMENTS // self.pick([2, 20, 20, 100])
        while math.prod(extents) > most:
            extents[self.rng.randrange(len(extents))] = self.pick([2, 3, 4, 9])

        call: Call = {}
        dtype = self.pick(COMMON_DTYPES)
        for name in "abc"[: self.pick([1, 2, 2, 3])]:
            shape = tuple(extents)
            if call and self.chance(0.4):
                ones = tuple(self.pick([n, 1]) for n in shape)
                shape = self.pick([shape[1:], shape[::-1], ones, (shape[-1], self.pick(EXTENTS))])
            if self.chance(0.45):
                dtype = self.pick(list(DTYPES) if call else NUMBERS)
            call[name] = self.laid_out(dtype, shape, self.values)
            if name != "a" and self.chance(0.12):
                call[name] = self.word("a a[::-1] a.T a[1:] a[:-1] a[...,::-1] a[::2]")
        self.names = list(call)
        return call | self.scalars() | {"z": f"np.{self.word('float32 int8 uint16 float64')}(3)"}

    def another_call(self, call: Call) -> Call:
        """A call that differs a little, and so may wrongly pass the first one's guards."""
        arrays = {name: value for name, value in call.items() if isinstance(value, Array)}
        name = self.pick(list(arrays))
        array = arrays[name]
        if self.chance(0.25):
            return call | {name: self.laid_out(array.dtype, array.shape, array.values)}
        if self.chance(0.15):
            twins = [n for n, x in arrays.items() if n > name and x.dtype == array.dtype]
            return call | dict.fromkeys(twins[:1], self.pick([name, f"np.flip({name})"]))
        if self.chance(0.3) or not array.shape:
            return call | self.scalars()
        n = self.pick(array.shape)
        return with_extents(call, {n: self.pick([n + 1, abs(n - 1), n + 4, n // 2, 2 * n + 1])})

    def destination(self, result: str) -> Array | str:
        """An `out=` argument, which overlaps an input if one fits."""
        value, arguments = self.value(result), arguments_of(self.call)[0]
        for name in self.call:
            for text in self.rng.sample([name, f"{name}.T", f"np.flip({name})", f"{name}[1:]"], 3):
                if np.ndim(arguments[name]):
                    view = eval(text, {"np": np}, arguments)
                    fits = (view.shape, view.dtype) == (value.shape, value.dtype)
                    if fits and view.flags.writeable:
                        return text
        dtype = value.dtype.name if self.chance(0.8) else "complex128"
        spec = self.laid_out(dtype, value.shape, "small")
        return dataclasses.replace(spec, steps=tuple(step or 1 for step in spec.steps))

    def schedule(self, body: str) -> str:
        if self.chance(0.4):
            return ""
        skeletons = "map row row column column tiled block_strided staged serial"
        skeletons += " coarsened coarsened_columns"
        skeletons += 8 * " contraction matrix" * ("@" in body)
        words = [
            self.word(skeletons) * self.chance(0.7),
            self.word("split split nosplit") * self.chance(0.4),
            "triangle" * self.chance(0.5),
            "nolibrary" * self.chance(0.3),
            "lookback" * self.chance(0.3),
            "streaming" * self.chance(0.25),
            "buffered" * self.chance(0.25),
            "grid_stride" * self.chance(0.1),
            f"block={self.word('1 48 100 256')}" * self.chance(0.15),
            f"width={self.word('1 2 4 8 16')}" * self.chance(0.25),
            f"threads={self.word('4 16 32 64')}" * self.chance(0.15),
            f"columns={self.word('2 8 32')}" * self.chance(0.15),
            f"steps={self.word('1 2 4')}" * self.chance(0.15),
        ]
        return ",".join([*filter(None, words), "optional"])

    # ---- Statements

    def definition(self) -> list[str]:
        self.variables += 1
        return [f"v{self.variables} = {self.expression()}"]

    def stored_value(self, place: str) -> str:
        y = self.partner(place, False)
        y = self.pick([y, y, f"{y} + {self.partner(place, False)}", f"{place} * 2 - {y}"])
        if self.chance(0.15):
            return self.word("0 1 3 m")
        same_kind = np.can_cast(self.value(y).dtype, self.value(place).dtype, "same_kind")
        # ml_dtypes alone takes a complex number to be of a real one's kind.
        same_kind &= self.value(y).dtype.kind != "c" or self.type_of(place) != "bfloat16"
        return y if same_kind else f"astype({y}, {self.type_of(place)})"

    def shifted_store(self) -> list[str]:
        """Between two windows of one array, which just overlap or just do not."""
        x = self.name(1)
        x = self.pick([x, x, f"{x}.T", f"{x}[{'0, ' * (self.value(x).ndim - 1)}:]"])
        width = f"{x}.shape[0] // 2"
        start = self.pick([f"{width} - 1", f"{width} - 1", width, "1", "m"])
        windows = [f"{x}[:{width}]", f"{x}[{start}:][:{width}]"]
        target, source = self.rng.sample(windows, 2)
        return [f"{target} {self.word('= = +=')} {source}{self.pick(['', ' + 1', '[::-1]'])}"]

    def store(self) -> list[str]:
        if self.chance(0.15):
            return self.shifted_store()
        if self.chance(0.08):
            return [self.filled_in(self.pick(library.STATEMENTS), 1)]
        x = self.name(1, None)
        place = self.pick([f"{x}[{self.subscript(x)}]"] * 3 + [f"{x}[...]"])
        if self.value(x).dtype.names:
            if self.chance(0.3):
                return [f"{place} = flip({place})"]
            place = f"{self.field(x)}[{self.subscript(x)}]"
            return [f"{place} = {self.stored_value(place)}"]
        if self.chance(0.1):
            place = self.element(x)
        elif self.chance(0.25):
            index = self.indices(f"{x}.shape[0]")
            place = f"{x}[{self.pick([index, self.mask(x)])}]"
            if self.chance(0.4):
                value = f"astype({self.partner(f'{x}[{index}]', False)}, {self.type_of(x)})"
                ufunc = "maximum" if self.type_of(x).startswith("int") else "add"
                return [f"{self.pick(['add', ufunc])}.at({x}, {index}, {value})"]
            if self.chance(0.3):
                return [f"{place} += 1"]
            return [f"{place} = {self.stored_value(place)}"]
        if self.chance(0.1) and self.value(place).ndim:
            where = self.pick(["", f", where={self.mask(place)}"])
            return [f"subtract({place}, {self.stored_value(place)}, out={place}{where})"]
        operator = self.word("= = = += -=" if self.value(x).dtype.kind == "c" else "= = = += -= *=")
        return [f"{place} {operator} {self.stored_value(place)}"]

    def update(self) -> list[str]:
        """Gives a variable another value of its type and rank, as a loop's passes must."""
        x = self.name()
        like = self.value(x)
        if self.chance(0.15):
            counted = self.pick([self.integer(), f"int(count_nonzero({self.mask(x)}))"])
            return [f"{self.word('k m')} = (k + {counted}) % 5"]
        if like.ndim and self.chance(0.3):
            grown = f"concatenate([{x}, {x}[:1]])"
            views = [
                f"{x}[{self.subscript(x, keep_rank=True)}]",
                f"{x}.T",
                f"{x}[::-1]",
                f"{x}[1:]",
            ]
            return [f"{x} = {self.pick([*views, f'{x}.copy()', f'roll({x}, 1)', grown])}"]
        twins = [
            y
            for y in self.names
            if y != x and (self.value(y).ndim, self.value(y).dtype) == (like.ndim, like.dtype)
        ]
        if twins and self.chance(0.4):
            y = self.pick(twins)
            return [self.pick([f"{x}, {y} = {y}, {x}", f"{x}, {y} = {y}, {x}", f"{x} = {y}"])]
        y = self.pick([self.partner(x, False), self.integer()])
        return [f"{x} = astype({x} {self.word('+ - + *')} ({y}), {self.type_of(x)})"]

    def condition(self) -> str:
        x = self.name()
        return self.pick(
            [
                f"{self.pick(self.integers)} {self.word('> < == !=')} {self.integer()}",
                f"{self.integers[-1]} % 2 == 0",
                f"{self.word('sum max min')}({x}) {self.word('> <')} {self.word('0 5 20')}",
                f"{self.word('any all')}({self.mask(x)})",
                f"ravel({x})[{self.integers[-1]} % {x}.size] > 0",
            ]
        )

    def block(self, depth: int) -> list[str]:
        """Indented statements, whose variables go out of use after them."""
        names, lines = list(self.names), []
        try:
            for _ in range(self.pick([0, 1, 1, 2])):
                lines += self.attempt(self.definition)
            if self.integers[2:] and self.chance(0.3):
                leave = self.pick(["break", "break", "continue"])
                lines += [f"if {self.condition()}:", f"    {leave}"]
            for _ in range(self.pick([1, 1, 2])):
                nests = depth and self.chance(0.3)
                simple = self.pick([self.store, self.update, self.update, self.recurrence])
                lines += self.attempt((lambda: self.control(depth - 1)) if nests else simple)
        finally:
            self.names = names
        return indented(lines)

    def control(self, depth: int = 1) -> list[str]:
        if self.chance(0.3):
            lines = [f"if {self.condition()}:", *self.block(depth)]
            return [*lines, "else:", *self.block(depth)] if self.chance(0.4) else lines
        self.loops += 1
        counter, x = f"i{self.loops}", self.name(1)
        extent = f"{x}.shape[{self.axis(x)}]"
        extent = extent if self.value(extent) <= 17 else f"{extent} % 7"
        outer = self.integers[-1]
        bounds = self.pick(["3", "m", outer, extent, f"1, {extent}", f"{extent} - 1, -1, -1"])
        head = [f"for {counter} in range({bounds}):"]
        if self.chance(0.25):
            test = self.pick(["m", f"4 and {self.condition()}"])
            head = [f"{counter} = 0", f"while {counter} < {test}:", f"    {counter} += 1"]
        elif self.chance(0.15) and self.value(x).shape[0] <= 17:
            head = [f"for {counter}, r{counter} in enumerate({x}):"]
            self.oracle.scope[f"r{counter}"] = self.value(x)[0]
            self.names.append(f"r{counter}")
        self.oracle.scope[counter] = 1
        self.integers.append(counter)
        try:
            return head + self.block(depth)
        finally:
            self.integers.pop()
            self.names = [name for name in self.names if name != f"r{counter}"]

    def element(self, x: str) -> str:
        axes = range(self.value(x).ndim)
        return f"{x}[{', '.join(f'({self.integer()}) % {x}.shape[{n}]' for n in axes)}]"

    def recurrence(self) -> list[str]:
        """A store into one element, as in the inner loops of a solver."""
        x, i = self.name(1), self.integers[-1]
        row = f"{x}[{'0, ' * (self.value(x).ndim - 1)}:{i}]"
        a, b = self.element(x), self.element(self.name(1))
        value = self.pick([f"{a} + {b}", f"{a} - {i}", f"max({a}, {b})", f"{a} - {row} @ {row}"])
        return [f"{self.element(x)} {self.word('= = +=')} astype({value}, {self.type_of(x)})"]

    def attempt(self, make: Callable[[], list[str]]) -> list[str]:
        """Statements that the oracle has run, and whose variable is then in use."""
        for _ in range(12):
            try:
                lines = make()
                self.oracle.run("\n".join(["for _ in [0]:", *indented(lines)]))
            except REJECTIONS:
                continue
            if make == self.definition:
                value = self.oracle.scope[name := lines[0].split()[0]]
                if not isinstance(value, np.ndarray | np.generic) or value.size > MAX_ELEMENTS:
                    continue
                if not value.size and self.chance(0.9):
                    continue
                self.names.append(name)
            return lines
        raise Unspecified

    def case(self) -> Case:
        lines: list[str] = []
        for _ in range(self.pick([1, 2, 3, 3, 4, 4, 5, 6, 8])):
            make = self.store if self.chance(self.store_rate) else self.definition
            try:
                lines += self.attempt(self.control if self.chance(self.control_rate) else make)
            except Unspecified:
                break
        # Every value reaches a result, since an index that nothing needs may go unchecked.
        body = "\n".join(lines)
        uses = {name: len(re.findall(rf"\b{name}\b", body)) for name in self.names}
        results = [x for x in self.names if x[0] == "v" and (uses[x] == 1 or self.chance(0.15))]
        results = results or self.names[-1:]
        call = self.call
        value = self.oracle.scope[results[0]]
        is_plain = isinstance(value, np.ndarray) and value.dtype.name in NUMBERS
        # A statement that was rejected halfway may have left the value huge.
        if len(results) == 1 and is_plain and self.chance(0.4) and value.size <= MAX_ELEMENTS:
            call = call | {"out": self.destination(results[0])}
        entry = [f"def f({', '.join(self.call)}):"]
        entry += indented([*lines, f"return {', '.join(results)}"])
        functions = [text for k, text in enumerate(self.functions) if f"g{k}(" in body]
        return Case(
            "\n".join(functions + entry),
            (call, *(self.another_call(call) for _ in range(self.pick([0, 1, 1, 2])))),
            self.schedule(body),
            resident=self.chance(0.8),
            at_end=self.chance(0.7),
        )


def generate(seed: int, only_nests: bool = False) -> Case:
    if only_nests or seed % 4 == 3:
        return NestCase(seed).case()
    with np.errstate(all="ignore"):
        return Generator(seed).case()
