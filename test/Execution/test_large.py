"""More than 2^32 elements, and more bytes than a device has."""

import numpy as np
import pytest

import arrjit
from harness import assert_same

pytestmark = pytest.mark.large

PROGRAM = """
def pattern(first, n):
    return ((arange(n) + first) % 251).astype(uint8)

def shifted(x):
    return x + 1

def mirrored(x):
    return x[::-1].copy()

def running(x):
    return cumsum(x, dtype=uint8)

def ends(x):
    return x[:3], x[-3:]

def totals(x):
    x[-2] = 255
    rows = x.reshape(-1, 251)
    return x.sum(), x.argmax(), rows.sum(0), rows.max(1).sum()
"""
ROWS = 2**32 // 251 + 5
COUNT = ROWS * 251


def on_host(results):
    return tuple(np.asarray(result) for result in results)


def test_more_elements_than_32_bits_count(target):
    module = arrjit.compile(PROGRAM)
    arrjit.device(target).pool_limit = 0
    x = module.pattern(arrjit.to_device(np.array(0), target), COUNT)
    head, tail = np.arange(3, dtype=np.uint8), np.arange(248, 251, dtype=np.uint8)
    row_total = 250 * 251 // 2
    assert_same(on_host(module.ends(module.mirrored(x))), (tail[::-1], head[::-1]))
    assert on_host(module.ends(module.running(x)))[1][-1] == ROWS * row_total % 256

    x = module.shifted(x)
    assert_same(on_host(module.ends(x)), (head + 1, tail + 1))
    total, place, columns, peaks = on_host(module.totals(x))
    assert (total, place, peaks) == (ROWS * (row_total + 251) + 5, COUNT - 2, ROWS * 251 + 4)
    assert columns.tolist() == [ROWS * k + 5 * (k == 250) for k in range(1, 252)]


@pytest.mark.targets("cuda")
def test_running_out_of_device_memory(target):
    fill = arrjit.expression("zeros(n, uint8) + x")
    one, kept = arrjit.to_device(np.ones(1, np.uint8), target), []
    with pytest.raises(MemoryError, match="cannot allocate"):
        for _ in range(1000):
            kept.append(fill(n=1 << 32, x=one))
    assert kept
    kept.clear()
    assert int(arrjit.evaluate("y.sum()", {"y": fill(n=1 << 33, x=one)})) == 1 << 33
    arrjit.device(target).empty_pool()
