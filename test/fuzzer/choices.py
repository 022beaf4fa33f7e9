"""The random choices that generators make."""

import random
from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")


class Choices:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng

    def pick(self, choices: Sequence[T]) -> T:
        return self.rng.choice(choices)

    def word(self, words: str) -> str:
        return self.pick(words.split())

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability


def indented(lines: list[str]) -> list[str]:
    return [f"    {line}" for line in lines]
