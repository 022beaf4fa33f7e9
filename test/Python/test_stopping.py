"""Every kind of CPU kernel can be stopped. Each call here would otherwise take minutes or more."""

import signal
import threading

import numpy as np
import pytest

import arrjit
from harness import check, run_python

# No memory is needed for the largest operands.
ARRAYS = """
import numpy as np
m = np.ones((2000, 2000))
wide = np.broadcast_to(np.ones((64, 1), np.float32), (64, 10**11))
long = np.broadcast_to(np.ones(1), 10**12)
small = np.zeros(16)
"""
PROGRAMS = {
    "nested folds": "einsum('ij,jk,kl->il', m, m, m)",
    "rows": "sin(arange(10**11) + arange(20)[:, None]).sum(1)",
    "columns": "sin(arange(10**11)[:, None] + arange(2000)).sum(0)",
    "one sum": "sin(arange(10**12)).sum()",
    "a position": "argmax(sin(arange(10**13)))",
    "a row read twice": "(lambda a: (a - a.max(1, keepdims=True)).sum(1))(sin(wide))",
    "a product": "wide @ wide.T",
    "updates": "add.at(small, arange(10**12) % 16, 1.0)",
    "stores": "small[arange(10**12) % 16] = long",
    "bins": "bincount(arange(10**12) % 16, minlength=16)",
    "a size from the data": "sin(arange(int(m[0, 0]) * 10**11) + arange(20)[:, None]).sum(1)",
    "a scalar loop": "t = 0.0\nfor i in range(len(long)):\n  t = sin(t + long[i])\nt",
    "a loop of updates": "for i in range(10**9):\n  add.at(small, arange(10**6) * i % 16, 1.0)",
    "a loop of long sums": "for i in range(10**9):\n  small[0] += sin(wide + i).max()",
}
STOPS = {
    "TimeoutError": "timeout=0.05",
    "CancelledError": "should_stop=lambda: True",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_long_kernel_stops(name):
    # In a process of its own, which ends itself if the kernel goes on.
    calls = "".join(
        f"try: arrjit.evaluate({PROGRAMS[name]!r}, {option})\n"
        "except arrjit.Error as error: print(type(error).__name__)\n"
        for option in STOPS.values()
    )
    process = run_python(f"import arrjit, signal{ARRAYS}signal.alarm(60)\n{calls}")
    assert process.stdout.split() == list(STOPS), process


def test_ctrl_c_in_a_long_row():
    rows = arrjit.expression("sin(arange(n) + arange(20)[:, None]).sum(1)")
    with pytest.raises(TimeoutError):
        rows(10**11, timeout=0.01)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            rows(10**11, timeout=60)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_short_kernel_has_no_polls():
    rows = arrjit.expression("sin(x).sum(1)")
    assert "should_stop" not in rows.emit("llvm", np.ones((100, 1000)))
    assert "should_stop" in rows.emit("llvm", np.broadcast_to(1.0, (100, 10**9)))


NESTED = """
t = 0.0
for j in range(2):
    for i in range(len(x)):
        t = t * 0.5 + x[i]
t
"""


def test_emitted_code_takes_longer_loops_than_its_sample():
    """A call's code leaves out its polls under a guard, but no other variant serves a plan."""
    assert "should_stop" in arrjit.expression("sin(x).sum(1)").emit("plan", np.ones((100, 1000)))
    nested = arrjit.expression(NESTED)
    assert nested.emit("plan", np.zeros(1000)) == nested.emit("plan", np.zeros(5_000_000))


@pytest.mark.parametrize("step", [1, 3])
def test_a_long_scalar_loop_takes_every_pass(step):
    text = f"""
        def f(x):
            t = 0
            for i in range(5, len(x), {step}):
                t = (t * 3 + int(x[i])) % 1000003
            return t
    """
    check("cpu", text, np.arange((1 << 22) + 77))
