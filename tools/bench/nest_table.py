"""The columns of the suites `nests` and `programs`, for printing and for publishing."""

from collections.abc import Callable
from typing import Any, NamedTuple

Row = dict[str, Any]

TARGETS = {"cpu": "Ours", "cuda": "CUDA", "opencl": "OpenCL"}


def figure(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{value:,.0f}"


class Column(NamedTuple):
    heading: str
    value: Callable[[Row], float]

    def cell(self, row: Row) -> str:
        """Empty for a program that was not run in that way."""
        try:
            return figure(self.value(row))
        except KeyError:
            return ""


def median(row: Row, side: str) -> float:
    return row["seconds"][side]["median"]


def nest_columns(suite: str, targets: list[str]) -> list[Column]:
    def milliseconds(name: str, side: str) -> Column:
        return Column(f"{name}, ms", lambda row: 1e3 * median(row, side))

    def ratio(heading: str, over: str, under: str) -> Column:
        return Column(heading, lambda row: median(row, over) / median(row, under))

    ours = f"arrjit-{targets[0]}"
    columns = [milliseconds(TARGETS.get(target, target), f"arrjit-{target}") for target in targets]
    if targets == ["cpu"]:
        columns.append(ratio("Numba / ours", "numba", ours))
    elif suite == "programs":
        columns.append(ratio("NumPy / ours", "numpy", ours))
    if suite == "nests":
        columns.append(ratio("Ours / twin", ours, "arrjit-twin"))
        columns.append(ratio("Unblocked / ours", "arrjit-unblocked", ours))
    return [
        *columns,
        Column("Compile, ms", lambda row: 1e3 * row["compile"]["parallel"]),
        Column("Over in order", lambda r: r["compile"]["parallel"] / r["compile"]["in order"]),
    ]
