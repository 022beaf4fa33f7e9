"""Vectors and records: lanes, swizzles, fields, stores, views and padding."""

import numpy as np
import pytest
from pyopencl import cltypes

from batches import check_effects, check_values, except_opencl, whole_numbers
from harness import LAYOUTS, assert_same, check, compiled, random_array

LANE_TYPES = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"]
CUDA_FLOAT3 = np.dtype([(name, np.float32) for name in "xyz"])
POINT = np.dtype([(("title", "tag"), np.uint8), ("at", np.float32, (2, 3)), ("z", np.complex64)])
NESTED = np.dtype(
    {
        "names": ["flag", "points", "colour", "big"],
        "formats": [bool, (POINT, 2), cltypes.uchar4, ">i4"],
        "offsets": [1, 3, 72, 79],
        "itemsize": 88,
    }
)


def lanes(vectors):
    """The lanes along a last axis, without any padding."""
    names = [name for name in vectors.dtype.names if name != "padding0"]
    return np.stack([vectors[name] for name in names], -1)


def run(target, text, **variables):
    return compiled(target, text)(**variables)


@pytest.mark.parametrize("count", [2, 3, 4, 8, 16])
def test_every_vector_type(target, count):
    vectors = {name: random_array(37, getattr(cltypes, f"{name}{count}")) for name in LANE_TYPES}
    parameters = ", ".join(f"{name}_" for name in vectors)
    body = ", ".join(f"{name}_ * {name}_.s1 + 3" for name in vectors)
    results = compiled(target, f"def f({parameters}): return {body}")(*vectors.values())
    for actual, v in zip(results, vectors.values(), strict=True):
        assert actual.dtype == v.dtype
        assert_same(lanes(actual), lanes(v) * lanes(v)[:, 1:2] + 3)
        assert count != 3 or not actual["padding0"].any()


def test_lanes_and_swizzles(target):
    v = random_array((5, 7), cltypes.short8)
    picks = {
        "v.x": 0, "v.s5": 5, "v['w']": 3, "v.zyxw": [2, 1, 0, 3], "v.s7001": [7, 0, 0, 1],
        "v.lo": [0, 1, 2, 3], "v.hi.odd": [5, 7], "v.even.xzy": [0, 4, 2], "v.hi.hi.hi": 7,
        "(v + v - v).s316.yz": [1, 6],
    }  # fmt: skip
    inside = compiled(
        target, f"@elementwise\ndef f(v): return {', '.join(picks)}, v[6], v[v.x & 7]"
    )(v)
    for results in (run(target, ", ".join(picks), v=v), inside):
        for actual, (text, pick) in zip(results, picks.items(), strict=False):
            assert_same(
                lanes(actual) if actual.dtype.names else actual, lanes(v)[..., pick], what=text
            )
    assert_same(inside[-2], v["s6"])
    assert_same(inside[-1], np.take_along_axis(lanes(v), v["s0"][..., None] & 7, -1)[..., 0])


def test_a_reshape_that_only_the_run_can_tell_to_be_a_view(target):
    text = "def f(v, k):\n part = v[:, : k[0]]{}.reshape(-1)\n {}\n return part"
    for width in (4, 7):
        v, k = random_array((5, 7), cltypes.short4), np.array([width])
        before = lanes(v)[:, :width].reshape(-1, 4).copy()
        swizzled = compiled(target, text.format(".zyxw", "pass"))(v, k)
        assert_same(lanes(swizzled), before[:, [2, 1, 0, 3]])
        with pytest.raises(ValueError, match="read-only"):
            compiled(target, text.format(".zyxw", "part.x = 0"))(v, k)
        part = compiled(target, text.format("", "v.y = 0"))(v, k)
        assert_same(lanes(part), before * np.int16([1, width < 7, 1, 1]))


def test_constructors_and_conversions(target):
    v, k = random_array(50, cltypes.int4), random_array(50, np.int16)
    text = """int4(v.xy, k, 9), float2(k), short8(v, v.wzyx), float32(v), convert(v, uchar4),
        convert(v >> 22, uchar4, saturate=True), convert(uint32(v), int16, saturate=True),
        where(v < k, v, 0), v > 0, uchar4(1, 2, 3, 4), half4(v >> 20)"""
    w = lanes(v)
    expected = [
        np.column_stack([w[:, :2], k, np.full(50, 9)]).astype(np.int32),
        np.column_stack([k, k]).astype(np.float32),
        np.column_stack([w, w[:, ::-1]]).astype(np.int16),
        w.astype(np.float32),
        w.astype(np.uint8),
        np.clip(w >> 22, 0, 255).astype(np.uint8),
        np.minimum(w.astype(np.uint32), 32767).astype(np.int16),
        np.where(w < k[:, None], w, 0),
        w > 0,
        np.uint8([1, 2, 3, 4]),
        (w >> 20).astype(np.float16),
    ]
    assert_same(tuple(map(lanes, run(target, f"({text})", v=v, k=k))), tuple(expected))


def test_geometry(target):
    a, b = (whole_numbers(40, cltypes.float4, seed) for seed in (0, 1))
    a[0] = 0
    text = "dot(a, b), length(a), cross(a, b), cross(a.xyz, b.xyz), normalize(a), mix(a, b, 0.25)"
    dot, length, *vectors = run(target, text, a=a, b=b)
    x, y = lanes(a), lanes(b)
    size = np.sqrt((x * x).sum(1))
    assert_same((dot, length), ((x * y).sum(1), size), ulps=3)
    cross = np.cross(x[:, :3], y[:, :3])
    unit = x / np.where(size, size, 1)[:, None]
    expected = (np.pad(cross, ((0, 0), (0, 1))), cross, unit, x + (y - x) * 0.25)
    assert_same(tuple(map(lanes, vectors)), expected, ulps=6)


