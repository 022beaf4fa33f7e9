"""Archives, raw bytes and text, and comparing a run with stored results."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import arrjit
from command_line import fails, succeeds
from harness import assert_same, random_array

RECORD = np.dtype([("a", "<i2"), ("b", ">f4", (2,))])


def read(value):
    succeeds("run", "-e", "x", f"x={value}", "-o", "read.npy")
    return np.load("read.npy")


# ---- .npz --------------------------------------------------------------------------------------


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive_gives_parameters_by_name(save):
    a = np.asfortranarray(random_array((700, 500)))
    save("in.npz", a=a, gamma=np.float32(2), größe=[1], notes=np.array([{}]))
    succeeds("run", "-e", "gamma * a, größe", "in.npz", "größe=[7]", "-o", "out.npz")
    with np.load("out.npz") as saved:
        assert list(saved) == ["arr_0", "arr_1"]
        assert_same((saved["arr_0"], saved["arr_1"]), (2 * a, np.array([7])))


def test_one_array_of_an_archive():
    np.savez("one.npz", [1, 2])
    np.savez("two.npz", a=[3], b=[4])
    assert (list(read("one.npz")), list(read("two.npz:b"))) == ([1, 2], [4])
    assert "name one, as in two.npz:a" in fails(3, "run", "-e", "x", "x=two.npz")
    assert "no array 'c', only a, b" in fails(3, "run", "-e", "x", "x=two.npz:c")


def test_arguments_go_into_an_archive_by_name():
    succeeds("run", "-e", "θ[0] = 5", "θ=[1,2]", "-o", "a.npz")
    succeeds("run", "-e", "u + 1", "u=[1,2]", "-o", "u=b.npz", "-o", "b.npz")
    for name, arrays in {"a": {"θ": [5, 2]}, "b": {"u": [1, 2], "arr_0": [2, 3]}}.items():
        with np.load(f"{name}.npz") as saved:
            assert {key: list(saved[key]) for key in saved} == arrays


def test_archives_that_do_not_suit_the_call():
    np.savez("a.npz", x=[1], y=[2])
    np.savez("b.npz", x=[1])
    assert "holds x, y, but" in fails(2, "run", "-e", "z", "a.npz")
    assert "'x' is in both" in fails(2, "run", "-e", "x", "a.npz", "b.npz")
    for given in ("a.npz", "x=a.npz:x"):
        assert "would replace the input" in fails(2, "run", "-e", "x", given, "-o", "a.npz")


def test_damaged_archives():
    np.savez("good.npz", x=np.arange(100))
    good = Path("good.npz").read_bytes()
    Path("cut.npz").write_bytes(good[:-30])
    Path("flipped.npz").write_bytes(good[:400] + b"\xff" + good[401:])
    Path("text.npz").write_text("x")
    np.savez("empty.npz")
    np.savez("pickled.npz", x=np.array([{}]))
    with zipfile.ZipFile("other.npz", "w") as archive:
        archive.writestr("x.npy", "1")
    for name, cause in {
        "cut": "cut short",
        "flipped": "damaged",
        "text": "not a .npz",
        "empty": "no arrays",
        "pickled": "pickled Python objects",
        "other": "not a .npy",
    }.items():
        message = fails(3, "run", "-e", "x", f"{name}.npz")
        assert f"'{name}.npz'" in message and cause in message


# ---- Raw bytes ---------------------------------------------------------------------------------


def test_raw_bytes():
    x = np.arange(12, dtype=np.float32)
    x.tofile("a:b.dat")
    for layout, expected in {
        "float32": x,
        "float32[3, 4]": x.reshape(3, 4),
        "float32[-1,2]": x.reshape(6, 2),
        "uchar4[12]": x.view(arrjit.uchar4),
        "[('a', '<i2'), ('b', '<i2')][2, 6]": x.view([("a", "<i2"), ("b", "<i2")]).reshape(2, 6),
    }.items():
        assert_same(read(f"a:b.dat:{layout}"), expected)
    assert succeeds("run", "-e", "x", "x=-:>u2", stdin=b"\1\2") == "[258]\n"


@pytest.mark.parametrize(
    ("code", "value", "cause"),
    [
        (3, "a.bin", "give the type and shape"),
        (3, "a.bin:float32[4]", "12 bytes, and float32[4] needs 16"),
        (3, "a.bin:float64", "a multiple of 8"),
        (3, "a.bin:int8[0,-1]", "a multiple of 0"),
        (3, "b.bin:float32", "No such file"),
        (2, "a.bin:flaot", "not a type and a shape"),
        (2, "a.bin:int8[-1,-1]", "cannot be an extent"),
        (2, "a.bin:int8[4294967296,4294967296]", "too large"),
        (2, "a.npy:int8", "states its own type"),
    ],
)
def test_raw_bytes_that_do_not_fit(code, value, cause):
    Path("a.bin").write_bytes(bytes(12))
    assert cause in fails(code, "run", "-e", "x", f"x={value}")


# ---- Text --------------------------------------------------------------------------------------

EDGES = np.array([0.1, -0.0, np.nan, -np.inf, 5e-324, 1e300, 1e-7, 3])


@pytest.mark.parametrize(
    ("x", "given"),
    [
        (EDGES.reshape(2, 2, 2), ""),
        (np.array([1e-7 - 2e20j, complex(np.nan, np.inf)]), ""),
        (np.array([[True], [False]]), ""),
        (np.array([-(2**63), 2**63 - 1]), ""),
        (np.array([1, 2**64 - 1], np.uint64), ""),
        (np.array(2.5), ""),
        (random_array(2000), ":float32"),
        (random_array(50, np.float16), ":float16"),
        (np.zeros((0, 3), np.int8), ":int8[0,3]"),
        (np.arange(8, dtype=np.uint8).view(arrjit.uchar4), ":uchar4"),
        (np.array([(1, [0.5, 2])], RECORD), f":{RECORD.descr}"),
    ],
)
def test_text_reads_back(x, given):
    np.save("x.npy", x)
    succeeds("run", "-e", "x", "x=x.npy", "-o", "x.txt")
    assert_same(read(f"x.txt{given}")[()], read("x.npy")[()])
    succeeds("run", "-e", "x", "x=x.npy", "--expect=x.txt", "--rtol=0")


def test_text_as_an_editor_saves_it():
    Path("x.txt").write_text("\n[[1, +2.5,],\n\t[3, 4]]\n\n", "utf-8-sig", newline="\r\n")
    assert read("x.txt").tolist() == [[1, 2.5], [3, 4]]


@pytest.mark.parametrize(
    ("text", "given", "cause"),
    [
        ("[[1, 2],\n [3]]", "", "on line 2, a list has 1 item where 2"),
        ("[1, 2, ..., 9]", "", "not printed"),
        ("1 2\n3 4", "", "must be nested lists"),
        ("[1.5]", ":int8", "a value of int8, not '1.5'"),
        ("[300]", ":int8", "not '300'"),
        ("[-1, 18446744073709551615]", "", "not '-1'"),
        ("[(1, 2)]", "", "a record needs its type"),
        ("[1, 2", "", "not the end"),
        ("", "", "it is empty"),
        ("[1,000, 2,500]", "", "'000' starts with a zero"),
        ("[" * 100, "", "nest more than"),
        ("[\0001\0]\0", "", "UTF-8"),
    ],
)
def test_text_that_is_no_array(text, given, cause):
    Path("x.txt").write_text(text)
    assert cause in fails(3, "run", "-e", "x", f"x=x.txt{given}")


# ---- --expect and --timeout --------------------------------------------------------------------


def test_expected_results(target):
    command = ["run", "-e", "x / 3, x.argmax()", "x=[1.0,2.0]", "-t", target]
    thirds = np.array([1, 2]) / 3
    np.savez("both.npz", quotient=thirds.astype(">f8"), place=1)
    np.save("near.npy", np.add(thirds, [0, 1e-6]))
    Path("place.txt").write_text("1")
    succeeds(*command, "--expect=both.npz")
    near = [*command, "--expect=near.npy", "--expect=place.txt", "-o", "out.npz"]
    message = fails(7, *near)
    assert "result 0[1] is 0.6666666666666666, but 0.66666766" in message and "near.npy" in message
    succeeds(*near, "--atol=1e-5")
    succeeds(*command, "--expect=out.npz", "--rtol=0")


def test_what_else_is_a_difference():
    np.save("single.npy", np.float32([2]))
    np.savez("inputs.npz", x=[1])
    Path("half.txt").write_text("[2.5]")
    for stored, cause in {
        "single.npy": "is int64[1], but float32[1]",
        "half.txt": "is int64[1], but float64[1]",
        "inputs.npz": "gives 1 result, but --expect has 0",
    }.items():
        assert cause in fails(7, "run", "-e", "x + 1", "inputs.npz", f"--expect={stored}")
    assert "'no.npy'" in fails(3, "run", "-e", "1", "--expect=no.npy")


def test_expected_arguments():
    command = ["run", "-e", "u[0] = 5", "u=[1,2]"]
    np.savez("right.npz", u=[5, 2])
    np.save("wrong.npy", [1, 2])
    succeeds(*command, "--expect=right.npz")
    assert "u[0] is 5, but 1" in fails(7, *command, "--expect=u=wrong.npy")


def test_a_timeout_ends_even_a_c_function():
    sleeping = "sleep = extern('unsigned sleep(unsigned)'); sleep(n)"
    command = ["run", "-e", sleeping, "--link=libc.so.6", "-o", "out.npy"]
    assert "timeout of 0.2 s" in fails(8, *command, "n=[100]", "--timeout=0.2")
    succeeds(*command, "n=[0]", "--timeout=100")
    for seconds in ("0", "-1", "nan", "soon"):
        assert "above 0" in fails(2, *command, "n=[0]", f"--timeout={seconds}")


@pytest.mark.parametrize(
    "words",
    [["in.npz", "x=1"], ["x=[1]", "--expect", "x=in.npz"], ["x=[1]", "--expect", "in.npz:x"]],
)
def test_an_archive_that_is_read_is_never_replaced(words):
    np.savez("in.npz", x=[1], other=[2])
    assert "would replace" in fails(2, "run", "-e", "x", *words, "-o", "in.npz")
    assert list(np.load("in.npz")) == ["x", "other"]


def test_a_table_is_not_taken_for_raw_bytes():
    Path("a.csv").write_text("1,2\n3,4\n")
    assert "tables are not read" in fails(3, "run", "-e", "x", "x=a.csv:float32")


def test_raw_bytes_come_from_standard_input_once():
    assert "only once" in fails(2, "run", "-e", "x + y", "x=-:uint8", "y=-:uint8", stdin=b"a")


def test_an_archive_with_another_compression():
    np.save("x.npy", [1])
    with zipfile.ZipFile("in.npz", "w", zipfile.ZIP_BZIP2) as archive:
        archive.write("x.npy")
    assert "not compressed as NumPy would" in fails(3, "run", "-e", "x", "in.npz")
