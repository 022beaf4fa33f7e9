"""The options `convert_outs` and `elementwise_only`."""

import numpy as np
import pytest

import arrjit
from harness import assert_same

X = np.linspace(-2, 3, 12).reshape(3, 4)
PIXELS = np.arange(0, 240, 10, np.uint8).view(arrjit.uchar4)
RECORDS = np.ones((3, 4), [("mass", "f4"), ("size", "i2"), ("cells", "i4", 4)])


def call(text, **options):
    function = arrjit.expression(text, **options)
    known = {"x": X.copy(), "y": X[0] + 5, "p": PIXELS.copy(), "r": RECORDS, "k": 3}
    return function(**{name: known[name] for name in function.parameters})


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        (np.array([-1.5, 0.9, 254.9, 1e30, np.nan]), np.uint8, [0, 0, 254, 255, 0]),
        (np.array([-200, 5, 2**40]), np.int8, [-128, 5, 127]),
        (np.array([-1, 70000], np.int32), ">u2", [0, 65535]),
        (np.array([2**64 - 1], np.uint64), np.int64, [2**63 - 1]),
        (np.array([0, 0.5]), bool, [False, True]),
        (np.array([1, 2]), np.complex64, [1, 2]),
        (np.array([300.0, 7.5]), arrjit.uchar2, [(255, 255), (7, 7)]),
        (300, np.uint8, [255, 255]),
        (-0.5e10, np.int16, [-32768]),
    ],
)
def test_results_saturate_into_outs(target, values, dtype, expected):
    out = np.zeros(len(expected), dtype)
    arrjit.expression("v", convert_outs=True, target=target)(v=values, out=out)
    assert out.tolist() == expected


def test_pixels_are_brightened_in_place(target):
    p = PIXELS.copy()
    arrjit.evaluate("p * 1.5", out=p, convert_outs=True, elementwise_only=True, target=target)
    assert_same(p.view(np.uint8), np.minimum(PIXELS.view(np.uint8) * 1.5, 255).astype(np.uint8))


def test_only_results_with_an_out_are_converted():
    out = np.zeros(X.shape, np.uint8)
    _, other = arrjit.jit(lambda x: (x * 100, x * 100), convert_outs=True)(X, out=(out, None))
    assert_same(out, np.clip(X * 100, 0, 255).astype(np.uint8))
    assert_same(other, X * 100)


@pytest.mark.parametrize("values", [X[0] * 1j, PIXELS[:4], RECORDS[0]])
def test_what_would_be_dropped_is_refused(values):
    with pytest.raises(TypeError, match="annot (cast|convert)"):
        arrjit.expression("v", convert_outs=True)(v=values, out=np.zeros(4))


@pytest.mark.parametrize(
    "text",
    [
        "k * x + y ** 2 - 1, -x, k",
        "where((x > 0) & (y < 4), sqrt(abs(x)), maximum(x, y))",
        "clip(x, 0, 1) + x.clip(0, y) + round(x) + x.round(1) + float32(x) + x.astype(int8)",
        "mix(x, y, 0.25) + clamp(x, 0, 1) + step(0.5, x) + smoothstep(0, 1, x)",
        "select([x < 0, x > 1], [y, 2], x) + zeros_like(x) + (x * 1j).imag",
        "p.zyxw * 2 + uchar4(p.x, 0, p['y'], 255)",
        "convert(normalize(float4(p)) * dot(p, float4(1)), uchar4, saturate=True)",
        "q = p.copy()\nq.x = 0\nq.yz += 1\nq",
        "z = x * 2\nz[z < 0] = 0\nz += y\nz",
        "z = x\nfor i in range(k):\n  z = z * z * 0.1 + x\nz",
        "x + 1 if k > 2 else x - 1",
        "elementwise(lambda v: v if v > 0 else 0.0)(x)",
        "r.mass * r['size'] + array([1, 2, 3]).sum()",
    ],
)
def test_element_wise_formulas_keep_their_meaning(text):
    assert_same(call(text, elementwise_only=True), call(text))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x - x.mean()", "`mean`"),
        ("x / sum(x)", "`sum`"),
        ("max(x)", "`max`"),
        ("cumsum(x)", "`cumsum`"),
        ("add.reduce(x)", "reduce`"),
        ("x @ y", "`@`"),
        ("dot(x, y)", "`dot`"),
        ("where(x)", "`where`"),
        ("x.T", "`T`"),
        ("p.T", "`T`"),
        ("x / x.size", "`size`"),
        ("x / len(x)", "`len`"),
        ("p[::-1]", "a subscript"),
        ("z = x * 2\nz[0] = 1\nz", "a subscript"),
        ("[v for v in y]", "a loop"),
        ("x if x > 0 else 0", "`where`"),
        ("x + arange(4)", "does not come from its arguments"),
        ("zeros(4)", "does not come from its arguments"),
        ("x * [1, 2, 3, 4]", "a sequence"),
        ("array([x, x])", "a sequence"),
        ("r.cells", "a field that is an array"),
        ("elementwise(lambda v: v - y[0])(x)", "a subscript"),
        ("def g(v, t: array): return v - t[0]\nelementwise(g)(x, y)", "annotated as an array"),
    ],
)
def test_other_formulas_are_refused(text, cause):
    with pytest.raises(TypeError, match="must be element-wise") as raised:
        call(text, elementwise_only=True)
    assert cause in str(raised.value)


def test_a_refusal_has_its_place_and_ignores_the_shape():
    with pytest.raises(TypeError, match=r"<expression>:1:\d+:.*`max`"):
        arrjit.expression("1 + x.max()", elementwise_only=True)(x=np.ones(1))
