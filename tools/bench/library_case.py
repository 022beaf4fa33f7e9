"""A row of the suite `library`."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from catalogue import Array

Maker = Callable[[np.random.Generator], list[Array]]


@dataclass
class Case:
    # An expression of `a`, `b` and `c`, or a program that defines `f`. It may use `np`.
    text: str
    # Makes the arguments, which may also be Python numbers.
    make: Callable[[np.random.Generator], list[Array] | list[Array | float]]
    # NumPy and CuPy run `text` unless they have their own here. "scipy" and "torch" run only if
    # they do, and call themselves by those names. None leaves a peer out.
    peers: dict[str, str | None] = field(default_factory=dict)
    # Turns a side's results into what all sides must agree on, such as eigenvalues alone.
    comparable: Callable[[list[Array]], list[Array]] = list
    # In place of `text`, in the table.
    title: str = ""
    # The arguments and results are NumPy arrays, so a GPU's time includes the copies.
    on_host: bool = False
