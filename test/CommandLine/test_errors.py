import shlex
from pathlib import Path

import pytest

from command_line import NO_DRIVERS, fails, on_terminal, succeeds


@pytest.mark.parametrize(
    ("code", "command", "cause"),
    [
        (1, "run -e '2 * (a + 1' a=[1]", "("),
        (1, "run -e 'sqtr(a)' a=[1]", "sqrt"),
        (1, "run -e 'a << 1' a=[1.5]", "float64"),
        (1, "run -e 'a + b' a=[1,2] b=[1,2,3]", "broadcast"),
        (1, "run -e 'def blur(a): return a' --entry blurr a=1", "it has blur"),
        (1, "run -e a a=[1,[2]]", "<value of a>"),
        (1, "run -e 'print(a)' a=1", "return the value"),
        (1, "run -e a a=[1] --schedule rwo", "the choices are"),
        (1, "run -e a a=[1] --schedule width=3", "a power of two"),
        (1, "compile -e a a=[1] --emit=asm --triple aarch64-linux-gnu_ilp32", "the triple"),
        (1, "compile -e a a=[1] --emit=asm --triple arm64ec-windows-msvc", "the triple"),
        (2, "", "give a command"),
        (2, "rnu", "did you mean 'run'?"),
        (2, "run", "FILE or -e"),
        (2, "run -e a --traget cpu", "did you mean '--target'?"),
        (2, "run -e a --emit=ptx", "'run' has no option '--emit'"),
        (2, "run -e a -x", "no option '-x'"),
        (2, "run -e", "--expression needs a value"),
        (2, "run -e a --check=yes", "--check takes no value"),
        (2, "run -e a -e b", "given twice"),
        (2, "run -e a a=1 stray", "'stray' is not NAME=VALUE"),
        (2, "run -e 'gain * a' a=1 gian=2", "did you mean 'gain'?"),
        (2, "run -e 'a + b' a=1", "b=VALUE"),
        (2, "run -e a a=1 a=2", "'a' is given twice"),
        (2, "run -e a a=", "no value"),
        (2, "run -e a a=1,5", "decimal point"),
        (2, "run -e a a=edge", "neither a file nor a value"),
        (2, "run -e a a=1 --target gpu", "cuda"),
        (2, "run -e a a=1 --default-float half", "float32 or float64"),
        (2, "run -e a a=1 --rtol 0", "--check"),
        (2, "run -e a a=1 --check --atol x", "--atol"),
        (2, "run -e a a=1 -o out.jpg", ".npy, .png or .txt"),
        (2, "run -e a a=1 -o x.npy -o y.npy", "1 result"),
        (2, "run -e 'a, a' a=1 -o x.npy", "2 results"),
        (2, "run -e 'a, a' a=1 -o x.npy -o x.npy", "twice"),
        (2, "run -e 'a[0] = 1' a=[0] -o x.npy", "-o NAME=FILE"),
        (2, "compile -e a", "--emit"),
        (2, "compile -e a --emit=sprv", "did you mean 'spirv'?"),
        (2, "compile -e a a=1 --arg 'a: int32' --emit=llvm", "not both"),
        (2, "bench -e a a=1 --repeat 0", "--repeat"),
        (2, "cache empty", "show or clear"),
        (3, "run nowhere.arr", "'nowhere.arr': No such file"),
        (3, "run .", "Is a directory"),
        (3, "run -e a a=nowhere.npy", "'nowhere.npy': No such file"),
        (4, "run -e 'f = extern(\"int nope(int)\"); f(a)' a=[1] --link libm.so.6", "nope"),
        (4, "run -e a a=1 --link libnowhere.so", "libnowhere.so"),
        (5, "run -e a+1 a=[1] --target cuda", "cuda is unavailable"),
        (5, "run -e a+1 a=[1] --target opencl", "opencl is unavailable"),
        (5, "run -e a+1 a=[1] --check", "nothing to compare"),
        (5, "devices opencl", "opencl is unavailable"),
        (6, "run -e ones(n) n=2**60//16", "cannot allocate"),
    ],
)
def test_exit_code_and_cause(code, command, cause):
    words = shlex.split(command)
    if words[:1] == ["run"] and code != 2:
        words += ["-o", "out.npy"]
    assert cause in fails(code, *words, env=NO_DRIVERS)


def test_a_link_error_points_to_this_folder_only_if_the_file_is_there():
    command = ["run", "-e", "1", "--link", "libhere.so"]
    assert "./libhere.so" not in fails(4, *command)
    Path("libhere.so").touch()
    assert "./libhere.so" in fails(4, *command)


def test_an_error_points_into_the_file():
    Path("p.arr").write_text("def f(x):\n    return x + why\n")
    place, line, caret = fails(1, "run", "p.arr", "x=1").splitlines()
    assert place.startswith("p.arr:2:16: error: ")
    assert caret.index("^") == line.index("why")


def test_colour_only_on_a_terminal():
    arguments = ["run", "-e", "1 +"]
    assert b"\x1b[" in on_terminal("stderr", *arguments, env={"TERM": "xterm", "NO_COLOR": ""})[1]
    assert b"\x1b[" not in on_terminal("stderr", *arguments, env={"NO_COLOR": "1"})[1]
    assert "\x1b[" not in fails(1, *arguments)


@pytest.mark.parametrize("command", ["run -e a a=1 -o -", "compile -e a a=[1] --emit=obj"])
def test_binary_output_is_kept_off_a_terminal(command):
    process, shown = on_terminal("stdout", *command.split())
    assert (process.returncode, shown) == (2, b"")
    assert b"terminal" in process.stderr


def test_devices_says_why_and_what_to_do():
    lines = succeeds("devices", env=NO_DRIVERS).splitlines()
    assert lines[0].startswith("cpu")
    for name in ("cuda", "opencl"):
        at = next(index for index, line in enumerate(lines) if line.startswith(name))
        assert "unavailable: " in lines[at]
        assert lines[at + 1].startswith(" ")
