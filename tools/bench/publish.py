"""Writes the tables and chart in docs/performance.md, and the README's headline.

Its arguments are the JSON files that tools/bench wrote, on the CPU, on a GPU or both. Each piece
goes between the comments `<!-- bench:NAME -->` and `<!-- /bench -->`, and stays as it is if its
suites were not run.
"""

import argparse
import json
import math
import re
import statistics
import textwrap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from nest_table import figure, median, nest_columns
from workloads import CPU_ELEMENTS
from workloads import WORKLOADS as STANDARD

Row = dict[str, Any]

ROOT = Path(__file__).parents[2]
OURS = "arrjit-cpu"
PEERS = {"numpy": "NumPy", "numexpr": "numexpr", "numba": "Numba", "jax": "JAX", "torch": "torch"}
GPU_PEERS = {"cupy": "CuPy", "jax": "JAX", "torch": "torch"}
# From this ratio up to 1, a result is within the noise.
TIE = 0.9
COLOURS = {"fresh": "#2b6cb0", "reused": "#dd8a2e"}


def best_peer(row: Row) -> str:
    return min(
        (peer for peer in PEERS | GPU_PEERS if peer in row["seconds"]), key=lambda p: median(row, p)
    )


def ratio(row: Row) -> float:
    return median(row, best_peer(row)) / median(row, OURS)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], align: str = "--:") -> str:
    lines = [headings, ["---"] + [align] * (len(headings) - 1), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


class NotMeasured(Exception):
    pass


class Results:
    def __init__(self, paths: list[Path], target: str) -> None:
        runs = [run for path in paths for run in json.loads(path.read_text())]
        self.runs = [run for run in runs if target in run["devices"]]

    def rows(self, suite: str, mode: str = "fresh") -> list[Row]:
        runs = [run for run in self.runs if (run["suite"], run["mode"]) == (suite, mode)]
        if not runs:
            raise NotMeasured(f"the files hold no {mode} run of the suite '{suite}'")
        return [row for run in runs for row in run["rows"]]

    def first(self, suite: str) -> Row:
        if not (runs := [run for run in self.runs if run["suite"] == suite]):
            raise NotMeasured(f"the files hold no run of the suite '{suite}'")
        return runs[0]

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


def verdicts(goals: Iterable[tuple[str, str, str, bool]]) -> str:
    rows = ([*cells, "yes" if met else "**no**"] for *cells, met in goals)
    return table(["Measure", "Goal", "Measured", "Met"], rows, align="---")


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
    return verdicts(goals)


def machine(results: Results) -> str:
    run = results.first("speed")
    peers = ", ".join(f"{PEERS[name]} {version}" for name, version in run["versions"].items())
    return textwrap.fill(f"{run['devices']['cpu']}, {run['threads']} threads. Peers: {peers}.", 100)


def summary(ratios: Iterable[float]) -> str:
    """A cell of the README's table."""
    ratios = list(ratios)
    losses = sum(each < TIE for each in ratios)
    mean = statistics.geometric_mean(ratios)
    return f"**{mean:.3g}**; {losses} of {len(ratios)} lose, least {min(ratios):.2f}"


def loops_summary(suites: Sequence[str], peer: str, target: str) -> Callable[[Results], str]:
    return lambda results: summary(
        median(row, peer) / median(row, f"arrjit-{target}")
        for suite in suites
        for row in results.rows(suite)
    )


def library_summary(target: str) -> Callable[[Results], str]:
    return lambda results: summary(
        row["advantage"][f"arrjit-{target}"] for row in results.rows("library")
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


def gpu_machine(results: Results) -> str:
    run = results.first("speed")
    peers = ", ".join(f"{GPU_PEERS[name]} {version}" for name, version in run["versions"].items())
    return textwrap.fill(f"{run['devices']['cuda']}. Peers: {peers}.", 100)


def gpu_ratio(row: Row) -> float:
    return median(row, best_peer(row)) / median(row, "arrjit-cuda")


def gpu_table(results: Results) -> str:
    def cells(row: Row) -> list[str]:
        peer, ours = best_peer(row), median(row, "arrjit-cuda")
        return [
            f"`{row['workload']}`",
            figure(1e3 * ours),
            figure(1e3 * median(row, "arrjit-opencl")),
            f"{figure(1e3 * median(row, peer))} ({GPU_PEERS[peer]})",
            f"{gpu_ratio(row):.2f}",
            figure(row["bytes"] / ours / 1e9),
            f"{median(row, 'copy') / ours:.0%}",
        ]

    headings = ["Workload", "CUDA, ms", "OpenCL, ms", "Best", "Ratio", "GB/s", "Of a copy"]
    contested = [row for row in results.rows("speed") if GPU_PEERS.keys() & row["seconds"].keys()]
    return table(headings, map(cells, contested))


def gpu_goals(results: Results) -> str:
    rows = [row for row in results.rows("speed") if row["workload"] in STANDARD]
    mean, least = statistics.geometric_mean(map(gpu_ratio, rows)), min(rows, key=gpu_ratio)
    shares = {row["workload"]: median(row, "copy") / median(row, "arrjit-cuda") for row in rows}
    scan = shares.pop("running_gain")
    # The other two are bound by arithmetic.
    slowest = min(shares.keys() - {"haversine", "nearest_centre"}, key=shares.__getitem__)
    opencl = statistics.geometric_mean(
        median(row, "arrjit-opencl") / median(row, "arrjit-cuda") for row in rows
    )
    compiled = [row for row in results.rows("compile") if row["workload"] in STANDARD]
    ours, jax = (
        1e3 * statistics.median(median(row, side) for row in compiled)
        for side in ("arrjit-cuda", "jax")
    )
    call, cupy = (1e6 * median(results.rows("overhead")[0], s) for s in ("arrjit-cuda", "cupy"))
    return verdicts(
        [
            ("Ratio, geometric mean", "1.1 or more", f"{mean:.2f}", mean >= 1.1),
            (
                "Ratio, least",
                "0.9 or more",
                f"{gpu_ratio(least):.2f} (`{least['workload']}`)",
                gpu_ratio(least) >= 0.9,
            ),
            (
                "Of a copy, least where memory is the limit",
                "90% or more",
                f"{shares[slowest]:.0%} (`{slowest}`)",
                shares[slowest] >= 0.9,
            ),
            ("Of a copy, `running_gain`", "75% or more", f"{scan:.0%}", scan >= 0.75),
            (
                "OpenCL's time over CUDA's, geometric mean",
                "1.1 or less",
                f"{opencl:.2f}",
                opencl <= 1.1,
            ),
            (
                "Compile time over JAX's, medians",
                "0.5 or less",
                f"{ours / jax:.2f} ({ours:.0f} ms and {jax:.0f} ms)",
                2 * ours <= jax,
            ),
            (
                "A warm call on 16 elements, over CuPy's `ElementwiseKernel`",
                "under 1",
                f"{call / cupy:.2f} ({call:.1f} µs and {cupy:.1f} µs)",
                call < cupy,
            ),
        ]
    )


def ratios_table(*suites: str) -> Callable[[Results], str]:
    def write(results: Results) -> str:
        rows = [row for suite in suites for row in results.rows(suite)]
        cells = ([f"`{row['workload']}`", f"{row['times']:.2f}"] for row in rows)
        return table(["Program and ratio", "Measured"], cells)

    return write


def nests_table(suite: str, *targets: str) -> Callable[[Results], str]:
    def write(results: Results) -> str:
        columns = nest_columns(suite, list(targets))
        rows = results.rows(suite)
        cells = ([f"`{row['workload']}`", *(c.cell(row) for c in columns)] for row in rows)
        return table(["Program", *(column.heading for column in columns)], cells)

    return write


def library_table(*targets: str) -> Callable[[Results], str]:
    def cells(row: Row) -> list[str]:
        ratios = (row["advantage"].get(f"arrjit-{target}") for target in targets)
        return [f"`{row['workload']}`", *(f"{ratio:.2f}" if ratio else "" for ratio in ratios)]

    headings = ["Program", *(f"Best peer / {target}" for target in targets)]
    return lambda results: table(headings, map(cells, results.rows("library")))


PIECES = {
    "library": library_table("cpu"),
    "nests": nests_table("nests", "cpu"),
    "programs": nests_table("programs", "cpu"),
    "ratios": ratios_table("loops", "products", "calls"),
    "machine": machine,
    "goals": goals_table,
    "standard": standard_table,
    "extra": extra_table,
    "sizes": sizes_table,
    "fresh_summary": lambda results: summary(map(ratio, results.speed("fresh").values())),
    "reused_summary": lambda results: summary(map(ratio, results.speed("reused").values())),
    "loops_summary": loops_summary(["nests", "programs"], "numba", "cpu"),
    "library_summary": library_summary("cpu"),
}
GPU_PIECES = {
    "gpu_library": library_table("cuda", "opencl"),
    "gpu_nests": nests_table("nests", "cuda", "opencl"),
    "gpu_programs": nests_table("programs", "cuda", "opencl"),
    "gpu_ratios": ratios_table("loops", "products"),
    "gpu_machine": gpu_machine,
    "gpu_goals": gpu_goals,
    "gpu": gpu_table,
    "gpu_summary": lambda results: summary(
        gpu_ratio(row) for row in results.rows("speed") if row["workload"] in STANDARD
    ),
    "gpu_loops_summary": loops_summary(["programs"], "numpy", "cuda"),
    "gpu_library_summary": library_summary("cuda"),
}


def pieces_of(results: Results, writers: dict[str, Callable[[Results], str]]) -> dict[str, str]:
    pieces = {}
    for name, write in writers.items() if results.runs else ():
        try:
            pieces[name] = write(results)
        except NotMeasured as reason:
            print(f"{name} stays as it is: {reason}")
    return pieces


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    files = parser.parse_args().files
    cpu, gpu = Results(files, "cpu"), Results(files, "cuda")
    pieces = pieces_of(cpu, PIECES | {"chart": chart}) | pieces_of(gpu, GPU_PIECES)
    written = {ROOT / "docs/performance.svg": pieces["chart"]} if "chart" in pieces else {}
    for page in (ROOT / "docs/performance.md", ROOT / "README.md"):
        written[page] = re.sub(
            r"(<!-- bench:(\w+) -->(\n?)).*?(<!-- /bench -->)",
            lambda found: (
                f"{found[1]}{pieces[found[2]]}{found[3]}{found[4]}"
                if found[2] in pieces
                else found[0]
            ),
            page.read_text(),
            flags=re.DOTALL,
        )
    for path, text in written.items():
        path.write_text(text)


if __name__ == "__main__":
    main()
