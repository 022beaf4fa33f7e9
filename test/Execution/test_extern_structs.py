"""Structs and vectors by value, against what gcc and clang make of them."""

import re

import numpy as np
import pyopencl.cltypes
import pytest

import arrjit
from c_code import STRUCTS, VECTORS, built, takes_ptx
from harness import assert_same, compiled, random_array


def struct(*formats, names="abc"):
    return np.dtype(list(zip(names, formats, strict=False)), align=True)


TYPES = {
    "two_ints": struct("i4", "i4"),
    "long_int": struct("i8", "i4"),
    "two_floats": struct("f4", "f4"),
    "three_floats": struct("f4", "f4", "f4"),
    "two_doubles": struct("f8", "f8"),
    "double_int": struct("f8", "i4"),
    "byte_double": struct("i1", "f8"),
    "float_int": struct("f4", "i4"),
    "float_double": struct("f4", "f8"),
    "three_bytes": struct("u1", "u1", "u1", names="rgb"),
    "flag_shorts": struct("?", "(4,)i2"),
    "nested": struct(struct("f4", "f4"), "u2"),
    "three_doubles": struct("f8", "f8", "f8"),
    "large": struct("i8", "(3,)f4", "u1"),
    "cfloat": np.dtype(np.complex64),
    "cdouble": np.dtype(np.complex128),
    "uchar4": arrjit.uchar4,
    "float2": arrjit.float2,
    "float4": arrjit.float4,
}
TYPEDEFS = "\n".join(re.findall(r"typedef (?:struct|.*vector_size).*", STRUCTS.read_text()))

OPENCL = {
    f"cl_{lane}{lanes}": getattr(pyopencl.cltypes, f"{lane}{lanes}")
    for lane in ("char", "ushort", "int", "ulong", "float", "double")
    for lanes in (2, 3, 4, 8, 16)
} | {"cl_bool": np.dtype(np.uint32)}
CUDA = {
    name: struct(*[getattr(arrjit, name)["x"]] * int(name[-1]), names="xyzw")
    for name in ("uchar4", "float2", "float3", "float4", "int2", "int4", "double2", "double4")
}
BARE = {name: getattr(arrjit, name) for name in CUDA}


def laid_out(size, *fields):
    formats, offsets = zip(*fields, strict=True)
    names = list("abc"[: len(fields)])
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


HOLDERS = {
    "padded": laid_out(16, ("f4", 0), ("f4", 4)),
    "small_holder": laid_out(16, ("u4", 0), (arrjit.float2, 8)),
    "large_holder": laid_out(48, ("i1", 0), (arrjit.float3, 16), ("u4", 32)),
}
CUDA_TYPEDEFS = "\n".join(re.findall(r"typedef struct .*", VECTORS.read_text()))
# The integers and floats that come first, and take registers.
CROWDS = {"roomy": (0, 0), "tight": (5, 7), "full": (6, 8)}


def check_types(target, link, names, crowds=CROWDS, typedefs=TYPEDEFS):
    """One program calls every function."""
    first = random_array(37, np.bool_)
    text, calls, arguments, expected = "", [], [], []
    for name in names:
        dtype = names[name] if isinstance(names, dict) else (BARE | TYPES)[name]
        a, b = random_array(37, dtype, 1), random_array(37, dtype, 2)
        arguments += [a, b]
        for crowd in crowds:
            integers, floats = CROWDS[crowd]
            prototype = (
                f"{name} {crowd}_{name}({'int64_t, ' * integers}{'double, ' * floats}"
                f"{name} a, {name} b, int first, {name} *other, double *total);"
            )
            text += f"{crowd}_{name} = extern({typedefs + prototype!r})\n"
            scalars = "".join(f"{k}, " for k in (*range(integers), *range(10, 10 + floats)))
            calls.append(f"{crowd}_{name}({scalars}a_{name}, b_{name}, first)")
            total = np.full(37, integers + floats + 8.0 if integers else 0.0)
            expected += [np.where(first, *pair).astype(dtype) for pair in ((a, b), (b, a))]
            expected.append(total)
    parameters = "".join(f"a_{name}, b_{name}, " for name in names)
    text += f"def f({parameters}first): return {' + '.join(calls)}"
    results = compiled(target, text, link=link)(*arguments, first)
    assert_same(results, tuple(expected))


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("form", ["gcc.so", "clang.so"])
def test_native_code(target, form):
    check_types(target, built(STRUCTS, form), TYPES)


@pytest.mark.targets("cuda", "opencl")
def test_native_code_on_the_host(target):
    check_types(target, built(STRUCTS, "gcc.so"), ["double_int", "three_bytes", "large", "uchar4"])


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("form", ["optimised.bc", "aarch64.bc", "windows.bc"])
def test_bitcode_has_the_abi_of_its_machine(target, form):
    vectors = ["uchar4", "float2", "float4"]
    unsupported = {"aarch64.bc": ["uchar4"], "windows.bc": vectors}.get(form, [])
    names = [name for name in TYPES if name not in unsupported]
    crowds = CROWDS if form == "optimised.bc" else ["roomy"]
    check_types(target, built(STRUCTS, form), names, crowds)


@pytest.mark.targets("cuda", "opencl")
@pytest.mark.parametrize("form", ["plain.bc", "optimised.bc", "device.ptx"])
def test_device_code(target, form):
    if form == "device.ptx" and not takes_ptx(target):
        pytest.skip("the device takes no PTX")
    check_types(target, built(STRUCTS, form), TYPES, ["roomy"])


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("form", ["gcc.so", "clang.so"])
def test_the_types_of_opencl_and_cuda_in_native_code(target, form):
    link = built(VECTORS, form)
    check_types(target, link, OPENCL, typedefs="")
    check_types(target, link, CUDA | HOLDERS, typedefs=CUDA_TYPEDEFS)


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("form", ["optimised.bc", "aarch64.bc"])
def test_the_types_of_opencl_and_cuda_in_bitcode(target, form):
    crowds = CROWDS if form == "optimised.bc" else ["roomy"]
    check_types(target, built(VECTORS, form), OPENCL | CUDA | HOLDERS, crowds, CUDA_TYPEDEFS)


