"""Random functions of single numbers, whose variables differ in type from path to path.

They hold Python's ints, some near the limits of an int64, Python's floats, and NumPy scalars.
"""

import random

VARIABLES = ["p", "q", "r"]
LARGE = [2**63 - 1, 2**63 - 4, -(2**63), 3 - 2**63, 2**62 + 1, -(2**62) - 3, 2**53 + 1, 3037000500]


class NumberFunction:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.large_rate = rng.choice([0, 0.1, 0.3])
        self.counters: list[str] = []
        self.loops = 0

    def word(self, words: str) -> str:
        return self.rng.choice(words.split())

    def leaf(self) -> str:
        if self.rng.random() < self.large_rate:
            return self.rng.choice(["big", "big", f"({self.rng.choice(LARGE)})"])
        constant = self.word("0 1 2 7 100 1000 (-1) 0.0 0.5 0.1 inf True")
        return self.rng.choice([*VARIABLES * 2, "x", "y", constant, constant, *self.counters])

    def integer(self, depth: int) -> str:
        if depth <= 0:
            return self.rng.choice(["big", "int(y)", f"int({self.leaf()})", *self.counters])
        a, b = self.integer(depth - 1), self.integer(depth - 1)
        return self.rng.choice(
            [
                f"({a} {self.word('+ - * & ^')} {b})",
                f"({a} % {self.word('4 10 40 1000003')} {self.word('+ -')} {b} % 10)",
                f"({a} {self.word('// % >> << *')} {self.word('2 3 4')})",
                f"({a} ** {self.word('2 3')})",
            ]
        )

    def value(self, depth: int = 2) -> str:
        if depth == 0 or self.rng.random() < 0.2:
            return self.leaf()
        a, b = self.value(depth - 1), self.value(depth - 1)
        return self.rng.choice(
            [
                *[f"({a} {self.word('+ + - * * / // %')} {b})"] * 4,
                *[f"{self.word('min max')}({a}, {b})"] * 2,
                f"({a} if {self.condition(depth - 1)} else {b})",
                f"({a} {self.word('and or')} {b})",
                f"{self.word('- builtins.abs float builtins.round')}({a})",
                f"{self.word('math.floor math.fabs float32 sqrt')}(builtins.abs({a}) + 0.5)",
                self.integer(depth - self.rng.randint(0, 1)),
            ]
        )

    def condition(self, depth: int = 1) -> str:
        return f"{self.value(depth)} {self.word('< <= > == !=')} {self.leaf()}"

    def statement(self, depth: int) -> list[str]:
        chance = self.rng.random()
        if depth and chance < 0.35:
            rest = ["else:", *self.block(depth - 1)] if self.rng.random() < 0.4 else []
            return [f"if {self.condition()}:", *self.block(depth - 1), *rest]
        if depth and chance < 0.55:
            self.loops += 1
            head = f"for n{self.loops} in range({self.word('2 17 big%3 int(y>0)*2')}):"
            self.counters.append(f"n{self.loops}")
            body = self.block(depth - 1)
            self.counters.pop()
            return [head, *body]
        if self.counters and chance < 0.62:
            return [f"if {self.condition(0)}:", f"    {self.word('break continue')}"]
        return [f"{self.rng.choice(VARIABLES)} = {self.value(self.rng.randint(0, 2))}"]

    def block(self, depth: int, most: int = 2) -> list[str]:
        count = self.rng.randint(1, most)
        return [f"    {line}" for _ in range(count) for line in self.statement(depth)]

    def text(self, name: str) -> str:
        starts = ", ".join(self.word("0 0.0 1 -1 0.1 inf x y big") for _ in VARIABLES)
        lines = [f"def {name}(x, y, big):", f"    {', '.join(VARIABLES)} = {starts}"]
        return "\n".join([*lines, *self.block(2, 3), f"    return observed({self.value(1)})"])
