"""Writes the CPU's tables and chart in docs/performance.md, and the README's headline.

Its arguments are the JSON files that tools/bench wrote. Each piece goes between the comments
`<!-- bench:NAME -->` and `<!-- /bench -->`.
"""

import argparse
import json
import math
import re
import statistics
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from workloads import CPU_ELEMENTS
from workloads import WORKLOADS as STANDARD

Row = dict[str, Any]

ROOT = Path(__file__).parents[2]
OURS = "arrjit-cpu"
PEERS = {"numpy": "NumPy", "numexpr": "numexpr", "numba": "Numba", "jax": "JAX", "torch": "torch"}
COLOURS = {"fresh": "#2b6cb0", "reused": "#dd8a2e"}


def median(row: Row, side: str) -> float:
    return row["seconds"][side]["median"]


def figure(value: float) -> str:
    return f"{value:.3g}" if value < 1000 else f"{value:,.0f}"


def best_peer(row: Row) -> str:
    return min((peer for peer in PEERS if peer in row["seconds"]), key=lambda p: median(row, p))


def ratio(row: Row) -> float:
    return median(row, best_peer(row)) / median(row, OURS)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], align: str = "--:") -> str:
    lines = [headings, ["---"] + [align] * (len(headings) - 1), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


class Results:
    def __init__(self, paths: list[Path]) -> None:
        runs = [run for path in paths for run in json.loads(path.read_text())]
        self.runs = [run for run in runs if list(run["devices"]) == ["cpu"]]

    def rows(self, suite: str, mode: str = "fresh") -> list[Row]:
        runs = [run for run in self.runs if (run["suite"], run["mode"]) == (suite, mode)]
        if not runs:
            raise SystemExit(f"the files hold no {mode} run of the suite '{suite}'")
        return [row for run in runs for row in run["rows"]]

    def speed(self, mode: str, standard: bool = True) -> dict[str, Row]:
        return {
            row["workload"]: row
            for row in self.rows("speed", mode)
            if row["elements"] == CPU_ELEMENTS and (row["workload"] in STANDARD) == standard
        }

    def mean_ratio(self, mode: str) -> float:
        return statistics.geometric_mean(map(ratio, self.speed(mode).values()))

    def triads(self) -> list[Row]:
        rows = [row for row in self.rows("speed") if row["workload"] == "triad"]
        return sorted(rows, key=lambda row: row["elements"])


def comparison(row: Row) -> list[str]:
    peer = best_peer(row)
    ours, theirs = (figure(1e3 * median(row, side)) for side in (OURS, peer))
    return [ours, f"{theirs} ({PEERS[peer]})", f"{ratio(row):.2f}"]


def rates(row: Row) -> list[str]:
    return [f"{row['bytes'] / median(row, side) / 1e9:.0f}" for side in (OURS, "copy")]


def standard_table(results: Results) -> str:
    fresh, reused = results.speed("fresh"), results.speed("reused")
    rows = [
        [f"`{name}`", *comparison(fresh[name]), *comparison(row), *rates(row)]
        for name, row in reused.items()
    ]
    means = [cell for mode in COLOURS for cell in ("", "", f"{results.mean_ratio(mode):.2f}")]
    headings = [cell for mode in ("Fresh", "Reused") for cell in (f"{mode}, ms", "Best", "Ratio")]
    return table(
        ["Workload", *headings, "GB/s", "Copy"], [*rows, ["Geometric mean", *means, "", ""]]
    )


def extra_table(results: Results) -> str:
    rows = results.speed("reused", standard=False)
    return table(
        ["Workload", "Reused, ms", "Best", "Ratio", "GB/s", "Copy"],
        ([f"`{name}`", *comparison(row), *rates(row)] for name, row in rows.items()),
    )


def sizes_table(results: Results) -> str:
    rows = results.triads()
    sides = {OURS: "arrjit"} | PEERS
    return table(
        ["`triad`, µs", *(f"{row['elements']:,}" for row in rows)],
        (
            [name, *(figure(1e6 * median(row, side)) for row in rows)]
            for side, name in sides.items()
            if all(side in row["seconds"] for row in rows)
        ),
    )


def goals_table(results: Results) -> str:
    fresh, reused = (results.mean_ratio(mode) for mode in COLOURS)
    least = min(results.speed("reused").values(), key=ratio)
    lead = min(
        median(row, peer) / median(row, OURS)
        for row in results.triads()
        for peer in ("numpy", "numexpr")
    )
    compiled = [row for row in results.rows("compile") if row["workload"] in STANDARD]
    ours, jax = (1e3 * statistics.median(median(r, s) for r in compiled) for s in (OURS, "jax"))
    call, numba = (1e6 * median(results.rows("overhead")[0], side) for side in (OURS, "numba"))
    largest = max(results.rows("footprint"), key=lambda row: row["share"])
    steepest = max(results.rows("scaling"), key=lambda row: row["times"])
    usual = statistics.median(row["times"] for row in results.rows("scaling"))
    goals = [
        ("Fresh ratio, geometric mean", "3.0 or more", f"{fresh:.2f}", fresh >= 3),
        ("Reused ratio, geometric mean", "1.6 or more", f"{reused:.2f}", reused >= 1.6),
        (
            "Reused ratio, least",
            "0.95 or more",
            f"{ratio(least):.2f} (`{least['workload']}`)",
            ratio(least) >= 0.95,
        ),
        ("`triad` against NumPy and numexpr, least of any size", "over 1", f"{lead:.2f}", lead > 1),
        (
            "Compile time over JAX's, medians",
            "0.33 or less",
            f"{ours / jax:.2f} ({ours:.1f} ms and {jax:.1f} ms)",
            3 * ours <= jax,
        ),
        (
            "A warm call on 16 elements, over Numba's",
            "1.5 or less",
            f"{call / numba:.2f} ({call:.2f} µs and {numba:.2f} µs)",
            call <= 1.5 * numba,
        ),
        (
            "Memory beyond inputs and results, most",
            "under 5%",
            f"{largest['share']:.1%} (`{largest['workload']}`)",
            largest["share"] < 0.05,
        ),
        (
            "Time for ten times the elements, most",
            "11 times or less",
            f"{steepest['times']:.1f} (`{steepest['workload']}`; median {usual:.1f})",
            steepest["times"] <= 11,
        ),
    ]
    rows = ([*cells, "yes" if met else "**no**"] for *cells, met in goals)
    return table(["Measure", "Goal", "Measured", "Met"], rows, align="---")


def machine(results: Results) -> str:
    run = next(run for run in results.runs if run["suite"] == "speed")
    peers = ", ".join(f"{PEERS[name]} {version}" for name, version in run["versions"].items())
    return textwrap.fill(f"{run['devices']['cpu']}, {run['threads']} threads. Peers: {peers}.", 100)


def headline(results: Results) -> str:
    fresh, reused = (results.mean_ratio(mode) for mode in COLOURS)
    peers = {peer for row in results.speed("fresh").values() for peer in row["seconds"]}
    *others, last = (name for peer, name in PEERS.items() if peer in peers)
    return textwrap.fill(
        f"Over {len(results.speed('fresh'))} workloads on {results.runs[0]['threads']} CPU cores, "
        f"arrjit is {fresh:.1f} times as fast as the best of {', '.join(others)} and {last} on "
        f"each, or {reused:.1f} times when nobody pays for page faults (geometric means).",
        100,
    )


def chart(results: Results) -> str:
    """A pair of bars for each workload, from a ratio of 1, on a logarithmic axis."""
    speeds = {mode: results.speed(mode) for mode in COLOURS}
    ratios = [ratio(row) for rows in speeds.values() for row in rows.values()]
    low, high = math.floor(math.log2(min(*ratios, 1))), math.ceil(math.log2(max(*ratios, 2)))
    left, span, top, pitch = 120, 520, 36, 26
    bottom = top + pitch * len(speeds["fresh"])

    def x(value: float) -> float:
        return round(left + span * (math.log2(value) - low) / (high - low), 1)

    def text(at: float, y: float, words: str, anchor: str = "start", fill: str = "#222") -> str:
        return f'<text x="{at:g}" y="{y}" text-anchor="{anchor}" fill="{fill}">{words}</text>'

    parts = [text(left, 20, "The best peer's time over arrjit's")]
    for tick in (2.0**power for power in range(low, high + 1)):
        stroke = "#222" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x(tick)} {top}V{bottom}" stroke="{stroke}"/>')
        parts.append(text(x(tick), bottom + 16, f"{tick:g}", "middle"))
    for k, name in enumerate(speeds["fresh"]):
        parts.append(text(left - 8, top + pitch * k + 17, name, "end"))
    for place, (mode, colour) in enumerate(COLOURS.items()):
        parts.append(text(left + span - 110 + 55 * place, 20, f"■ {mode}", fill=colour))
        for k, row in enumerate(speeds[mode].values()):
            y = top + pitch * k + 8 + 10 * place
            bar = f"M{x(1)} {y}H{x(ratio(row))}"
            parts.append(f'<path d="{bar}" stroke="{colour}" stroke-width="9"/>')
    size = f'width="{left + span + 24}" height="{bottom + 28}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


PIECES = {
    "machine": machine,
    "goals": goals_table,
    "standard": standard_table,
    "extra": extra_table,
    "sizes": sizes_table,
    "headline": headline,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    results = Results(parser.parse_args().files)
    written = {ROOT / "docs/performance.svg": chart(results)}
    for page in (ROOT / "docs/performance.md", ROOT / "README.md"):
        written[page] = re.sub(
            r"(<!-- bench:(\w+) -->).*?(<!-- /bench -->)",
            lambda found: f"{found[1]}\n{PIECES[found[2]](results)}\n{found[3]}",
            page.read_text(),
            flags=re.DOTALL,
        )
    for path, text in written.items():
        path.write_text(text)


if __name__ == "__main__":
    main()
