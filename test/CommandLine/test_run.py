import io
import math
from pathlib import Path

import numpy as np
import pyopencl.cltypes
import pytest
import scipy.special
from PIL import Image

from command_line import ROOT, fails, invoke, succeeds

FLASHLIGHT = [ROOT / "docs/examples/flashlight.arr", "h=500", "w=500", "px=0.0", "py=0.0"]


def flashlight():
    row, col = np.indices((500, 500))
    level = np.clip(255 - np.sqrt((col - 0.0) ** 2 + (row - 0.0) ** 2).astype(np.int32), 0, 255)
    return np.stack(np.broadcast_arrays(level, level, 0, 255), axis=-1).astype(np.uint8)


def test_flashlight_matches_numpy(target):
    succeeds("run", *FLASHLIGHT, "--target", target, "-o", "light.npy")
    light = np.load("light.npy")
    assert light.dtype == pyopencl.cltypes.uchar4
    expected = io.BytesIO()
    np.save(expected, flashlight().view(pyopencl.cltypes.uchar4)[..., 0])
    assert Path("light.npy").read_bytes() == expected.getvalue()


def test_flashlight_picture_is_the_one_in_the_docs():
    succeeds("run", *FLASHLIGHT, "-o", "light.png")
    for path in ("light.png", ROOT / "docs/images/flashlight.png"):
        with Image.open(path) as image:
            np.testing.assert_array_equal(image, flashlight())


def test_extern_from_a_library():
    program = 'j0 = extern("double j0(double)"); j0(x) + 1'
    succeeds("run", "-e", program, "--link", "libm.so.6", "x=[0.0, 0.5, 7.0]", "-o", "y.npy")
    np.testing.assert_allclose(np.load("y.npy"), scipy.special.j0([0, 0.5, 7]) + 1, rtol=1e-14)


@pytest.mark.parametrize(
    ("value", "printed"),
    [
        ("7", "7"),
        ("-2.5", "-2.5"),
        ("1e-7", "1e-07"),
        ("3.", "3.0"),
        ("-inf", "-inf"),
        ("True", "True"),
        ("1-2j", "1.0-2.0j"),
        ("2*pi", repr(2 * math.pi)),
        ("float32(0.1)", "0.1"),
        ("[]", "[]"),
        ("[True, False]", "[True, False]"),
        ("[1, -2.5, nan]", "[1.0, -2.5, nan]"),
        ("[[1, 2], [3, 4]]", "[[1, 2],\n [3, 4]]"),
        ("array([0.5, 65504], float16)", "[0.5, 65504.0]"),
        ("arange(4).reshape(2, 1, 2)", "[[[0, 1]],\n\n [[2, 3]]]"),
        ("arange(2000)", "[0, 1, 2, ..., 1997, 1998, 1999]"),
        ("int3(arange(2), 5, 6)", "[(0, 5, 6), (1, 5, 6)]"),
    ],
)
def test_values_and_how_they_print(value, printed):
    assert succeeds("run", "-e", "x", f"x={value}") == printed + "\n"


def test_numbers_are_weak():
    succeeds("run", "-e", "x * k, x * s", "x=ones(2, float32)", "k=2.0", "s=float64(2)",
             "-o", "weak.npy", "-o", "strong.npy")  # fmt: skip
    assert (np.load("weak.npy").dtype, np.load("strong.npy").dtype) == (np.float32, np.float64)


def test_compile_time_values():
    program = "pad(x, 1, mode=mode).sum(axis=axes, dtype=kind)"
    values = ["x=[[1, 2]]", "mode='edge'", "kind=float32"]
    assert succeeds("run", "-e", program, *values, "axes=(0,)") == "[3.0, 3.0, 6.0, 6.0]\n"
    assert succeeds("run", "-e", program, *values, "axes=None") == "18.0\n"


def test_entries_and_defaults():
    Path("p.arr").write_text("def f(x, k=10):\n  return x + k\ndef g(x):\n  return -x, x\n")
    assert succeeds("run", "p.arr", "x=[1]") == "[-1]\n[1]\n"
    assert succeeds("run", "p.arr", "--entry", "f", "x=[1]") == "[11]\n"
    assert succeeds("run", "--entry=f", "p.arr", "k=2", "x=[1]") == "[3]\n"


def test_a_value_may_shadow_a_built_in_name():
    assert succeeds("run", "-e", "e * 2", "e=[4]") == "[8]\n"


def test_stores_reach_only_the_named_output(target):
    original = np.arange(300_000.0)  # Large enough to be mapped.
    np.save("u.npy", original)
    succeeds("run", "-e", "u[1:] = u[:-1]", "u=u.npy", "-t", target, "-o", "u=v.npy")
    np.testing.assert_array_equal(np.load("v.npy"), np.r_[0, original[:-1]])
    np.testing.assert_array_equal(np.load("u.npy"), original)


def test_a_function_without_results_prints_its_arrays():
    assert succeeds("run", "-e", "u[0] = k", "u=[1, 2]", "k=9") == "u = [9, 2]\n"


def test_standard_streams():
    assert succeeds("run", "-", "x=[1, 2]", stdin=b"x + 1") == "[2, 3]\n"
    first = invoke("run", "-e", "arange(n)", "n=3", "-o", "-")
    np.testing.assert_array_equal(np.load(io.BytesIO(first.stdout)), [0, 1, 2])
    assert succeeds("run", "-e", "2 * x", "x=-", stdin=first.stdout) == "[0, 2, 4]\n"
    assert "only once" in fails(2, "run", "-", "x=-", stdin=b"x")


def test_text_output_is_not_abridged():
    succeeds("run", "-e", "arange(n)", "n=2000", "-o", "all.txt")
    assert Path("all.txt").read_text() == f"{list(range(2000))}\n"


def test_default_float():
    for name in ("float32", "float64"):
        succeeds("run", "-e", "x / 3", "x=[1, 2]", "--default-float", name, "-o", "y.npy")
        assert np.load("y.npy").dtype == name


def test_explain(target):
    text = succeeds("explain", "-e", "2*a + a*a", "a=ones(1000, float32)", "--target", target)
    assert "1 kernel" in text


@pytest.mark.targets("cuda", "opencl")
class TestCheck:
    def test_agreement(self, target):
        process = invoke("run", "-e", "x + 1, exp(x)", "x=[0.0, nan]", "--check", "-t", target)
        assert process.returncode == 0, process.stderr
        assert process.stdout == b"[1.0, nan]\n[1.0, nan]\n"
        assert b"cpu: agrees" in process.stderr

    def test_each_target_starts_from_the_same_arguments(self, target):
        assert (
            succeeds("run", "-e", "u[:] = u + 1", "u=[1]", "--check", "-t", target) == "u = [2]\n"
        )

    def test_first_difference(self, target):
        # Two math libraries do not round all of these alike.
        program = "x + 1, exp(x) * sin(x) * log1p(x)"
        call = ["run", "-e", program, "x=linspace(0, 3, 5000).reshape(50, 100)"]
        for name in ("cpu", target):
            succeeds(*call, "-t", name, "-o", "unused.npy", "-o", f"{name}.npy")
        here, there = np.load("cpu.npy"), np.load(f"{target}.npy")
        row, column = np.argwhere(here != there)[0]

        check = [*call, "--check", "-t", target]
        message = fails(7, *check, "--rtol", "0", "-o", "a.npy", "-o", "b.npy")
        assert f"result 1[{row}, {column}]" in message
        assert str(here[row, column]) in message
        assert str(there[row, column]) in message
        succeeds(*check)
        succeeds(*check, "--rtol", "0", "--atol", "1e-12")
