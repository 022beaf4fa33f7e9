"""Fails the Nth operation of a typical run, for every N. Each sweep needs a new process."""

import ctypes
import gc
import itertools
import os
import sys
from pathlib import Path

import numpy as np

import arrjit

# Small and large temporaries, an index check, a size that depends on the data, and a store.
PROGRAM = """
def f(x, i):
    x[1:] = x[:-1]
    return x[i] + x.max(), x[x > 0] * 2
"""


def run(function, size, place=lambda array: array):
    x, i = np.arange(size, dtype=np.float32), np.array([3, -1])
    picked, doubled = map(np.asarray, function(place(x), place(i)))
    assert picked.tolist() == [size, 2 * size - 4]
    assert np.array_equal(doubled, 2 * np.arange(1, size - 1))


def sweep(countdown, attempt):
    """Gives the error, or None, that each N caused."""
    outcomes = []
    while True:
        countdown.value, outcome = len(outcomes) + 1, None
        try:
            attempt()
        except arrjit.Error as error:
            outcome = type(error)
        reached, countdown.value = not countdown.value, 0
        if not reached:
            assert outcome is None
            return outcomes
        outcomes.append(outcome)
        attempt()


def system_shim():
    shim = ctypes.CDLL(os.environ["LD_PRELOAD"])
    maps = Path("/proc/self/maps").read_text().splitlines()
    ranges = [line.split()[0].split("-") for line in maps if "/libarrjit.so" in line]
    ctypes.c_size_t.in_dll(shim, "library_begin").value = int(ranges[0][0], 16)
    ctypes.c_size_t.in_dll(shim, "library_end").value = int(ranges[-1][1], 16)
    return lambda name: ctypes.c_long.in_dll(shim, name)


def allocations():
    function = arrjit.compile(PROGRAM).f
    arrjit.device("cpu").pool_limit = 0
    run(function, 600_000)
    variable = system_shim()

    def attempt():
        assert variable("live_blocks").value == variable("mapped_bytes").value == 0
        run(function, 600_000)

    outcomes = sweep(variable("allocations_until_failure"), attempt)
    assert all(outcome and issubclass(outcome, MemoryError) for outcome in outcomes), outcomes
    print(len(outcomes))


def writes():
    variable, folder = system_shim(), Path(os.environ["ARRJIT_CACHE_DIR"])
    numbers = itertools.count()
    descriptors = len(os.listdir("/proc/self/fd"))

    def attempt():
        text = f"x + {(number := next(numbers))}"
        assert arrjit.expression(text)(np.zeros(2))[0] == number
        assert len(os.listdir("/proc/self/fd")) == descriptors
        for entry in folder.glob("*/*"):
            assert entry.suffix == ".plan" and b"}\n\0" in entry.read_bytes()

    outcomes = sweep(variable("writes_until_failure"), attempt)
    assert not any(outcomes), "a cache that cannot be written costs only a recompile"
    print(len(outcomes))


def load_stand_in(stand_in, loader):
    shim = ctypes.CDLL(stand_in)
    ctypes.c_void_p.in_dll(shim, "loader").value = ctypes.CDLL(loader)._handle
    return shim


def small_groups(stand_in, loader):
    ctypes.c_long.in_dll(load_stand_in(stand_in, loader), "kernel_group_limit").value = 48
    x = arrjit.to_device(np.arange(5000), "opencl")
    print(arrjit.expression("x * 5")(x).to_numpy().sum(), int(arrjit.expression("sum(x)")(x)))


def opencl(stand_in, loader):
    shim = load_stand_in(stand_in, loader)
    device = arrjit.device("opencl")
    live = ctypes.c_long.in_dll(shim, "live_objects")
    at_rest = live.value

    def attempt():
        gc.collect(0)
        device.empty_pool()
        assert live.value == at_rest, ctypes.c_char_p.in_dll(shim, "failed_call").value
        gather = arrjit.expression("x[i]", target=device)
        x, i = arrjit.to_device(np.arange(5), device), arrjit.to_device(np.array([3]), device)
        assert arrjit.to_device(gather(x, i), device).to_numpy() == 3
        device.synchronize()
        del gather
        gc.collect()

    gc.freeze()
    outcomes = sweep(ctypes.c_long.in_dll(shim, "calls_until_failure"), attempt)
    assert set(outcomes) <= {arrjit.DeviceError, None}, outcomes
    print(len(outcomes), outcomes.count(None))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
