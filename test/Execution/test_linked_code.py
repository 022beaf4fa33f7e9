"""One program and the same C functions, by every way of linking a file."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest

import arrjit
from c_code import FUNCTIONS, built, needs_clang, takes_ptx
from harness import assert_same, compiled, random_array

PROGRAM = """
shade = extern("float shade(float x, int n)")
collatz = extern("int collatz(unsigned char start)")

def f(x, n):
    return 2 * shade(x, n), collatz(n) + 1
"""


def shade(x, n):
    weights = np.float32([0.5, 1.25, -2, 3])
    quotient = np.trunc(100 / np.where(n == 0, 1, n)).astype(np.float32)
    return np.select([n == 0, x < 0], [-x, weights[n & 3]], np.polyval(weights, x) + quotient)


def collatz(n):
    return 0 if n <= 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)


def check_linked(target, link, on_host=False):
    x, n = random_array(301), np.arange(-150, 151, dtype=np.int32)
    steps = np.int32([collatz(start % 256) for start in n.tolist()])
    f = compiled(target, PROGRAM, link=link)
    assert_same(f(x, n), (2 * shade(x, n), steps + 1))
    assert ("on the host: shade" in f.explain(x, n)) == (on_host and target != "cpu")


def device_code(target):
    if arrjit.device(target).code_format == "opencl-c":
        pytest.skip("OpenCL C links no device code")
    return built(FUNCTIONS, "device.ptx" if takes_ptx(target) else "device.spv")


def test_addresses(target):
    library = ctypes.CDLL(built(FUNCTIONS, "gcc.so"))
    check_linked(target, {"shade": library.shade, "collatz": library.collatz}, on_host=True)


@pytest.mark.parametrize("form", ["gcc.so", "gcc.o"])
def test_native_code(target, form):
    check_linked(target, built(FUNCTIONS, form), on_host=True)


@needs_clang
def test_c_source(target):
    check_linked(target, FUNCTIONS)


@pytest.mark.parametrize("form", ["plain.bc", "optimised.bc", "debug.ll"])
def test_bitcode_built_for_the_host(target, form):
    check_linked(target, built(FUNCTIONS, form))


@pytest.mark.targets("cuda", "opencl")
def test_device_code(target):
    check_linked(target, device_code(target))


def test_each_target_takes_the_best(target):
    own = built(FUNCTIONS, "device.ptx") if target == "cpu" else device_code(target)
    check_linked(target, [built(FUNCTIONS, "gcc.so"), own])


def test_libm_calls_use_the_targets_own(target, tmp_path):
    path = tmp_path / "wave.ll"
    path.write_text("""
        declare float @sinf(float)
        declare float @sqrtf(float)
        define float @wave(float %x) {
          %sine = call float @sinf(float %x)
          %root = call float @sqrtf(float %x)
          %sum = call float @llvm.fmuladd(float %sine, float %root, float %x)
          ret float %sum
        }""")
    text = """
        wave = extern("float wave(float)")
        def f(x): return wave(x), sin(x) * sqrt(x) + x
    """
    linked, native = compiled(target, text, link=[path])(abs(random_array(100)))
    assert_same(linked, native)


def test_libm_calls_with_other_results(target, tmp_path):
    path = tmp_path / "parts.ll"
    path.write_text("""
        declare float @frexpf(float, ptr)
        declare void @sincosf(float, ptr, ptr)
        declare i64 @lroundf(float)
        define float @parts(float %x, ptr %exponent, ptr %part, ptr %sine, ptr %cosine) {
          %mantissa = call float @frexpf(float %x, ptr %exponent)
          %pair = call {float, float} @llvm.modf(float %x)
          %first = extractvalue {float, float} %pair, 0
          store float %first, ptr %part
          call void @sincosf(float %x, ptr %sine, ptr %cosine)
          ret float %mantissa
        }
        define i64 @nearest(float %x) {
          %n = call i64 @lroundf(float %x)
          ret i64 %n
        }""")
    text = """
        parts = extern("float parts(float, int *, float *, float *, float *)")
        nearest = extern("long nearest(float)")
        def f(x): return parts(x) + (sin(x), cos(x), nearest(x[:4]))
    """
    x = np.float32([2.5, -0.5, -0.0, 1000.25, 1e-30, np.inf, -np.inf, np.nan])
    *split, sine, cosine, own_sine, own_cosine, nearest = compiled(target, text, link=path)(x)
    assert_same(tuple(split), (*np.frexp(x), np.modf(x)[0]))
    assert_same((sine, cosine, nearest), (own_sine, own_cosine, np.array([3, -1, 0, 1000])))


@pytest.mark.targets("cpu")
def test_a_changed_file_is_inlined_afresh(target, tmp_path, monkeypatch):
    monkeypatch.setenv("ARRJIT_CACHE_DIR", str(tmp_path / "cache"))
    path = tmp_path / "constant.ll"
    for number in (1, 22):
        path.write_text(f"define i32 @get() {{ ret i32 {number} }}")
        assert arrjit.evaluate('extern("int get(void)")()', {}, link=path) == number


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("name", ["get.so", pytest.param("get.c", marks=needs_clang)])
def test_a_rebuilt_library_or_a_changed_header_is_seen(target, tmp_path, name):
    (tmp_path / "get.c").write_text('#include "number.h"\nint get(void) { return NUMBER; }')
    for number in (1, 22):
        (tmp_path / "number.h").write_text(f"#define NUMBER {number}")
        subprocess.run(["gcc", "-shared", "get.c", "-o", "get.so"], cwd=tmp_path, check=True)
        assert arrjit.evaluate('extern("int get(void)")()', {}, link=tmp_path / name) == number


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("name", ["./get.so", "get.o"])
def test_a_link_stays_in_the_folder_where_it_was_named(target, tmp_path, monkeypatch, name):
    functions = []
    for number in (1, 2):
        (tmp_path / str(number)).mkdir()
        monkeypatch.chdir(tmp_path / str(number))
        Path("get.c").write_text(f"int get(int x) {{ return x + {number}; }}")
        option = "-c" if name == "get.o" else "-shared"
        subprocess.run(["gcc", option, "get.c", "-o", name], check=True)
        functions.append(arrjit.extern("int get(int)", name))
    for number, get in enumerate(functions, 1):
        assert arrjit.evaluate("get(10)", {"get": get}) == 10 + number


def object_file(folder, text, name="f.c"):
    (folder / name).write_text(text)
    subprocess.run(["gcc", "-O2", "-c", name, "-o", name + ".o"], cwd=folder, check=True)
    return folder / (name + ".o")


@pytest.mark.targets("cpu")
def test_an_object_file_uses_what_is_linked_after_it(target, tmp_path):
    text = """
        float shade(float, int);
        double j0(double);
        static int calls;
        double outer(double x) { return shade(x, 0) + j0(0 * x) + calls++; }"""
    outer, inner = object_file(tmp_path, text), built(FUNCTIONS, "gcc.o")
    function = arrjit.extern("double outer(double)", [outer, inner], thread_safe=False)
    assert_same(function(np.full(3, 5.0)), np.array([-4.0, -3, -2]))
    with pytest.raises(arrjit.LinkError, match=r"f\.c\.o': it needs 'shade'"):
        arrjit.compile("1", link=[inner, outer])
    with pytest.raises(arrjit.LinkError, match="'j0' is not defined"):
        arrjit.extern("double j0(double)", [outer, inner])(1.0)


@pytest.mark.targets("cpu")
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("int n; __attribute__((constructor)) void f() { n = 1; }", "static constructors"),
        ("_Thread_local int n; int f() { return ++n; }", "thread-local variables"),
    ],
)
def test_an_object_file_that_needs_the_system_is_refused(target, tmp_path, text, cause):
    with pytest.raises(arrjit.LinkError, match=rf"f\.c\.o': it has {cause}"):
        arrjit.compile("1", link=object_file(tmp_path, text))


@pytest.mark.parametrize("form", ["gcc.so", "gcc.o", "optimised.bc"])
def test_a_missing_function_names_the_file(target, form):
    with pytest.raises(arrjit.LinkError, match=f"'shadow' is not defined .*functions-{form}"):
        arrjit.extern("float shadow(float)", built(FUNCTIONS, form))(random_array(4), target=target)


@pytest.mark.parametrize(
    ("prototype", "said"),
    [
        ("double shade(double, int)", r"double \(double, i32\)"),
        ("struct s { float a[9]; }; float shade(struct s, int)", r"float \(36 bytes, i32\)"),
    ],
)
def test_a_wrong_prototype_names_the_file(target, prototype, said):
    function = arrjit.extern(prototype, built(FUNCTIONS, "optimised.bc"))
    x = np.zeros(4, [("a", "f4", 9)] if "struct" in prototype else "f4")
    with pytest.raises(
        arrjit.LinkError, match=rf"\.bc.*\(float, i32\), but the prototype says {said}"
    ):
        function(x, 1, target=target)


def cut_short(data):
    return data[: len(data) // 8 * 4]


def for_risc_v(data):
    return data[:18] + bytes([243, 0]) + data[20:]


def from_llvm_99(data):
    """Bitcode starts with its producer's name, which from LLVM's releases has six bits a letter."""

    def packed(text):
        letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
        return sum(letters.index(letter) << 6 * k for k, letter in enumerate(text))

    bits = int.from_bytes(data, "little")
    at = next(k for k in range(512) if (bits >> k) % 2**24 == packed("LLVM")) + 24
    bits ^= ((bits >> at) % 2**12 ^ packed("99")) << at
    return bits.to_bytes(len(data), "little")


@pytest.mark.targets("cpu")
@pytest.mark.parametrize(
    ("form", "spoil", "cause"),
    [
        ("gcc.so", cut_short, "it is cut short"),
        ("gcc.o", cut_short, "it is cut short"),
        ("optimised.bc", cut_short, "it is cut short"),
        ("gcc.so", for_risc_v, "it is for riscv64"),
        ("gcc.o", for_risc_v, "it is for riscv64"),
        ("optimised.bc", from_llvm_99, "it is from LLVM 99, which is newer"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(target, tmp_path, form, spoil, cause):
    (tmp_path / form).write_bytes(spoil(built(FUNCTIONS, form).read_bytes()))
    with pytest.raises(arrjit.LinkError, match=f"cannot link '.*{form}': {cause}"):
        arrjit.compile(PROGRAM, link=tmp_path / form)
