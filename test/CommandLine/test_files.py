import io
import os
import resource
import struct
from pathlib import Path

import numpy as np
import pytest

import arrjit
from command_line import fails, succeeds
from harness import assert_same, random_array

PADDED = np.dtype(
    {
        "names": ["a", "b", "c"],
        "titles": ["first", None, None],
        "formats": ["u1", (">f4", (2,)), [("d", "<i2")]],
        "offsets": [0, 4, 14],
        "itemsize": 20,
    }
)
ARRAYS = {
    "plain": random_array((3, 4)),
    "fortran": np.asfortranarray(random_array((2, 3, 4), np.int16)),
    "big-endian": random_array(5, ">f8"),
    "complex": random_array(5, ">c8"),
    "bool": random_array(9, bool),
    "0-d": np.array(2.5),
    "empty": np.zeros((0, 3), np.uint8),
    "vector": random_array(3, arrjit.float3),
    "record": random_array(4, PADDED),
    "mapped": random_array((700, 500)),
}


def copy(source, destination, expression="x"):
    succeeds("run", "-e", expression, f"x={source}", "-o", destination)


@pytest.mark.parametrize("name", ARRAYS)
def test_npy_round_trip(name):
    np.save("in.npy", ARRAYS[name])
    copy("in.npy", "x=out.npy")
    assert Path("out.npy").read_bytes() == Path("in.npy").read_bytes()
    copy("in.npy", "out.npy", "x.T")
    assert_same(np.load("out.npy"), ARRAYS[name].T)


@pytest.mark.parametrize(("version", "field"), [(1, "é"), (2, "é"), (3, "温度")])
def test_npy_versions(version, field):
    array = random_array(3, [(field, "<i4"), ("it's, {odd}", "<f4")])
    with open("in.npy", "wb") as file:
        np.lib.format.write_array(file, array, (version, 0))
    copy("in.npy", "out.npy")
    assert_same(np.load("out.npy"), array)


@pytest.mark.filterwarnings("ignore:Stored array in format 2.0")
def test_a_long_header_is_written_as_version_2():
    np.save("in.npy", np.zeros(1, [("f" * 70_000, "u1")]))
    copy("in.npy", "x=out.npy")
    assert Path("out.npy").read_bytes() == Path("in.npy").read_bytes()


def test_printing_a_record():
    np.save("in.npy", np.array([(1, [0.5, 2], (-3,))], PADDED))
    assert succeeds("run", "-e", "x", "x=in.npy") == "[(1, [0.5, 2.0], (-3))]\n"


def npy(descr="'<f8'", order="False", shape="(2,)", data=b""):
    header = f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + data


def saved(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


BAD_INPUTS = {
    "neither a .npy": b"1,2,3\n",
    "ends inside": npy()[:20],
    "version 9": b"\x93NUMPY\x09\0\0\0",
    "not a dictionary": b"\x93NUMPY\1\0\3\0[]\n",
    "has no 'descr'": b"\x93NUMPY\1\0\3\0{}\n",
    "not True or False": npy(order="1"),
    "not a tuple": npy(shape="2"),
    "'-1' in its": npy(shape="(-1,)"),
    "only 15 follow": npy(data=bytes(15)),
    "8000000000000000 bytes": npy(shape="(1000000000000000,)"),
    "too large": npy(shape=f"({2**40}, 0, {2**40})"),
    "pickled": saved(np.array([None])),
    "pickled Python": saved(np.zeros(1, [("a", object)])),
    "<U2": saved(np.array(["ab"])),
    "several arrays": 2 * saved(np.ones(3)),
}


@pytest.mark.parametrize("cause", BAD_INPUTS)
def test_bad_input(cause):
    Path("bad.npy").write_bytes(BAD_INPUTS[cause])
    message = fails(3, "run", "-e", "x", "x=bad.npy", "-o", "out.npy")
    assert "'bad.npy'" in message
    assert cause in message


def test_python_2_extents():
    Path("old.npy").write_bytes(npy("'|u1'", shape="(1L, 2L)", data=b"\3\4"))
    assert succeeds("run", "-e", "x", "x=old.npy") == "[[3, 4]]\n"


def test_an_output_may_replace_its_input():
    array = random_array(1 << 19)
    np.save("a.npy", array)
    os.chmod("a.npy", 0o640)
    os.symlink("a.npy", "link.npy")
    copy("a.npy", "link.npy", "x[::-1]")
    assert_same(np.load("a.npy"), array[::-1])
    assert os.stat("a.npy").st_mode & 0o777 == 0o640
    assert sorted(os.listdir()) == ["a.npy", "link.npy"]


@pytest.mark.parametrize(
    ("value", "second", "cause"),
    [
        ("[1.5]", "b.png", "float64[1] is not an image"),
        ("[1.5]", "missing/b.npy", "No such file or directory"),
        ("ones(1, bfloat16)", "b.npy", "no bfloat16"),
    ],
)
def test_one_failed_output_withholds_the_others(value, second, cause):
    Path("a.txt").write_text("old")
    message = fails(3, "run", "-e", "x, x", f"x={value}", "-o", "a.txt", "-o", second)
    assert second in message
    assert cause in message
    assert Path("a.txt").read_text() == "old"


def test_a_write_that_fails_midway_leaves_nothing():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    arguments = ["run", "-e", "arange(n)", "n=100000", "-o", "big.npy"]
    assert "File too large" in fails(3, *arguments, preexec_fn=limit_file_size)
