"""The library leaves its host process as it found it."""

import os
import shutil
import subprocess
import textwrap

import pytest

from harness import run_python

PRELUDE = """
import ctypes, os, threading, time
import numpy as np
libc = ctypes.CDLL(None)
x = np.ones(1 << 21)
"""


def succeeds(script, **environment):
    process = run_python(PRELUDE + textwrap.dedent(script), **environment)
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


def test_signal_handlers_and_masks_are_left_alone():
    succeeds("""
        def signals():
            status = open("/proc/self/status").read().splitlines()
            # The C library keeps signals 32 and 33 for its threads.
            return [int(line.split()[1], 16) & ~(3 << 31)
                    for line in status if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]
        before = signals()
        import arrjit
        assert arrjit.evaluate("sum(sin(x)) > 0")
        assert signals() == before
    """)


def test_flush_to_zero_is_ignored_and_kept():
    if os.uname().machine != "x86_64":
        pytest.skip("it sets x86's control register")
    succeeds(
        """
        import arrjit
        tiny = np.full(1 << 21, 5e-324)
        environment, libm = (ctypes.c_uint32 * 8)(), ctypes.CDLL("libm.so.6")
        libm.fegetenv(environment)
        environment[7] |= 0x8040
        libm.fesetenv(environment)
        assert (arrjit.evaluate("tiny * 2 + 5e-324 * 2").view(np.int64) == 4).all()
        assert ((tiny * 2).view(np.int64) == 0).all()
        """,
        ARRJIT_NUM_THREADS="3",
    )


def test_a_decimal_comma_in_the_locale_changes_nothing(tmp_path):
    if not shutil.which("localedef"):
        pytest.skip("there is no localedef")
    (tmp_path / "source").write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    (tmp_path / "charmap").write_text(
        "<code_set_name> ASCII\nCHARMAP\n"
        + "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
        + "END CHARMAP\n"
    )
    # It warns of the categories that are left out.
    command = ["localedef", "-c", "-i", "./source", "-f", "./charmap", "./comma"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    script = """
        import locale, arrjit
        locale.setlocale(locale.LC_NUMERIC, os.environ["NAME"])
        assert locale.localeconv()["decimal_point"] == os.environ["POINT"]
        f = arrjit.expression("x[:1234] * 1234.5 + s")
        print(f(x, 0.25)[0], f.explain(x, 0.25), f.emit("kernel", x, 0.25), f.emit("plan", x, 0.25))
    """
    plain = succeeds(script, NAME="C", POINT=".")
    assert plain.startswith("1234.75")
    assert succeeds(script, NAME="comma", POINT=",", LOCPATH=str(tmp_path)) == plain


def test_the_thread_count_follows_affinity():
    succeeds(
        """
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        import arrjit
        assert arrjit.get_num_threads() == 1
        """,
        ARRJIT_NUM_THREADS="",
    )


def test_idle_workers_sleep():
    succeeds(
        """
        import arrjit
        before = set(os.listdir("/proc/self/task"))
        arrjit.evaluate("sin(x)")
        def states():
            workers = set(os.listdir("/proc/self/task")) - before
            return [open(f"/proc/self/task/{t}/stat").read().split()[2] for t in workers]
        deadline = time.monotonic() + 60
        while states() != ["S"] * 3:
            assert time.monotonic() < deadline, states()
            time.sleep(0.01)
        """,
        ARRJIT_NUM_THREADS="4",
    )


@pytest.mark.parametrize("work", ["f(d)", "arrjit.expression(f'sin(d) * {n}')(d)"])
def test_exit_with_work_in_flight(target, work):
    succeeds(
        f"""
        # The other thread gets a moment after every later exit handler has run.
        libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(200_000), None)
        import arrjit, itertools
        d, f = arrjit.to_device(x[:100_000], {target!r}), arrjit.expression("sin(d)")
        started = threading.Event()
        def work():
            for n in itertools.count():
                {work}
                started.set()
                time.sleep(0.001)
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        time.sleep(0.01)
    """,
        POCL_KERNEL_CACHE="0",
    )