@except_opencl
def test_a_result_keeps_the_layout_of_the_first_such_argument(target):
    packed, padded = random_array(9, CUDA_FLOAT3), random_array(9, cltypes.float3)
    function = compiled(target, "def f(a, b): return b + a, float3(1, 2, a.x), int32(a)")
    assert [r.dtype for r in function(packed, padded)] == [CUDA_FLOAT3, CUDA_FLOAT3, cltypes.int3]
    assert [r.dtype for r in function(padded, packed)] == [
        cltypes.float3,
        cltypes.float3,
        cltypes.int3,
    ]


def test_stores_leave_other_lanes_and_padding(target):
    text = """
        def f(v, i):
            v.x = v.z * 2
            v[i].y = 5
            v[i + 1][2] = 6
            v[-1] = 0
            v[0] = (1, 2, 3)
            v[4:8].zy = v[4:8].yz
            v.y += 1
    """
    v = random_array(12, cltypes.float3)
    v["padding0"] = 77
    expected = v.view((np.float32, 4)).copy()
    expected[:, 0] = expected[:, 2] * 2
    expected[2, 1], expected[3, 2], expected[-1, :3], expected[0, :3] = 5, 6, 0, (1, 2, 3)
    expected[4:8, [2, 1]] = expected[4:8, [1, 2]]
    expected[:, 1] += 1
    compiled(target, text)(v, 2)
    assert_same(v.view((np.float32, 4)), expected)


def test_views(target):
    check_values(
        target,
        """
        v.view(uint8)
        v.view((uint8, 4))[..., 3]
        v.view(uint32)
        v.T.view(int32)
        b.view(uchar4)
        (b + 1).view(uchar4)[:, 1]['y']
        b.view(int16)
        (x * 2).view(uint32) >> 23
        x.view(complex64)
        x.view(float3)['z']
        x.view('>f4')
        """,
        v=random_array((3, 6), cltypes.uchar4),
        b=random_array((5, 8), np.uint8),
        x=random_array((2, 8)),
    )


@except_opencl
def test_a_view_of_lanes_costs_nothing(target):
    v = random_array((30, 60), cltypes.uchar4)
    text = "((v + v).view((uint8, 4))[..., ::-1] + 1).view(uchar4)[..., 0]"
    function = compiled(target, text)
    assert_same(lanes(function(v=v)), lanes(v)[..., ::-1] * 2 + 1)
    assert (function.explain(v=v).kernels, function.explain(v=v).temporaries) == (1, 0)


@pytest.mark.parametrize("layout", ["contiguous", "reversed", "unaligned"])
def test_fields(target, layout):
    check_values(
        target,
        """
        r['big'] + 1
        r['points']['at'][..., 1, ::2]
        r['points']['z'].imag
        r['points']['title']
        r['colour']['y']
        r[2]['points'][1][0]
        where(r['flag'], r['points'][:, 0], r['points'][:, 1])
        r[::-2]
        """,
        r=LAYOUTS[layout](random_array(7, NESTED)),
    )


@except_opencl
def test_stores_into_fields(target):
    check_effects(
        target,
        """
        r['big'] = r['points']['tag'][:, 0]
        r['points']['at'][:, 0, 1] *= 2
        r['points']['z'].real = 3
        r[1]['flag'] = True; r[2][3] = -5
        r['points'][0] = 0
        r['points'][1, 0] = (1, 2.5, 1j)
        p = r[0]; n = p['big']; p['big'] = 1; return n, r['big']
        t = zeros(3, r.dtype); t['big'] = 4; t['colour'] = r['colour'][:3]; return t
        """,
        r=random_array(7, NESTED),
    )


def test_records_in_element_code(target):
    text = """
        Summary = dtype([("first", float32), ("pair", int16, 2)], align=True)

        @elementwise
        def f(r):
            r.points[0].at[1] = r.big
            if r.flag:
                r.points[1].tag = r.colour.w
            return r, Summary(r.points[0].at[0, 0], pair=[r.points[r.big & 1].tag, 2])
    """
    r = random_array(21, NESTED)
    r.view(np.uint8).reshape(21, -1)[:, 83:] = 9
    changed, summary = compiled(target, text)(r)
    expected = r.copy()
    expected["points"]["at"][:, 0, 1] = r["big"][:, None]
    expected["points"]["tag"][r["flag"], 1] = r["colour"]["w"][r["flag"]]
    assert_same(changed, expected)
    assert not changed.view(np.uint8).reshape(21, -1)[:, [0, 2, 70, 76, 83, 87]].any()
    assert_same(summary["first"], r["points"]["at"][:, 0, 0, 0])
    tags = expected["points"]["tag"][range(21), r["big"] & 1]
    assert_same(summary["pair"], np.column_stack([tags, [2] * 21]).astype(np.int16))


def test_a_record_as_a_scalar_argument(target):
    text = "x * r['points'][1]['at'][1, 2] + r['big'], r['flag'], r['points']['z'], r"
    check(target, text, x=random_array(9), r=random_array(3, NESTED)[1])
    tint = np.array((1, 2, 3, 4), cltypes.uchar4)[()]
    v = random_array(9, cltypes.uchar4)
    assert_same(lanes(run(target, "v * tint", v=v, tint=tint)), lanes(v) * np.uint8([1, 2, 3, 4]))
