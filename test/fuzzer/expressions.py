"""Random expressions over live variables. Most are well typed, and the oracle drops the rest."""

import math
import random
from typing import Any

import numpy as np

from fuzzer import library
from fuzzer.case import DTYPES, INTEGERS, NUMBERS, VECTORS
from fuzzer.choices import Choices
from fuzzer.elements import ElementFunction
from fuzzer.numbers import NumberFunction
from fuzzer.oracle import MAX_ELEMENTS, Oracle, Unspecified

APPROXIMATE = "exp exp2 expm1 log log1p log2 sin cos tanh arctan arcsinh cbrt absolute sqrt"
OPERATORS = "+ + + - - * * * / // % & | ^ << >> < <= == != > >="
FOLDS = """sum sum sum sum max max min argmax argmin prod mean any all count_nonzero nansum nanmax
    ptp bitwise_xor.reduce"""
SCANS = "cumsum cumsum cumsum cumprod maximum.accumulate minimum.accumulate bitwise_or.accumulate"


class Expressions(Choices):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.oracle = Oracle()
        self.names: list[str] = []
        """The variables that hold arrays or NumPy scalars, oldest first."""
        self.integers = ["k", "m"]
        """The variables that hold small Python integers."""
        self.functions: list[str] = []
        self.kinds = {
            self.arithmetic: 20,
            self.function: 4,
            self.ufunc: 5,
            self.built_in: 10,
            self.approximate: 3,
            self.cast: 5,
            self.view: 14,
            self.stencil: 4,
            self.fold: 16,
            self.scan: 5,
            self.product: 7,
            self.join: 6,
            self.shift: 6,
            self.gather: 6,
            self.make: 4,
            self.elementwise: 6,
            self.numbers: 10,
            self.record: 12,
        }

    # ---- Parts

    def value(self, text: str) -> Any:
        value = self.oracle.scope[text] if text.isidentifier() else self.oracle.run(text, "eval")
        return np.asarray(value)

    def name(self, rank: int = 0, records: bool | None = False) -> str:
        """A variable with at least so many axes. Recent ones are likelier."""
        names = [
            name
            for name in self.names
            if self.value(name).ndim >= rank
            and records in (None, bool(self.value(name).dtype.names))
        ]
        if not names:
            raise Unspecified
        return self.pick(names + names[-2:] * 2)

    def type_of(self, x: str) -> str:
        return str(self.value(x).dtype.name)

    def dtype(self) -> str:
        return self.pick([*NUMBERS, "float32", "float32", "float64", "int32"])

    def axis(self, x: str) -> int:
        rank = self.value(x).ndim
        return self.rng.randrange(-rank, rank) if rank else 0

    def integer(self) -> str:
        """A small integer, known when compiling or only when running."""
        name = self.pick(self.integers + self.integers[2:] * 3)
        if self.chance(0.25 if self.integers[2:] else 0.6):
            return self.word("0 1 1 2 3 -1 -2 5")
        if self.chance(0.05):
            return self.pick(["big % 4", "(big % 10 + big // 7 % 10) // 4", "big % 7 - 3"])
        return self.pick([name, name, name, f"{name} + 1", f"{name} - 1", f"-{name}"])

    def scalar(self) -> str:
        return self.word("0 1 2 3 7 -1 100 0.5 2.0 -1.5 True k m s z z")

    def subscript(self, x: str, keep_rank: bool = False) -> str:
        parts = []
        for axis in range(self.value(x).ndim):
            n, i, j = f"{x}.shape[{axis}]", self.integer(), self.integer()
            slices = [":", ":", "1:", ":-1", "::-1", "::2", f"{i}:", f":{i}", f":{n} // 2"]
            slices += [f"{i}:{j}", f"{i}::{self.word('2 3 -1 -2')}", f":{j}:-1", ":1"]
            single = self.pick(["0", "-1", i, f"({i}) % {n}"])
            parts.append(single if not keep_rank and self.chance(0.25) else self.pick(slices))
        if not keep_rank and self.chance(0.1):
            parts.insert(self.rng.randint(0, len(parts)), "None")
        if parts and self.chance(0.2):
            parts = self.pick([parts[:1], ["...", parts[-1]]])
        return ", ".join(parts) or "..."

    def partner(self, x: str, grow: bool = True, records: bool = False) -> str:
        """An array that broadcasts with `x`. Without `grow`, it broadcasts to the shape of `x`."""
        shape = self.value(x).shape
        for _ in range(8):
            y = self.name(records=records)
            rank = min(self.value(y).ndim, len(shape))
            corner = ", ".join(f":{x}.shape[{axis}]" for axis in range(-rank, 0))
            forms = [y, y, y, f"{y}.T", f"flip({y})", f"{y}[..., None]", f"{y}[..., {corner}]"]
            text = self.pick([*forms, f"flip({y})[..., {corner}]", f"{y}[{self.subscript(y)}]"])
            try:
                joint = np.broadcast_shapes(shape, self.value(text).shape)
            except (ValueError, IndexError, ZeroDivisionError):
                continue
            if joint == shape or (grow and math.prod(joint) <= MAX_ELEMENTS // 8):
                return text
        return x

    def operand(self, x: str) -> str:
        return self.scalar() if self.chance(0.25) else self.partner(x)

    def mask(self, x: str) -> str:
        return f"({x} {self.word('> < != >=')} {self.pick(['0', '3', self.partner(x, False)])})"

    def indices(self, extent: str) -> str:
        """An integer array, nearly always within the extent."""
        y = self.name()
        y = self.pick([y, f"ravel({y})[:9]"]) if self.value(y).size < 300 else f"ravel({y})[:70]"
        whole = f"astype({y}, {self.word('int64 int64 int32 uint8 int16')})"
        wrapped = f"astype({y}, int64) % {extent}"
        mirrored = f"arange({extent})[::{self.word('-1 2 -3')}]"
        return self.pick([wrapped, wrapped, f"{wrapped} - {extent}", mirrored, mirrored, whole])

    # ---- Kinds of expression

    def expression(self) -> str:
        return self.rng.choices(list(self.kinds), list(self.kinds.values()))[0]()

    def arithmetic(self) -> str:
        x, operator = self.name(), self.word(OPERATORS)
        y = self.operand(x)
        text = f"{x} {operator} {y}" if self.chance(0.7) else f"{y} {operator} {x}"
        return f"coarse({text})" if operator == "/" and self.value(text).dtype.kind == "c" else text

    def function(self) -> str:
        x = self.name()
        y, z = self.operand(x), self.operand(x)
        if self.value(x).dtype.kind == "c":
            return self.pick([f"-{x}", f"{x}.real", f"{x}.imag", f"conj({x})", f"isnan({x})"])
        return self.pick(
            [
                f"where({self.mask(x)}, {y}, {z})",
                f"where({self.mask(x)}, {x}, {y})",
                f"clip({x}, {self.word('0 1 k')}, {self.word('5 m 100')})",
                f"{x} ** {self.word('2 3 m') if self.type_of(x) in INTEGERS else 2}",
            ]
        )

    def filled_in(self, template: str, rank: int) -> str:
        x = self.name(rank)
        y = self.partner(x)
        if "c" in (self.value(x).dtype.kind, self.value(y).dtype.kind):
            raise Unspecified
        kind = self.word("float32 float64")
        t, u = (f"astype(astype({z}, int8) % 9 - 3, {kind})" for z in (x, y))
        parts = {"axis": self.axis(x), "i": f"({self.integer()})", "mask": self.mask(x)}
        return template.format(x=x, y=y, t=t, u=u, **parts)

    def ufunc(self) -> str:
        return self.filled_in(self.pick(library.UFUNCS), 0)

    def built_in(self) -> str:
        return self.filled_in(self.pick(library.EXPRESSIONS), 1)

    def approximate(self) -> str:
        x = self.name()
        if self.chance(0.3) and self.value(x).ndim:
            return f"coarse({self.word('var std')}({x}, {self.axis(x)}))"
        real = self.value(x).dtype.kind != "c"
        return f"coarse({self.word(APPROXIMATE if real else 'absolute exp sin')}({x}))"

    def cast(self) -> str:
        x = self.name()
        if self.chance(0.15) and self.type_of(x) in INTEGERS:
            return f"{x}.view({self.pick(INTEGERS)})"
        return f"astype({x}, {self.dtype()})"

    def view(self) -> str:
        x = self.name(1, None)
        rank, axis = self.value(x).ndim, self.axis(x)
        if self.chance(0.5):
            return f"{x}[{self.subscript(x)}]"
        window = self.word("2 3 9 m")
        return self.pick(
            [
                f"{x}.T",
                f"transpose({x}, {self.rng.sample(range(rank), rank)})",
                f"flip({x}, {axis})",
                f"{x}.reshape({self.word('-1 -1,1 2,-1 -1,3 -1,4 -1,2,2')})",
                f"{x}.reshape({x}.shape[::-1])",
                f"{x}.reshape({x}.shape[0], -1)",
                f"{x}.{self.word('ravel flatten copy')}()",
                f"broadcast_to({x}, ({self.word('1 2 5 m')},) + {x}.shape)",
                f"diagonal({x}, {self.integer()})",
                f"np.lib.stride_tricks.sliding_window_view({x}, {window}, {axis})",
            ]
        )

    def stencil(self) -> str:
        x = self.name(1)
        rank = min(self.value(x).ndim, 2)
        source = self.pick([x, f"pad({x}, 1, {self.padding()})"])
        shifts = [self.rng.choices([":-2", "1:-1", "2:"], k=rank) for _ in range(3)]
        a, b, c = (f"{source}[{', '.join(shift)}]" for shift in shifts)
        return f"{a} + {b} * 2 - {c}"

    def fold(self) -> str:
        x, fold = self.name(1), self.word(FOLDS)
        rank, axis = self.value(x).ndim, self.axis(x)
        axes = tuple(self.rng.sample(range(rank), self.rng.randint(1, rank)))
        options = [f"axis={self.pick([axis, axis, axis, None, axis if 'arg' in fold else axes])}"]
        if self.chance(0.4):
            options.append("keepdims=True")
        if fold in ("sum", "max", "min") and self.chance(0.2):
            options += ["initial=1", f"where={self.mask(x)}"][: self.rng.randint(1, 2)]
        if fold == "sum" and self.type_of(x) in INTEGERS and self.chance(0.2):
            options.append(f"dtype={self.word('int8 uint16 int32 float32')}")
        text = f"{fold}({x}, {', '.join(options)})"
        return f"{x} - {text}" if "keepdims=True" in options and self.chance(0.6) else text

    def scan(self) -> str:
        x = self.name(1)
        return f"{self.word(SCANS)}({x}, {self.axis(x)})"

    def product(self) -> str:
        x = self.name(1)
        for _ in range(10):
            y = self.name(1)
            y = self.pick([y, f"{y}.T", f"swapaxes({y}, -1, -2)", f"{y}[::-1]"])
            rows = self.value(y).shape[-2:][0]
            if rows == self.value(x).shape[-1]:
                break
        else:
            y = f"swapaxes({x}, -1, -2)" if self.value(x).ndim > 1 else x
        if self.value(x).size * self.value(y).size > 50 * MAX_ELEMENTS * max(rows, 1):
            raise Unspecified
        if self.chance(0.7):
            return f"{x} @ {y}"
        short = f"ravel({y})[:{self.word('3 9 20')}]"
        return self.pick(
            [
                f"dot({x}, {y})",
                f"vecdot({x}, {self.partner(x)})",
                f"einsum('{self.word('ij,jk->ki ij,jk->i ij,ji-> ...j,jk->...k')}', {x}, {y})",
                f"outer(ravel({x})[:300], {short})",
                f"convolve(ravel({x}), {short}, '{self.word('full same valid')}')",
                f"trace({x}, {self.integer()})",
            ]
        )

    def join(self) -> str:
        x = self.name(1)
        axis, y = self.axis(x), self.partner(x, False)
        part = f"{x}[{self.word('1: :2 ::2 :k m:')}]"
        return self.pick(
            [
                f"concatenate([{x}, {y}], {axis})",
                f"concatenate([{part}, {y}, {x}])",
                f"concatenate([{x}, {self.name()}], None)",
                f"stack([{x}, {y}, {x} + 1], {axis})",
                f"tile({x}, {self.word('2 (2,1) (1,3) m')})",
                f"repeat({x}, {self.word('2 3 m')}, {axis})",
            ]
        )

    def padding(self) -> str:
        return self.word("'constant' 'edge' 'reflect' 'symmetric' 'wrap' constant_values=3")

    def shift(self) -> str:
        x = self.name(1)
        axis = self.axis(x)
        return self.pick(
            [
                f"pad({x}, {self.word('1 2 (0,3) (2,1) m (m,1)')}, {self.padding()})",
                f"roll({x}, {self.integer()}, {self.pick([axis, axis, None])})",
                f"diff({x}, {self.word('1 1 2')}, {axis})",
                f"{self.word('tril triu')}({x}, {self.integer()})",
            ]
        )

    def gather(self) -> str:
        x = self.name(1)
        axis = self.axis(x)
        first, last = self.indices(f"{x}.shape[0]"), self.indices(f"{x}.shape[-1]")
        along = f"argmax({x}, {axis}, keepdims=True)"
        mode = self.word("'raise' 'clip' 'wrap'")
        return self.pick(
            [
                f"{x}[{first}]",
                f"{x}[..., {last}]",
                f"{x}[({first})[..., None], ..., ravel({last})[:3]]",
                f"take({x}, {self.indices(f'{x}.shape[{axis}]')}, {axis}, mode={mode})",
                f"take_along_axis({x}, {along}, {axis})",
                f"{x}[{self.mask(x)}]",
                f"nonzero({self.mask(x)})[-1]",
                f"ravel({x})[argmin({x})]",
                f"bincount(ravel(astype({x}, uint8)), minlength={self.word('0 256 m')})",
                f"searchsorted(arange(-4, 9, 2), real({x}), '{self.word('left right')}')",
            ]
        )

    def make(self) -> str:
        x, dtype = self.name(), self.dtype()
        return self.pick(
            [
                f"{self.word('zeros_like ones_like copy')}({x})",
                f"full({x}.shape, {self.word('1 m')}, {dtype})",
                f"arange({x}.size).reshape({x}.shape)",
                f"arange({self.integer()}, {x}.shape[-1], {self.word('1 1 2')})",
                f"indices({x}.shape)[{self.axis(x)}]",
                f"eye({x}.shape[0], {x}.shape[-1], {self.integer()}, {dtype})",
                f"array([1, m, 3], {dtype})",
            ]
        )

    def elementwise(self) -> str:
        x, dtype = self.name(), self.word("int32 int64 uint8 int16 float32 float32 float64")
        has_table, name = self.chance(0.3), f"g{len(self.functions)}"
        self.functions.append(ElementFunction(self.rng, dtype, has_table).text(name))
        self.oracle.run(self.functions[-1])
        table = f", table=ravel(astype({self.name(1)}, {dtype}))" if has_table else ""
        return f"{name}(astype({x}, {dtype}), astype({self.partner(x)}, {dtype}){table})"

    def numbers(self) -> str:
        """The same function runs in element code, on elements in array code, or on the host."""
        x, name = self.name(), f"g{len(self.functions)}"
        dtypes = "int8 uint8 int16 int32 int64 int64 float32 float32 float64"
        operands = [f"astype({y}, {self.word(dtypes)})" for y in (x, self.partner(x))]
        text = NumberFunction(self.rng).text(name)
        if self.chance(0.4):
            text = f"@elementwise\n{text}"
        elif self.chance(0.7):
            operands = [f"ravel({y})[{self.word('0 -1')}]" for y in operands]
        else:
            operands = [self.word("k s z big"), self.word("m z")]
        self.functions.append(text)
        self.oracle.run(text)
        return f"{name}({', '.join(operands)}, big)"

    def field(self, x: str) -> str:
        names = [name for name in self.value(x).dtype.names if not name.startswith("padding")]
        return f"{x}[{self.pick(names)!r}]"

    def record(self) -> str:
        x = self.name(records=True)
        if self.chance(0.4):
            return self.field(x)
        if self.value(x).dtype in [DTYPES[name] for name in VECTORS] and self.chance(0.7):
            body = self.pick(
                [
                    f"v {self.word('+ - * // ^')} w",
                    "where(v > w, v, w)",
                    f"astype(v, {self.word('float32 uint8 int32')}) + w",
                    f"{self.word('sum max cumsum')}(v, axis={self.axis(x)})",
                ]
            )
            other = self.pick([f"flip({x})", self.partner(x), "2"])
            return f"lanewise(lambda v, w: {body}, {x}, {other})"
        return self.pick(
            [
                f"{x}[{self.indices(f'{x}.shape[0]')}]",
                f"roll({x}, {self.integer()}, {self.axis(x)})",
                f"where({self.partner(x)} > 0, {x}, flip({x}))",
                f"repeat({x}, 2, {self.axis(x)})",
            ]
        )
