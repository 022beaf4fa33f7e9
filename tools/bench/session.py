"""One suite on the CPU or on the GPUs, in a process whose environment was set up for it."""

import argparse
import sys

import calls
import compiling
import costs
import growth
import library
import loops
import nests
import products
import report
import speed
import workloads
from nest_table import nest_columns
from sides import CPU_PEERS, GPU_PEERS, Arrjit, Side

import arrjit

# Large enough for the schedules of large arrays, and small enough that running takes little time.
COMPILE_ELEMENTS = 1 << 20
# The suites that have no peers.
ALONE = ("memory", "footprint", "scaling", "growth", "compiling", "calls", "loops", "products")


def open_peers(on_gpu: bool, names: list[str] | None) -> list[Side]:
    peers = []
    for peer in GPU_PEERS if on_gpu else CPU_PEERS:
        if names is None or peer.name in names:
            try:
                peers.append(peer(on_gpu))
            except ImportError as error:
                print(f"{peer.name} is absent: {error}")
    return peers


def run(suite: str, mode: str, targets: list[str], options: argparse.Namespace) -> speed.Row:
    on_gpu = targets != ["cpu"]
    if suite == "calls":
        arrjit.set_num_threads(1)
    devices = {target: arrjit.device(target).name for target in targets}
    where = ", ".join(f"{target} ({name})" for target, name in devices.items())
    threads = "" if on_gpu else f", {arrjit.get_num_threads()} threads, {mode}"
    print(f"\n== {suite} on {where}{threads}", flush=True)

    about = {"suite": suite, "mode": mode, "devices": devices, "threads": arrjit.get_num_threads()}
    if suite in nests.SUITES:
        rows = nests.measure(suite, targets, options)
        return about | {"rows": report.print_nests(rows, nest_columns(suite, targets))}

    ours = [Arrjit(target, fastmath=False) for target in targets]
    if options.fastmath and suite not in ALONE:
        ours += [Arrjit(target, fastmath=True) for target in targets]
    if suite == "library":
        cases = library.measure(ours, options.peers, options.only, options.rounds)
        return about | {"rows": report.print_library(cases, [side.name for side in ours])}
    peers = [] if suite in ALONE else open_peers(on_gpu, options.peers)
    if suite == "compile":
        peers = [peer for peer in peers if peer.compiles]
    sides = [*ours, *peers]

    sizes = options.elements or [workloads.GPU_ELEMENTS if on_gpu else workloads.CPU_ELEMENTS]
    if suite == "memory":
        rows = report.print_memory(costs.memory(sides, options.calls, options.expressions))
    elif suite == "footprint":
        shares = costs.footprint(ours[0], options.workloads, sizes[0])
        rows = report.print_figures(shares, "share", "{:.1%} beyond the inputs and results")
    elif suite == "scaling":
        growths = costs.scaling(ours[0], options.workloads, sizes[0], options.rounds)
        rows = report.print_figures(growths, "times", "{:.1f} times the time")
    elif suite == "growth":
        rows = report.print_figures(growth.measure(ours[0]), "times", "{:.1f} times the time")
    elif suite == "compiling":
        times = compiling.measure(targets[0], options.rounds)
        rows = report.print_figures(times, "milliseconds", "{:.0f} ms")
    elif suite == "loops":
        ratios = loops.measure(ours[0], options.rounds)
        rows = report.print_figures(ratios, "times", " {:.2f} times")
    elif suite == "products":
        ratios = products.measure(ours[0], options.rounds)
        rows = report.print_figures(ratios, "times", " {:.2f} times")
    elif suite == "calls":
        rows = report.print_figures(calls.measure(options.rounds), "times", "{:.2f} times")
    else:
        measurements = {
            "speed": speed.measure(sides, options.workloads, sizes, options.rounds),
            "compile": costs.compile_time(sides, options.workloads, COMPILE_ELEMENTS),
            "overhead": costs.overhead(sides, options.rounds),
        }[suite]
        names = [side.name for side in ours], [side.name for side in peers]
        rows = report.print_times(measurements, *names, suite)
    versions = {peer.name: sys.modules[peer.name].__version__ for peer in peers}
    return about | {"versions": versions, "rows": rows}
