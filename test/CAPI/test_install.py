"""The installed package, and the examples of other hosts built against it."""

import shutil

import pytest

from binaries import check_search_paths
from command_line import PROGRAM, ROOT
from systems import output

EXAMPLES = ROOT / "docs" / "examples" / "hosts"
AHEAD = ROOT / "docs" / "examples" / "ahead"
SOFTMAX = "0.333 0.333 0.333\n0.090 0.245 0.665\n"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Installed in one place and then moved, as a package would be."""
    folder = tmp_path_factory.mktemp("install")
    output("cmake", "--install", PROGRAM.parent.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def library(prefix):
    (found,) = prefix.glob("lib*/**/libarrjit.so")
    return found


def test_the_library_exports_only_the_header(prefix, library):
    symbols = output("nm", "-D", "--defined-only", "--without-symbol-versions", "-j", library)
    exported = set(symbols.split()) - {"ARRJIT_0"}
    header = (prefix / "include" / "arrjit" / "arrjit.h").read_text()
    declared = {
        part.split("(")[0].split()[-1].lstrip("*") for part in header.split("\nARRJIT_API")[1:]
    }
    assert exported == declared
    dynamic = output("readelf", "--dynamic", library)
    assert "[libarrjit.so.0]" in dynamic
    assert not any(name in dynamic for name in ("LLVM", "MLIR", "libcuda", "libOpenCL"))


def test_no_binary_searches_the_working_folder(prefix):
    check_search_paths(prefix, count=2)


def test_the_command(prefix):
    assert "42" in output(prefix / "bin" / "arrjit", "run", "-e", "x * 2", "x=[21]")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (EXAMPLES / "bessel.c", "2.0000\n1.7652\n1.2239\n"),
        (EXAMPLES / "settings.c", "20.5, variants: 1\n30.5, variants: 1\n27, variants: 2\n"),
    ],
    ids=["bessel", "settings"],
)
def test_c99_through_pkg_config(library, tmp_path, source, expected):
    folder = library.parent
    flags = output(
        "pkg-config", "--cflags", "--libs", "arrjit", PKG_CONFIG_PATH=folder / "pkgconfig"
    )
    strict = ["-std=c99", "-pedantic", "-Wall", "-Werror"]
    output("cc", *strict, source, "-o", tmp_path / "host", *flags.split())
    assert output(tmp_path / "host", LD_LIBRARY_PATH=folder, ARRJIT_CACHE_DIR="") == expected


@pytest.fixture(scope="module")
def softmax(prefix, tmp_path_factory):
    build = tmp_path_factory.mktemp("softmax")
    output("cmake", "-GNinja", "-S", EXAMPLES, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", build)
    return build / "softmax"


def test_cpp_through_the_cmake_package(softmax, target):
    assert output(softmax, target) == SOFTMAX


def test_typed_pixels_and_no_file_in_the_home(softmax, tmp_path, monkeypatch):
    monkeypatch.delenv("ARRJIT_CACHE_DIR")
    printed = output(softmax.with_name("pixels"), HOME=tmp_path, XDG_CACHE_HOME=tmp_path)
    assert printed == "15 150 255 255\n1 3 4 6\n64\n128\n"
    assert not list(tmp_path.iterdir())


def test_the_cmake_function_compiles_ahead_of_time(prefix, tmp_path):
    source = shutil.copytree(AHEAD, tmp_path / "a folder")
    build = tmp_path / "build"
    output("cmake", "-GNinja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", build)
    assert output(build / "rows") == SOFTMAX
    assert "libarrjit" not in output("readelf", "--dynamic", build / "rows")

    kernels = source / "kernels.arr"
    kernels.write_text(kernels.read_text().replace("x *= factor", "x *= 0"))
    output("cmake", "--build", build)
    assert output(build / "rows") == 2 * "0.333 0.333 0.333\n"


@pytest.mark.parametrize("option", ["--link ", "--link=", "-l "])
def test_the_cmake_function_sees_a_linked_file_change(prefix, tmp_path, option):
    source, build = shutil.copytree(AHEAD, tmp_path / "source"), tmp_path / "build"
    for name, old, new in (
        ("kernels.arr", "x *= factor", 'x *= extern("float gain(void)")()'),
        ("CMakeLists.txt", "kernels.arr", f"kernels.arr OPTIONS {option}gain.ll --fastmath"),
    ):
        (source / name).write_text((source / name).read_text().replace(old, new))
    for gain, expected in ((0.5, SOFTMAX), (0.0, 2 * "0.333 0.333 0.333\n")):
        (source / "gain.ll").write_text(f"define float @gain() {{ ret float {gain} }}")
        output("cmake", "-GNinja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
        output("cmake", "--build", build)
        assert output(build / "rows") == expected


def test_the_runtime_through_pkg_config(prefix, library, tmp_path):
    folder = library.parent / "pkgconfig"
    flags = output("pkg-config", "--cflags", "--libs", "arrjit-runtime", PKG_CONFIG_PATH=folder)
    emitted = tmp_path / "kernels.o"
    output(prefix / "bin/arrjit", "compile", AHEAD / "kernels.arr", "--emit=obj", "-o", emitted)
    program = tmp_path / "rows"
    output("cc", f"-I{tmp_path}", AHEAD / "rows.c", emitted, *flags.split(), "-o", program)
    assert output(program) == SOFTMAX


@pytest.mark.skipif(not shutil.which("luajit"), reason="needs LuaJIT")
def test_luajit(prefix, library):
    header = prefix / "include" / "arrjit" / "arrjit.h"
    printed = output("luajit", EXAMPLES / "formula.lua", header, library, "x**2 + 1")
    assert printed == "0\t1\n1\t2\n2\t5\n3\t10\n"


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_rust(library, tmp_path):
    host, folder = tmp_path / "host", library.parent
    output("rustc", "--edition=2021", EXAMPLES / "formula.rs", "-L", folder, "-o", host)
    assert output(host, LD_LIBRARY_PATH=folder) == "[0.5, 2.0, 4.5]\n"
    assert output(host, "x + nothing", code=1, LD_LIBRARY_PATH=folder) == ""
