"""Prints measurements as tables, a row at a time."""

import statistics
from collections.abc import Iterable

from nest_table import Column
from speed import Row

NAME_WIDTH = 30


def line(name: str, cells: Iterable[str], headings: list[str]) -> None:
    widths = (max(len(heading), 13) + 1 for heading in headings)
    text = "".join(cell.rjust(width) for cell, width in zip(cells, widths, strict=True))
    print(name.ljust(NAME_WIDTH) + text, flush=True)


def time_cell(row: Row, side: str, unit: float) -> str:
    if side not in row["seconds"]:
        return "FAILED" if side in row["errors"] else "-"
    timing = row["seconds"][side]
    spread = (timing["max"] - timing["min"]) / 2 / timing["median"]
    return f"{timing['median'] / unit:.4g}" + (f" ±{spread:.0%}" if spread else "")


def rate_cell(row: Row, side: str) -> str:
    known = side in row["seconds"]
    return f"{row['bytes'] / row['seconds'][side]['median'] / 1e9:.1f}" if known else "-"


def advantage(row: Row, side: str, peers: list[str]) -> float | None:
    """The best peer's time over this side's."""
    medians = {name: float(timing["median"]) for name, timing in row["seconds"].items()}
    best = min((medians[peer] for peer in peers if peer in medians), default=None)
    return best / medians[side] if best and side in medians else None


def print_times(rows: Iterable[Row], ours: list[str], peers: list[str], suite: str) -> list[Row]:
    unit, unit_name = (1e-6, "us") if suite == "overhead" else (1e-3, "ms")
    rated = [*ours, "copy"] if suite == "speed" else []
    short = {side: side.removeprefix("arrjit-") for side in rated + ours}
    headings = [f"{side} {unit_name}" for side in (*map(short.get, ours), *peers)]
    headings += [f"best/{short[side]}" for side in ours] + [f"{short[s]} GB/s" for s in rated]
    line("workload, elements", headings, headings)

    done = []
    for row in rows:
        done.append(row)
        row["advantage"] = {side: advantage(row, side, peers) for side in ours}
        cells = [time_cell(row, side, unit) for side in ours + peers]
        cells += [f"{ratio:.2f}" if ratio else "-" for ratio in row["advantage"].values()]
        cells += [rate_cell(row, side) for side in rated]
        line(f"{row['workload']}, {row['elements']}", cells, headings)

    for side in ours:
        ratios = [ratio for row in done if (ratio := row["advantage"][side])]
        if len(ratios) > 1:
            print(
                f"best peer / {side} over {len(ratios)} rows: geometric mean "
                f"{statistics.geometric_mean(ratios):.2f}, median {statistics.median(ratios):.2f}, "
                f"least {min(ratios):.2f}"
            )
    for row in done:
        print_errors(row)
    return done


def print_errors(row: Row) -> None:
    for side, error in row["errors"].items():
        print(f"{side} failed on {row['workload']}: {error[:300]}", flush=True)


def print_nests(rows: Iterable[Row], columns: list[Column]) -> list[Row]:
    headings = [column.heading for column in columns]
    line("program", headings, headings)
    done = []
    for row in rows:
        done.append(row)
        line(row["workload"], [column.cell(row) or "-" for column in columns], headings)
        print_errors(row)
    return done


def print_library(rows: Iterable[Row], ours: list[str]) -> list[Row]:
    done = []
    for row in rows:
        done.append(row)
        peers = [side for side in row["seconds"] if side not in ours]
        row["advantage"] = {side: advantage(row, side, peers) for side in ours}
        ratios = " ".join(f"{ratio:.2f}" if ratio else "-" for ratio in row["advantage"].values())
        times = ", ".join(f"{side} {time_cell(row, side, 1e-3)}" for side in row["seconds"])
        print(f"{ratios:>6}  {row['workload']}  (ms: {times})", flush=True)
        print_errors(row)
    return done


def print_figures(rows: Iterable[Row], key: str, form: str) -> list[Row]:
    done = []
    for row in rows:
        done.append(row)
        print(row["workload"].ljust(NAME_WIDTH) + form.format(row[key]), flush=True)
    return done


def print_memory(rows: Iterable[Row]) -> list[Row]:
    done = []
    for row in rows:
        done.append(row)
        sizes = ", ".join(f"{size:.1f}" for size in row["megabytes"])
        print(f"{row['side']}, {row['count']} {row['what']}: {sizes} MB", flush=True)
    return done
