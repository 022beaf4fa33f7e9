"""What only OpenCL C needs. `tools/dev test` also runs a share of the other tests through it."""

import numpy as np
import pytest

import arrjit
from c_code import needs_clang
from harness import assert_same, check, compiled, random_array, run_python

pytestmark = [pytest.mark.targets("opencl"), pytest.mark.always]


@pytest.fixture
def text_target(target):
    if arrjit.device(target).code_format != "opencl-c":
        pytest.skip("the device is not given OpenCL C")
    return target


def test_the_format_can_be_asked_for(target):
    script = """if True:
        import arrjit, numpy as np
        print(arrjit.device("opencl").code_format)
        print(arrjit.evaluate("x + 1", {"x": np.arange(2)}, target="opencl"))
    """
    assert run_python(script, ARRJIT_OPENCL_FORMAT="opencl-c").stdout == "opencl-c\n[1 2]\n"
    assert "ARRJIT_OPENCL_FORMAT is 'c'" in run_python(script, ARRJIT_OPENCL_FORMAT="c").stderr


def test_integers_wrap_and_shifts_are_defined(text_target):
    text = "a * b, a - b, -a, abs(a), a << b, a >> b, a // b, a % b, minimum(a, b)"
    for dtype in (np.int8, np.uint16, np.int32, np.int64):
        limits = np.iinfo(dtype)
        edges = np.array([limits.min, limits.max, -1, 0, 1, 7, 33, 64]).astype(dtype)
        check(text_target, text, a=edges[:, None], b=edges)


def test_nothing_is_contracted(text_target):
    a, b = random_array(500), random_array(500, seed=1)
    assert not check(text_target, "a * b - c", a=a, b=b, c=a * b).any()


def test_one_memory_as_two_types(text_target):
    text = """
def f(real, whole):
    for i in range(1, len(real)):
        whole[i] = whole[i] ^ 1 << 22
        real[i] = real[i] + real[i - 1]
"""
    real = np.arange(1, 30, dtype=np.float32)
    check(text_target, text, real, real.view(np.int32))


def test_names_that_opencl_c_reserves(text_target):
    text = "def kernel(local, half, barrier):\n    v0 = local * half\n    return v0 + barrier"
    check(text_target, text, *random_array((3, 10)))


def test_a_loop_that_branches_after_its_last_barrier(text_target):
    a, b = random_array((165, 165), np.float64), random_array((165, 9), np.float64, 1)
    solve = compiled(text_target, "def f(a, b): return linalg.solve(a, b)")
    assert_same(solve(a, b), np.linalg.solve(a, b), atol=1e-9)


C_FUNCTIONS = """
int depth(int n) { return n < 2 ? n : depth(n - 1) - depth(n - 2) * depth(n - 3); }
static const struct { char key; double value; } table[] = {{1, 0.5}, {2, -0.0}, {3, 4}};
double look_up(int n) { return table[n % 3].key * table[n % 3].value; }
unsigned mix(unsigned n) {
  return __builtin_rotateleft32(__builtin_bswap32(n), n) + __builtin_rotateright16(n, n);
}
"""


@needs_clang
def test_only_bitcode_that_cannot_be_inlined_runs_on_the_host(text_target, tmp_path):
    (link := tmp_path / "functions.c").write_text(C_FUNCTIONS)
    text = """
depth = extern("int depth(int)")
look_up = extern("double look_up(int)")
mix = extern("unsigned mix(unsigned)")
def f(n):
    return depth(n % 9), look_up(n), mix(n * 1001)
"""
    n = np.arange(100, dtype=np.int32)
    f = compiled(text_target, text, link=link)
    assert_same(f(n), compiled("cpu", text, link=link)(n))
    (line,) = (line for line in f.explain(n).splitlines() if "on the host" in line)
    assert line.startswith("on the host: depth;")
    with pytest.raises(arrjit.LinkError, match="the OpenCL C back end cannot compile"):
        compiled(text_target, text, link=link, host_calls=False)(n)


def test_a_device_with_small_groups(text_target):
    if "Portable Computing Language" not in arrjit.device(text_target).name:
        pytest.skip("only PoCL can be told to report small groups")
    script = """if True:
        from batches import whole_numbers
        from harness import check
        text = "x.sum(1), x.sum(0), x.cumsum(1), x.T + 1, x @ x.T, sort(x)"
        check("opencl", text, x=whole_numbers((70, 300)))
    """
    process = run_python(script, POCL_MAX_WORK_GROUP_SIZE="6")
    assert process.returncode == 0, process.stderr
