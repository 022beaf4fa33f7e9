"""Random `@elementwise` functions, which branch and loop.

Every variable has one type, and so has the result. `numbers` mixes them.
"""

import random

VARIABLES = ["x", "y", "t"]


class ElementFunction:
    def __init__(self, rng: random.Random, dtype: str, has_table: bool) -> None:
        self.rng, self.dtype, self.has_table = rng, dtype, has_table
        self.has_local = rng.random() < 0.25
        self.counters: list[str] = []
        self.loops = 0

    def index(self, extent: str) -> str:
        if self.counters and self.rng.random() < 0.5:
            return f"{self.rng.choice(self.counters)} % {extent}"
        x = self.rng.choice(VARIABLES)
        if "float" in self.dtype:
            return f"int(({x} > 0)) % {extent}"
        return f"int({x} & 63) % {extent}"

    def value(self, depth: int = 2) -> str:
        pick = self.rng.choice
        if depth == 0 or self.rng.random() < 0.2:
            if self.has_table and self.rng.random() < 0.3:
                return f"table[{self.index('len(table)')}]"
            if self.has_local and self.rng.random() < 0.3:
                return f"local[{self.index('3')}]"
            return pick(VARIABLES)
        x, y = self.value(depth - 1), self.value(depth - 1)
        operators = "+ - * /" if "float" in self.dtype else "+ - * // % & | ^ >> <<"
        return pick(
            [
                f"({x} {pick(operators.split())} {y})",
                f"({x} {pick(operators.split())} {pick(['1', '2', '3', '7', *self.counters])})",
                f"({x} if {self.condition(depth - 1)} else {y})",
                f"{pick(['-', 'abs'])}({x})",
            ]
        )

    def condition(self, depth: int = 1) -> str:
        pick = self.rng.choice
        if depth and self.rng.random() < 0.3:
            return f"({self.condition(0)} {pick(['and', 'or', 'and not'])} {self.condition(0)})"
        other = pick([self.value(0), "0", "3", *self.counters])
        return f"{self.value(depth)} {pick(['<', '<=', '>', '==', '!='])} {other}"

    def loop(self, depth: int) -> list[str]:
        self.loops += 1
        counter = f"n{self.loops}"
        bound = self.rng.choice(["3", "18", self.index("5"), f"1, {self.index('7')}, 2"])
        head = [f"for {counter} in range({bound}):"]
        if self.rng.random() < 0.4:
            test = f"while {counter} < 6 and {self.condition()}:"
            head = [f"{counter} = 0", test, f"    {counter} += 1"]
        self.counters.append(counter)
        body = self.block(depth - 1)
        self.counters.pop()
        return head + body

    def statement(self, depth: int) -> list[str]:
        pick, chance = self.rng.choice, self.rng.random()
        if depth and chance < 0.25:
            otherwise = pick(["", "else:", f"elif {self.condition()}:"])
            rest = [otherwise, *self.block(depth - 1)] if otherwise else []
            return [f"if {self.condition()}:", *self.block(depth - 1), *rest]
        if depth and chance < 0.45:
            return self.loop(depth)
        if chance < 0.6:
            exits = [f"return {self.value(1)}", *(["break", "continue"] if self.counters else [])]
            return [f"if {self.condition()}:", f"    {pick(exits)}"]
        if chance < 0.65:
            return ["x, y = y, x"]
        if self.has_local and chance < 0.8:
            return [f"local[{self.index('3')}] = {self.value()}"]
        return [f"{pick(VARIABLES)} {pick(['=', '=', '+='])} {self.value()}"]

    def block(self, depth: int, most: int = 2) -> list[str]:
        count = self.rng.randint(1, most)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth)]

    def text(self, name: str) -> str:
        parameters = "x, y, table: array" if self.has_table else "x, y"
        lines = ["@elementwise", f"def {name}({parameters}):", "    t = x"]
        if self.has_local:
            lines.append("    local = array([x, y, y])")
        return "\n".join([*lines, *self.block(2, 3), f"    return {self.value(1)} + t"])
