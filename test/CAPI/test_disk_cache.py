"""The disk cache. A new module shares nothing in memory, so it stands for a new process."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import arrjit
import harness
from command_line import succeeds

X = np.arange(100, dtype=np.float32)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("ARRJIT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def run_python(script):
    process = harness.run_python(textwrap.dedent(script))
    assert process.returncode == 0, process.stderr
    return process.stdout


def entries(folder):
    return sorted(folder.glob("*/*.plan"))


def compilations(x=X, factor=2, **options):
    function = arrjit.expression(f"x * {factor}", **options)
    np.testing.assert_array_equal(function(x=x), x * factor)
    return function.compilations


def test_a_second_process_generates_no_code(target, folder):
    script = f"""
        import arrjit, numpy as np
        f = arrjit.expression("sqrt(x) + 1", target="{target}")
        print(f(x=np.float32([4, 9])).tolist(), f.compilations)
    """
    assert run_python(script).strip() == "[3.0, 4.0] 1"
    assert run_python(script).strip() == "[3.0, 4.0] 0"
    assert len(entries(folder)) == 1


def test_the_key_and_the_guards_tell_variants_apart():
    variants = [
        {},
        {"factor": 3},
        {"x": X[::2]},
        {"x": X.astype(np.float64)},
        {"fastmath": True},
        {"default_float": np.float32},
    ]
    assert [compilations(**variant) for variant in variants] == [1] * len(variants)
    assert [compilations(**variant) for variant in variants] == [0] * len(variants)


def test_linked_code_is_never_stale(tmp_path):
    text = "f = extern('float f(float)')\nf(x)"
    for number in (1, 2):
        source = tmp_path / "f.ll"
        source.write_text(f"define float @f(float %x) {{ ret float {number}.0 }}")
        assert arrjit.expression(text, link=[source])(x=X)[0] == number


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: b"",
        lambda entry: entry[: len(entry) // 2],
        lambda entry: entry[:-20] + bytes([entry[-20] ^ 1]) + entry[-19:],
        lambda entry: entry.replace(b"arrjit-cache 1", b"arrjit-cache 2"),
    ],
)
def test_a_damaged_entry_is_a_miss(folder, damage):
    compilations()
    (entry,) = entries(folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compilations(), compilations()] == [1, 0]


def test_an_entry_under_another_name_is_a_miss(folder):
    compilations(factor=2)
    (first,) = entries(folder)
    compilations(factor=3)
    (second,) = set(entries(folder)) - {first}
    second.replace(first)
    assert compilations(factor=2) == 1


def test_what_others_can_write_is_not_loaded(folder):
    compilations()
    assert folder.stat().st_mode & 0o077 == 0
    entries(folder)[0].chmod(0o666)
    assert compilations() == 1
    folder.chmod(0o777)
    assert compilations() == 1


def test_a_folder_that_cannot_be_made_costs_a_recompile(folder):
    folder.write_text("a file")
    assert [compilations(), compilations()] == [1, 1]


def test_a_full_disk_leaves_nothing(folder):
    run_python("""
        import arrjit, numpy as np, resource
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        assert arrjit.evaluate("x + 1", {"x": np.ones(3)})[0] == 2
    """)
    assert not list(folder.glob("*/*"))


def test_where_it_lives(folder, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(folder))
    monkeypatch.setenv("ARRJIT_CACHE_DIR", "")
    assert [compilations(), compilations()] == [1, 1]
    monkeypatch.delenv("ARRJIT_CACHE_DIR")
    compilations()
    assert len(entries(folder / "arrjit")) == 1


def test_the_oldest_entries_make_room_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setenv("ARRJIT_CACHE_MIB", "1")
    compilations()
    (entry,) = entries(folder)
    old = entry.with_name(f"{'0' * 32}-{'0' * 32}.plan")
    foreign = entry.with_name("notes.txt")
    for file in (old, foreign):
        file.write_bytes(bytes(2**16))
        os.utime(file, (0, 0))
    entry.unlink()
    compilations()
    assert sorted(folder.glob("*/*")) == sorted([entry, foreign])
    succeeds("cache", "clear")
    assert list(folder.glob("*/*")) == [foreign]


def test_eight_processes_of_which_some_are_killed():
    script = """if True:
        import arrjit, numpy as np
        for k in range(6):
            assert arrjit.evaluate(f"x * {k}", {"x": np.arange(100, dtype="f4")})[1] == k
            print(flush=True)
    """
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script]
    writers = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for _ in range(8)]
    for writer in writers[:4]:
        writer.stdout.readline()
        writer.kill()
    for writer in writers:
        writer.communicate(timeout=120)
    assert [writer.returncode for writer in writers[4:]] == [0] * 4
    assert [compilations(factor=k) for k in range(6)] == [0] * 6


@pytest.fixture
def configured():
    yield arrjit.configure_cache
    arrjit.configure_cache()


def test_the_host_moves_limits_and_stops_it(configured, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configured("own")
    monkeypatch.chdir("/")
    assert [compilations(), compilations()] == [1, 0]
    configured(tmp_path / "own", enabled=False)
    assert compilations() == 1
    configured(tmp_path / "own", limit=1000)
    assert [compilations(factor=3), compilations(factor=3)] == [1, 1]
    assert len(entries(tmp_path / "own")) == 1 and not folder.exists()
    configured()
    assert compilations() == len(entries(folder)) == 1


def test_settings_that_cannot_serve(configured):
    with pytest.raises(OSError, match="Not a directory"):
        configured(__file__)
    with pytest.raises(ValueError, match="enabled=False"):
        configured(limit=0)
    with pytest.raises(ValueError, match="cannot name"):
        configured("")


def test_the_options_for_formulas_are_in_the_key():
    out = np.zeros(100, np.uint8)
    arrjit.expression("x[::-1]", convert_outs=True)(x=X, out=out)
    with pytest.raises(TypeError, match="same_kind"):
        arrjit.expression("x[::-1]")(x=X, out=out)
    with pytest.raises(TypeError, match="element-wise"):
        arrjit.expression("x[::-1]", convert_outs=True, elementwise_only=True)(x=X, out=out)
