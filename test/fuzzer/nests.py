"""Loop nests whose iterations meet, nearly meet or are independent, as people write them."""

import dataclasses
import random
from collections.abc import Callable

from fuzzer.choices import indented
from fuzzer.subscripts import Counter, Operand, Subscripts

Lines = list[str]

# An array statement takes the oracle about as long as this many scalar ones.
_ARRAY_COST = 6


@dataclasses.dataclass
class Loop:
    """A loop that is being written, and the statements that its carried numbers add around it."""

    axes: str
    """The extents whose product bounds its count: n, m, or s for the time steps."""
    before: Lines = dataclasses.field(default_factory=list)
    carried: list[Operand] = dataclasses.field(default_factory=list)


class Nest(Subscripts):
    def __init__(self, rng: random.Random) -> None:
        super().__init__(rng)
        self.loops: list[Loop] = []
        self.names = 0
        self.results: list[str] = []
        self.costs: list[tuple[int, str]] = []
        """For each statement, its cost and the axes of the loops around it."""
        self.stores_rows = self.is_vouched = False
        self.kinds: dict[Callable[[], Lines], float] = {
            self.temporary: 1,
            self.branch: 2,
            self.leave: 0.7,
            self.accumulate: 3,
            self.induction: 1,
            self.extreme: 3,
            self.last_value: 1,
            self.compact: 0.7,
            self.histogram: 1.5,
            self.scratch: 1.5,
            self.swap: 0.2,
        }
        # One statement may keep a whole loop in order, so a program has one kind, or a few.
        if self.chance(0.5):
            self.kinds = {self.rng.choices(list(self.kinds), list(self.kinds.values()))[0]: 20}
        else:
            self.kinds = {kind: n * self.pick([0, 0, 1, 3]) for kind, n in self.kinds.items()}
        self.kinds |= {self.store: 6, self.fail: 20 * self.fault_rate}

    def fresh(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def spend(self, statements: int = 1, axes: str = "") -> None:
        cost = statements * (_ARRAY_COST if self.array_rate else 1)
        self.costs.append((cost, "".join(loop.axes for loop in self.loops) + axes))

    # ---- Stores

    def target(self, arrays: list[Operand] | None = None) -> Operand:
        """Mostly an array with an axis for each loop, since any other is stored into repeatedly."""
        arrays = arrays or self.outputs
        axes = "".join(sorted(counter.axis for counter in self.counters[-2:]))[::-1]
        suited = [
            x
            for x in arrays
            if len(own := x.axes.replace("w", "nm")) == len(axes) and self.fits(own, axes)
        ]
        if not self.chance(self.feedback):
            suited = [x for x in suited if x not in self.stored] or suited
        array = self.pick(suited if suited and self.chance(0.95) else arrays)
        self.stored.append(array)
        return array

    def store_of(self, value: Operand) -> Lines:
        arrays = [x for x in self.outputs if x.is_float or not value.is_float]
        if not arrays:
            return [f"{self.element(self.target())} = {value.name} > 0"]
        return [f"{self.element(self.target(arrays))} {self.word('= = = +=')} {value.name}"]

    def store(self) -> Lines:
        if self.chance(self.array_rate):
            return self.store_row()
        array = self.target()
        operator = self.word("= = = = += -=")
        return [f"{self.element(array)} {operator} {self.value(array.is_float, 2)}"]

    def store_row(self) -> Lines:
        self.stores_rows = True
        axis = "n" if self.counters and self.counters[-1].axis == "m" else "m"
        arrays = self.having(self.outputs, axis)
        array = self.pick(
            [x for x in arrays if len(x.axes) == 2 and x not in self.stored] * 4 + arrays
        )
        self.stored.append(array)
        if self.chance(0.12):
            return [f"{self.row(array, axis, [':'])}[{self.mask(axis)}] = {self.leaf(False)}"]
        window = self.window(axis, True)
        value = self.row_value(array.is_float, axis, window)
        value = self.leaf(array.is_float) if self.chance(0.1) else value
        return [f"{self.row(array, axis, window)} {self.word('= = = += -=')} {value}"]

    def swap(self) -> Lines:
        array = self.target()
        x, y = self.element(array), self.element(array)
        return [f"{x}, {y} = {y}, {x}"]

    def histogram(self) -> Lines:
        array = self.pick([x for x in self.outputs if x.axes in ("n", "m", "nm")])
        self.stored.append(array)
        bins = [self.indirect(axis) for axis in array.axes]
        if len(bins) == 2 and self.chance(0.6):
            k = self.rng.randrange(2)
            bins[k] = self.subscript(array.axes[k])
        place, value = f"{array.name}[{', '.join(bins)}]", self.value(array.is_float)
        updates = ["+= 1", "+= 1", f"+= {value}", f"-= {value}", f"= {place} + {value}"]
        updates += [f"= {self.word('max min')}({place}, {value})", f"= {value}"]
        return [f"{place} {self.pick(updates)}"]

    def scratch(self) -> Lines:
        """An array that each iteration fills, or nearly fills, and then reads."""
        axis = self.word("m m m n")
        array = Operand(name := self.fresh("t"), axis, self.has_floats)
        dtype = self.word("float64 float32") if array.is_float else "int64"
        lines = [f"{name} = zeros({axis}, {dtype})"]
        if self.chance(0.6):
            self.pick(self.loops).before.append(lines.pop())
            self.results += [name] * (len(self.loops) == 1 and self.chance(0.4))
        if self.array_rate and self.chance(0.7):
            window = self.pick([[":"], [":"], self.window(axis, True)])
            value = self.row_value(array.is_float, axis, window)
            lines.append(f"{name}[{window[0]}] {self.word('= = = +=')} {value}")
        else:
            lines += self.loop(
                axis, lambda: [f"{self.element(array)} = {self.value(array.is_float)}"]
            )
        inputs, self.inputs = self.inputs, [*self.inputs, *[array] * 6]
        lines += self.loop(axis, self.store) if self.chance(0.5) else self.store()
        self.inputs = inputs
        return lines

    # ---- Numbers

    def temporary(self) -> Lines:
        number = Operand(self.fresh("t"), "", self.has_floats and self.chance(0.8))
        lines = [f"{number.name} = {self.value(number.is_float, 2)}"]
        if self.chance(0.3):
            lines += [
                f"if {self.condition()}:",
                f"    {number.name} = {self.leaf(number.is_float)}",
            ]
        self.scalars.append(number)
        return lines + self.store_of(number)

    def carry(self, is_float: bool, start: str, loop: Loop | None = None) -> Operand:
        """A number that outlasts the iterations of one of the loops around."""
        loop = loop or self.pick([self.loops[-1], *self.loops])
        loop.before.append(f"{(name := self.fresh('s'))} = {start}")
        loop.carried.append(number := Operand(name, "", is_float))
        return number

    def running(self, number: Operand, update: Lines) -> Lines:
        """The update, perhaps under a condition, and perhaps with a use of the value so far."""
        if self.chance(0.2):
            update = [f"if {self.condition()}:", *indented(update)]
        if self.chance(0.65):
            return update
        use = self.store_of(number)
        if self.chance(0.2):
            self.scalars.append(number)
        return self.pick([update + use, update + use, use + update])

    def accumulate(self) -> Lines:
        is_float = self.has_floats and self.chance(0.6)
        value, other = self.value(is_float), self.value(is_float, 0)
        updates = [f"S += {value}"] * 4 + [f"S = {value} + S", f"S -= {value}", f"S = {value} - S"]
        updates.append(f"S = S + {value} + {other}")
        if is_float:
            start = self.word("0 0.0 0.0 -0.0 0.1 scale float32(0) float64(1) x[0]")
            updates += [f"S = 0.5 * S + {value}", f"S *= 1 + 0.01 * {value}"]
        else:
            start = self.word("0 0 1 k int32(0) int64(5)")
            updates += [f"S += {self.condition()}", "S += 1", f"S += int({value})", f"S ^= {value}"]
            updates += [f"S |= {value}", f"S = (31 * S + {value}) % 1009"]
        number = self.carry(is_float, start)
        lines = [self.pick(updates).replace("S", number.name) for _ in range(self.pick([1, 1, 2]))]
        return self.running(number, lines)

    def induction(self) -> Lines:
        if self.has_floats and self.chance(0.2):
            number = self.carry(True, self.word("0.0 scale"))
            return [f"{number.name} += 0.1", *self.store_of(number)]
        number, array = self.carry(False, self.word("0 0 1 k")), self.pick(self.outputs)
        self.stored.append(array)
        amount = self.pick(["1", "1", "2", "-1", "k", "step", self.counters[-1].name])
        size = "n * m" if array.axes == "w" else array.axes[0]
        is_tight = len(self.loops) == 1 and amount == "1" and self.fits(self.loops[0].axes, size)
        index = f"{number.name} - 3" if is_tight else f"{number.name} % ({size})"
        place = f"{array.name}[{index}{', 0' * (len(array.axes) - 1)}]"
        lines = [f"{place} = {self.value(array.is_float)}", f"{number.name} += {amount}"]
        return self.rng.sample(lines, 2)

    def extreme(self) -> Lines:
        is_float, loop = self.has_floats and self.chance(0.85), self.pick(self.loops)
        starts = "-inf inf 0 0.0 -0.0 x[0] x[0] x[-1] nan" if is_float else "0 -5 k p[0] int32(3)"
        best, value = self.carry(is_float, self.word(starts), loop), self.value(is_float)
        s, test = best.name, self.word("> > < < >= <=")
        if self.chance(0.5):
            at = self.carry(False, self.word("0 -1"), loop).name
            test = self.pick([f"{value} {test} {s}"] * 4 + [f"not {s} {test} {value}"])
            sets = [f"{s} = {value}", f"{at} = {self.pick(self.counters).name}"]
            return self.running(best, [f"if {test}:", *indented(self.rng.sample(sets, 2))])
        function = self.word("max min max min maximum minimum fmax")
        forms = [f"{function}({s}, {value})"] * 2 + [f"{function}({value}, {s})"]
        forms.append(f"{value} if {value} {test} {s} else {s}")
        return self.running(best, [f"{s} = {self.pick(forms)}"])

    def last_value(self) -> Lines:
        if self.chance(0.3):
            flag, test = self.carry(False, self.word("True False")), self.condition()
            s = flag.name
            forms = [
                [f"{s} = {s} {self.word('and or')} ({test})"],
                [f"if {test}:", f"    {s} = True"],
            ]
            return self.running(flag, self.pick(forms))
        is_float = self.has_floats and self.chance(0.6)
        number = self.carry(is_float, self.word("0.0 x[0]" if is_float else "0 -1 p[0]"))
        value = self.pick([self.value(is_float), self.value(is_float), self.counters[-1].name])
        return self.running(number, [f"{number.name} = {value}"])

    def compact(self) -> Lines:
        count = self.carry(False, "0", loop := self.loops[-1]).name
        arrays = [x for x in self.outputs if x.axes == "w" or self.fits(x.axes, loop.axes)]
        arrays = [x for x in arrays if len(x.axes) == 1] or [
            x for x in self.outputs if x.axes == "n"
        ]
        self.stored.append(array := self.pick(arrays))
        test, value = self.condition(), self.value(array.is_float)
        store, step = f"{array.name}[{count}] = {value}", f"{count} += 1"
        if self.chance(0.2):
            return [store, f"if {test}:", f"    {step}"]
        return [f"if {test}:", *indented([store, step])]

    # ---- Control

    def branch(self) -> Lines:
        lines = [f"if {self.condition()}:", *indented(self.block(1))]
        return [*lines, "else:", *indented(self.block(1))] if self.chance(0.4) else lines

    def leave(self) -> Lines:
        if self.chance(0.6):
            return [f"if {self.condition()}:", "    continue", *self.store()]
        return [f"if {self.rare_condition()}:", "    break", *self.store()]

    def fail(self) -> Lines:
        if self.chance(0.3):
            # Its subscripts are in range, since either of a statement's two errors may come first.
            root = [f"math.sqrt(x[{self.plain('n')}] + 4)"] * ("float" in self.dtypes["y"])
            value = self.pick([f"7 // (int(p[{self.plain('n')}]) % 5)", *root])
            return [f"y[{self.plain('n')}] = {value}"]
        message, test = repr(self.fresh("fault ")), self.rare_condition()
        if self.chance(0.4):
            return [f"assert not {test}, {message}"]
        return [f"if {test}:", f"    raise {self.word('ValueError IndexError')}({message})"]

    def statement(self) -> Lines:
        self.spend()
        kinds = {kind: weight for kind, weight in self.kinds.items() if weight}
        if len(self.costs) > 8 or len(self.counters) > 2:
            kinds = {k: w for k, w in kinds.items() if k not in (self.branch, self.scratch)}
        return self.rng.choices(list(kinds), list(kinds.values()))[0]()

    def block(self, most: int, depth: int = 0) -> Lines:
        """Statements, with loops to this depth among them. Their numbers then go out of use."""
        scalars, lines = list(self.scalars), []
        if depth:
            lines += self.statement() if self.chance(0.2) else []
            for _ in range(self.pick([1, 1, 1, 1, 2])):
                lines += self.general(depth)
        for _ in range(self.chance(0.2) if depth else self.rng.randint(1, most)):
            lines += self.statement()
        self.scalars = scalars
        return lines

    def around(
        self, head: Lines, axes: str, new: list[Counter], body: Callable[[], Lines]
    ) -> Lines:
        """A loop, between the starts of the numbers that it carries and their uses."""
        scalars, counters = list(self.scalars), self.counters
        self.loops.append(loop := Loop(axes))
        self.counters = counters + new
        self.spend()
        lines = [*head, *indented(body())]
        self.loops.pop()
        self.scalars, self.counters = scalars, counters
        for number in loop.carried:
            if self.loops:
                lines += self.store_of(number)
            else:
                self.results.append(f"{'float64' if number.is_float else 'int64'}({number.name})")
        return loop.before + lines

    def loop(self, axis: str, body: Callable[[], Lines], bounds: str = "") -> Lines:
        i = self.fresh("i")
        drawn, counter = self.bounds(i, axis)
        head = [f"for {i} in range({bounds or drawn}):"]
        if bounds:
            counter = Counter(i, axis)
        elif drawn == axis and self.chance(0.06):
            head = [f"{i} = -1", f"while {i} < {axis} - 1:", f"    {i} += 1"]
        elif drawn == axis and self.chance(0.1):
            array = self.pick([x for x in self.inputs + self.stored if x.axes == axis])
            item = Operand(self.fresh("t"), "", array.is_float)
            self.scalars.append(item)
            head = [f"for {i}, {item.name} in enumerate({array.name}):"]
            lines = self.around(head, axis, [counter], body)
            self.scalars.remove(item)
            return lines
        return self.around(head, axis, [counter], body)

    # ---- Nests

    def general(self, depth: int = 0) -> Lines:
        depth = depth or self.pick([1, 1, 2] if self.array_rate else [1, 1, 2, 2, 2, 3])
        if depth == 2 and not self.counters and self.chance(0.06):
            i, j = self.fresh("i"), self.fresh("i")
            head, counters = [f"for {i}, {j} in ndindex(n, m):"], [Counter(i, "n"), Counter(j, "m")]
            return self.around(head, "nm", counters, lambda: self.block(3))
        unused = [axis for axis in "nm" if all(c.axis != axis for c in self.counters)]
        axis = unused[0] if unused and self.chance(0.8) else self.word("n m")
        return self.loop(axis, lambda: self.block(self.pick([1, 2, 3]), depth - 1))

    def perhaps_more(self, lines: Lines) -> Lines:
        """A well-known loop's body, at times with a statement that may spoil it."""
        self.spend(2)
        if self.chance(0.75):
            return lines
        extra = self.block(1) if self.counters else self.store()
        return self.pick([lines + extra, extra + lines])

    def table(self) -> Lines:
        """Cells that need their neighbours, as in dynamic programming or Gauss-Seidel."""
        self.stored.append(array := self.outputs[0])
        reach = self.pick([1, 1, 1, 2])

        def cell() -> Lines:
            i, j = (
                counter.name for counter in sorted(self.counters[-2:], key=lambda c: c.axis != "n")
            )
            usual = [(-1, 0), (0, -1), (-1, -1)]
            offsets = self.rng.sample(usual, self.pick([2, 3]))
            for _ in range(self.pick([0, 0, 1, 2])):
                offsets.append((self.rng.randint(-reach, reach), self.rng.randint(-reach, reach)))
            cells = [f"b[{i} + {p}, {j} + {q}]".replace("+ -", "- ") for p, q in offsets]
            mixed = f"({' + '.join(cells)}) {'* 0.3' if array.is_float else '% 101'}"
            best = f"{self.word('max min')}({', '.join(cells)})"
            value = self.pick([mixed, best, f"({cells[0]} if {self.condition()} else {best})"])
            return self.perhaps_more([f"b[{i}, {j}] = {value} + {self.leaf(array.is_float)}"])

        def bounds(axis: str) -> str:
            rising = f"{reach}, {axis} - {reach}"
            return self.pick([rising] * 4 + [f"{axis} - {reach + 1}, {reach - 1}, -1"])

        outer, inner = self.word("nm nm nm mn")
        return self.loop(outer, lambda: self.loop(inner, cell, bounds(inner)), bounds(outer))

    def stencil(self, target: Operand, source: Operand) -> Lines:
        reach = self.pick([1, 1, 1, 2])
        offsets = [
            [self.rng.randint(-reach, reach) for _ in source.axes]
            for _ in range(self.pick([2, 3, 5]))
        ]
        forcing = [
            x for x in self.inputs if x.axes == source.axes and x.is_float <= target.is_float
        ]

        def update(at: Callable[[int, int], str]) -> Lines:
            def place(array: Operand, offset: list[int]) -> str:
                return f"{array.name}[{', '.join(at(k, d) for k, d in enumerate(offset))}]"

            centre = [0] * len(source.axes)
            terms = [place(source, offset) for offset in offsets]
            terms += [place(x, centre) for x in forcing[:1] if self.chance(0.3)]
            value = f"({' + '.join(terms)}) {'* 0.3' if source.is_float else '% 101'}"
            return [f"{place(target, centre)} {self.word('= = = +=')} {value}"]

        if self.chance(0.7):
            self.stores_rows = True
            self.spend(_ARRAY_COST)
            return update(lambda _, d: f"{reach + d}:{d - reach or ''}")

        def nest(axes: str) -> Lines:
            if axes:
                return self.loop(axes[0], lambda: nest(axes[1:]), f"{reach}, {axes[0]} - {reach}")
            self.spend(2)
            return update(lambda k, d: f"{self.counters[k].name} + {d}".replace("+ -", "- "))

        return nest(source.axes)

    def time_steps(self) -> Lines:
        names = self.word("bc bc yz")
        self.dtypes[names[1]] = self.dtypes[names[0]]
        self.outputs = [
            dataclasses.replace(x, is_float="float" in self.dtypes[x.name])
            if x.name in set(names)
            else x
            for x in self.outputs
        ]
        old, new = (x for x in self.outputs if x.name in set(names))
        self.stored += [old, new]
        u, v, t = old.name, new.name, self.fresh("i")

        def step() -> Lines:
            lines = self.stencil(old if self.chance(0.15) else new, old)
            if self.chance(0.25):
                self.stores_rows = True
                edges = [
                    f"{v}[0] = {v}[1]",
                    f"{v}[-1] = {v}[1]",
                    f"{v}[0] = {t}",
                    f"{v}[n // 2] += 1",
                ]
                lines.append(self.pick(edges))
            if until_settled:
                lines.append(f"change = float64(max(absolute({v} - {u})))")
            if self.chance(0.3):
                return self.perhaps_more(lines + self.stencil(old, new))
            copy = self.chance(0.3)
            self.stores_rows |= copy
            return self.perhaps_more([*lines, f"{u}[:] = {v}" if copy else f"{u}, {v} = {v}, {u}"])

        head = [f"for {t} in range(steps):"]
        if until_settled := self.chance(0.2):
            head = [f"{t}, change = 0, inf", f"while change > 2 and {t} < steps:", f"    {t} += 1"]
            self.results.append(t)
        copies = [f"{u}, {v} = {u}.copy(), {v}.copy()"] * self.chance(0.5)
        self.results += [u, v] * len(copies)
        return copies + self.around(head, "s", [], step)

    def product(self) -> Lines:
        """A matrix product, with its loops in any order, and perhaps only a triangle of it."""
        self.square = True
        self.stored.append(array := self.outputs[0])

        def term() -> Lines:
            i, j, k = (counter.name for counter in self.rng.sample(self.counters, 3))
            left, right = (self.word("a a c e b" if self.feedback else "a c e") for _ in range(2))
            value = f"{left}[{i}, {k}] * {right}[{self.pick([f'{k}, {j}', f'{j}, {k}'])}]"
            if any("float" in self.dtypes[x] for x in (left, right)) and not array.is_float:
                value = f"p[{k}] * p[{j}]"
            least = f"= min(b[{i}, {j}], {value.replace('*', '+')})"
            return self.perhaps_more([f"b[{i}, {j}] {self.pick([f'+= {value}'] * 3 + [least])}"])

        return self.loop("n", lambda: self.loop("n", lambda: self.loop("n", term)))

    def sweep(self) -> Lines:
        """In order along one axis, around or inside independent work along the other."""
        self.stored.append(array := self.outputs[0])
        along, across = self.word("nm nm mn")
        bounds, back = self.pick([(f"1, {along}", "- 1"), (f"{along} - 2, -1, -1", "+ 1")])
        factor = "0.7" if array.is_float else "3"

        def step() -> Lines:
            names = {counter.axis: counter.name for counter in self.counters}
            t, j = names[along], names.get(across, ":")
            beside = j if j == ":" or not self.chance(self.irregularity) else f"{j} - 1"
            here, there = (
                ", ".join(pair if along == "n" else pair[::-1])
                for pair in ([t, j], [f"{t} {back}", beside])
            )
            term = self.value(array.is_float)
            if j == ":":
                self.stores_rows = True
                self.spend(_ARRAY_COST)
                term = self.row_value(array.is_float, across, [":"])
            return self.perhaps_more([f"b[{here}] = {factor} * b[{there}] + ({term})"])

        if self.chance(0.4):
            return self.loop(along, step, bounds)
        if self.chance(0.5):
            return self.loop(along, lambda: self.loop(across, step), bounds)
        return self.loop(across, lambda: self.loop(along, step, bounds))

    def eliminate(self) -> Lines:
        """Each pivot changes the rows after it, or by a slip its own row too."""
        self.square = self.stores_rows = True
        self.stored.append(array := self.outputs[0])

        def row() -> Lines:
            k, i = (counter.name for counter in self.counters)
            factor = f"b[{i}, {k}] {'/ (absolute(b[K, K]) + 9)' if array.is_float else '% 3'}"
            start = self.pick([k, f"{k} + 1"])
            if self.chance(0.5):
                self.spend(_ARRAY_COST)
                update = [f"b[{i}, {start}:] -= factor * b[{k}, {start}:]"]
            else:
                self.spend(1, "n")
                update = [f"for j in range({start}, n):", f"    b[{i}, j] -= factor * b[{k}, j]"]
            return self.perhaps_more([f"factor = {factor.replace('K', k)}", *update])

        def pivot() -> Lines:
            k = self.counters[0].name
            return self.loop("n", row, self.pick([f"{k} + 1, n"] * 3 + [f"{k}, n", k, "n"]))

        return self.loop("n", pivot, "n")

    def vouched(self) -> Lines:
        """A `prange` that keeps its word: it stores by a permutation, and its sums are exact."""
        self.is_vouched, self.feedback = True, 0
        i, (array, _, line, _, _) = self.fresh("i"), self.outputs

        def cell() -> Lines:
            j, operator = self.counters[-1].name, self.word("= +=")
            return [f"b[order[{i}], {j}] {operator} {self.value(array.is_float)}"]

        def body() -> Lines:
            lines = [f"y[order[{i}]] {self.word('= +=')} {self.value(line.is_float)}"]
            if self.chance(0.5):
                lines.append(f"{self.carry(True, '0.0').name} += h[{i}]")
            return lines + self.loop("m", cell) if self.chance(0.5) else lines

        return self.around([f"for {i} in prange(n):"], "n", [Counter(i, "n")], body)

    def other_arrays(self) -> Lines:
        """Adds a flat array, fields of records, and views of the arrays that there are."""
        lines = []
        b, _, y, _, _ = self.outputs
        if self.chance(0.25):
            lines.append(f"w = {self.word('flat flat b')}.reshape(-1)")
            self.outputs += [Operand("w", "w", b.is_float)] * 2
        if self.chance(0.1):
            self.outputs += [Operand("r['q']", "n", True), Operand("r['r']", "n", False)]
            self.inputs += self.outputs[-2:]
        if self.chance(0.2):
            views = [("y[::-1]", y, "n"), ("y[:]", y, "n"), ("b[:, 0]", b, "n"), ("b[-1]", b, "m")]
            views += [("b[::-1]", b, "nm"), ("b[:, ::-1]", b, "nm"), ("b.T", b, "mn")]
            text, base, axes = self.pick(views + [("diagonal(b)", b, "n")] * self.square)
            lines.append(f"view = {text}")
            self.inputs += [view := Operand("view", axes, base.is_float)] * 2
            self.outputs += [view] * (self.chance(0.5) and "diagonal" not in text)
        return lines

    def body(self) -> Lines:
        if self.chance(0.03):
            lines = self.vouched()
        else:
            lines = self.other_arrays()
            special = [self.table, self.time_steps, self.sweep, self.product, self.eliminate]
            lines += self.rng.choices([self.general, *special], [26, 4, 4, 3, 1.5, 1.5])[0]()
        if self.chance(0.15):
            lines += self.general()
        return lines + [f"return {', '.join(self.results)}"] * bool(self.results)