@pytest.mark.targets("cuda", "opencl")
@pytest.mark.parametrize("form", ["plain.bc", "device.ptx"])
def test_the_types_of_opencl_and_cuda_in_device_code(target, form):
    if form == "device.ptx" and not takes_ptx(target):
        pytest.skip("the device takes no PTX")
    some = {name: OPENCL[name] for name in ("cl_char3", "cl_int2", "cl_float3", "cl_float8")}
    check_types(target, built(VECTORS, form), some | CUDA | HOLDERS, ["roomy"], CUDA_TYPEDEFS)


@pytest.mark.parametrize("name", ["cl_float2", "cl_float3", "small_holder"])
def test_floats_that_pass_as_a_double_are_not_stored_from_its_register(name):
    """NVIDIA's compiler would convert the double to an integer. This needs no GPU."""
    prototype = f"{name} roomy_{name}({name} a, {name} b, int first, {name} *other, double *total)"
    text = f"def f(a, b, first): return extern({CUDA_TYPEDEFS + prototype!r})(a, b, first)"
    f = arrjit.compile(text, link=built(VECTORS, "plain.bc"), target="cuda").f
    a = random_array(37, (OPENCL | HOLDERS)[name])
    kernels = f.emit("ptx", a, a.copy(), random_array(37, np.bool_)).split(".entry")[1:]
    assert kernels
    for kernel in kernels:
        doubles = re.findall(r"\.f64\s+(%rd\d+),", kernel)
        assert not set(doubles) & set(re.findall(r"st\.global\.b32\s+\S+ (%rd\d+);", kernel))


def test_bitcode_tells_which_a_bare_vector_is(target):
    check_types(target, built(STRUCTS, "plain.bc"), ["float2", "float4"], ["roomy"], "")
    check_types(target, built(VECTORS, "plain.bc"), ["int2", "float3", "double4"], ["roomy"], "")


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("source", [STRUCTS, VECTORS], ids=["vectors", "structs"])
def test_a_bare_vector_needs_no_typedef_where_both_are_passed_alike(target, source):
    check_types(target, built(source, "gcc.so"), ["uchar4", "float2"], typedefs="")


@pytest.mark.targets("cpu")
@pytest.mark.parametrize("name", ["float3", "float4", "int2", "int4", "double2", "double4"])
def test_a_library_cannot_tell_which_a_bare_vector_is(target, name):
    link = built(VECTORS, "gcc.so")
    with pytest.raises(TypeError, match=f"'{name}' may be a vector or CUDA's struct") as raised:
        check_types(target, link, {name: CUDA[name]}, typedefs="")
    vector, record = re.findall("'(typedef .*?;)'", str(raised.value))
    check_types(target, link, {name: CUDA[name]}, typedefs=record)
    if name == "float4":
        check_types(target, built(STRUCTS, "gcc.so"), [name], typedefs=vector)


@pytest.mark.targets("cpu")
def test_three_lanes_in_memory_need_the_typedef(target):
    link, points = built(VECTORS, "gcc.so"), random_array(9, arrjit.float3)
    prototype = "void lengths(int n, const float3 points[n], float out[n])"
    for text in (prototype, "struct s { float3 v; }; void lengths(struct s *)"):
        with pytest.raises(TypeError, match="'float3' may be a vector"):
            arrjit.extern(text, link)(points)
    lengths = arrjit.extern(CUDA_TYPEDEFS + prototype, link)
    assert_same(lengths(points), points["x"] + points["y"] + points["z"])


@pytest.mark.parametrize("form", ["gcc.so", "plain.bc"])
def test_numpys_bool_is_a_whole_byte(target, form):
    text = 'def f(n): return extern("npy_bool bit_two(npy_bool, int)")(True, n)'
    n = np.arange(16)
    assert_same(compiled(target, text, link=built(STRUCTS, form))(n), n & 4 != 0)


def test_a_struct_from_a_tuple_and_by_pointer(target, tmp_path):
    path = tmp_path / "line.ll"
    path.write_text("""
        define float @line(ptr %p, float %x) {
          %slope = load float, ptr %p
          %place = getelementptr i8, ptr %p, i64 4
          %steps = load i16, ptr %place
          %offset = sitofp i16 %steps to float
          %product = fmul float %slope, %x
          %y = fadd float %product, %offset
          ret float %y
        }""")
    text = """
        line = extern("struct p { float slope; short steps; }; float line(const struct p *, float)")
        def f(x, n): return line((0.5, n), x)
    """
    x, n = random_array(50), np.arange(50)
    assert_same(compiled(target, text, link=path)(x, n), x / 2 + n.astype(np.float32))


@pytest.mark.targets("cpu")
@pytest.mark.parametrize(
    ("prototype", "error", "cause"),
    [
        ("float8 f(float8)", NotImplementedError, "<8 x float> by value is not implemented"),
        ("struct s { float2 v; }; float2 f(struct s)", NotImplementedError, "C ABI of"),
        ("struct s { int a; }; int f(struct s)", TypeError, "cannot take a float32"),
    ],
)
def test_refusals(target, prototype, error, cause):
    argument = "(x,)" if "float2" in prototype else "x"
    with pytest.raises(error, match=cause):
        compiled(target, f"g = extern({prototype!r})\ndef f(x): return g({argument})")(
            random_array(4)
        )
