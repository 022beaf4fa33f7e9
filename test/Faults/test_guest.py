"""The library leaves its host process as it found it."""

import os
import re
import shutil
import subprocess
import textwrap

import pytest

from command_line import PROGRAM, ROOT
from harness import run_python

LIBRARY = str(PROGRAM.parents[1] / "lib/libarrjit.so")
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


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    library = str(tmp_path_factory.mktemp("container") / "container.so")
    source = ROOT / "test/Faults/Inputs/container.c"
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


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


@pytest.mark.parametrize(
    ("groups", "files", "threads"),
    [
        ("0::/a/b", {"a/b/cpu.max": "max 100000"}, 64),
        ("0::/a/b", {"a/b/cpu.max": "250000 100000"}, 3),
        ("0::/a/b", {"a/b/cpu.max": "800000 100000", "a/cpu.max": "200000 100000"}, 2),
        ("0::/outside", {"cpu.max": "50000 100000"}, 1),
        ("4:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "-1", "cpu/a/cpu.cfs_period_us": "10"}, 64),
        ("4:cpu,cpuacct:/a", {"cpu/a/cpu.cfs_quota_us": "50", "cpu/a/cpu.cfs_period_us": "10"}, 5),
        ("4:cpuacct,cpu:/a", {"cpu/a/cpu.cfs_quota_us": "50", "cpu/a/cpu.cfs_period_us": "10"}, 5),
    ],
)
def test_the_thread_count_follows_a_container_s_quota(container, tmp_path, groups, files, threads):
    assert ask_in_container(container, tmp_path, groups, files, "get_num_threads()") == threads


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": str(256 << 20)}),
        ("0::/a", {"a/memory.max": str(1 << 30), "a/memory.high": str(256 << 20)}),
        ("0::/outside", {"memory.max": str(256 << 20), "memory.high": "max"}),
        ("4:memory:/a", {"memory/a/memory.limit_in_bytes": str(256 << 20)}),
    ],
)
def test_the_pool_follows_a_container_s_limit(container, tmp_path, groups, files):
    assert ask_in_container(container, tmp_path, groups, files, "pool_limit(None)") == 32 << 20


def ask_in_container(container, tmp_path, groups, files, call):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    script = f"import ctypes; print(ctypes.CDLL({LIBRARY!r}).arrjit_{call})"
    process = run_python(script, LD_PRELOAD=container, ROOT=str(tmp_path), ARRJIT_NUM_THREADS="")
    assert process.stderr == ""
    return int(process.stdout)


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


@pytest.mark.parametrize(
    "work",
    [
        "arrjit.evaluate('sum(sin(arange(10**12)))')",
        "arrjit.evaluate('sum(sin(arange(10**12)))', should_stop=lambda: time.sleep(0.01))",
        "arrjit.expression(f'sort(sin(x[:9]) * {n})')(x)",
        "arrjit.expression(f'sort(sin(x[:9]) * {n})').explain(x)",
        "arrjit.expression('y + 1')(Slow())",
        "arrjit.to_device(x, 'cpu')",
    ],
    ids=["running", "in a callback", "compiling", "explaining", "converting", "copying"],
)
def test_exit_with_a_daemon_thread_in_a_call(work):
    succeeds(f"""
        # The other thread gets time to ask for the GIL after the interpreter has ended.
        libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(1_000_000), None)
        import arrjit, itertools
        class Slow:
            def __array__(self, dtype=None, copy=None):
                time.sleep(0.2)
                return x
        def work():
            for n in itertools.count():
                {work}
        threading.Thread(target=work, daemon=True).start()
        time.sleep(0.5)
    """)


def test_unloading_with_work_in_flight():
    succeeds(
        f"""
        from ctypes import byref, c_size_t, c_void_p
        library = ctypes.CDLL({LIBRARY!r})
        text, module, function = b"sum(sin(arange(2**22)))", c_void_p(), c_void_p()
        size = c_size_t(len(text))
        assert not library.arrjit_module_create(text, size, None, byref(module), None)
        assert not library.arrjit_module_find(module, None, byref(function), None)
        call, calls = library.arrjit_call, threading.Semaphore(0)
        def work():
            while not call(function, None, c_size_t(0), None, None, None):
                calls.release()
        threading.Thread(target=work, daemon=True).start()
        assert calls.acquire(timeout=60)
        assert libc.dlclose(c_void_p(library._handle)) == 0
        while calls.acquire(blocking=False):
            pass
        assert calls.acquire(timeout=60) and calls.acquire(timeout=60)
        """,
        ARRJIT_NUM_THREADS="3",
    )


def test_every_c_function_takes_nulls():
    header = (ROOT / "include/arrjit/arrjit.h").read_text()
    functions = re.findall(r"^ARRJIT_API ([\w\s*]+?)(\w+)\(", header, re.MULTILINE)
    # Only generated code and plans call these.
    called = [name for _, name in functions if not re.match("arrjit_(launch|routine_)", name)]
    # For these, NULL is the CPU or no argument at all.
    harmless = {"arrjit_device_synchronize", "arrjit_device_order_streams"}
    harmless |= {"arrjit_cache_clear", "arrjit_cache_configure"}
    refusing = {name for result, name in functions if "arrjit_status" in result} - harmless
    assert len(called) > 50 and len(refusing) > 10
    succeeds(f"""
        library = ctypes.CDLL({LIBRARY!r})
        for name in {called}:
            status = getattr(library, name)(*[None] * 8)
            assert status == 4 or name not in {refusing}, name
    """)
