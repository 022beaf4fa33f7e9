"""Calls of the built-ins that the generator has no special rule for.

In a template, x is an array, y broadcasts with it, mask is a condition of its shape, axis is one
of its axes, and i is a small integer. t and u are x and y as small whole floats.
"""

import re
from pathlib import Path

import numpy as np

_EXACT = """add subtract multiply negative positive absolute fabs sign square floor ceil trunc rint
    sqrt isnan isinf isfinite signbit invert bitwise_count conjugate maximum minimum fmax fmin fmod
    remainder copysign gcd lcm heaviside nextafter spacing logical_and logical_or logical_xor
    logical_not equal not_equal less less_equal greater greater_equal bitwise_and bitwise_or
    bitwise_xor left_shift right_shift"""
# These have their own rules, or give two results.
_ELSEWHERE = "divide floor_divide matmul vecdot matvec vecmat divmod modf frexp ldexp"


def _ufunc_templates() -> list[str]:
    """One for each ufunc in the compiler's table."""
    table = (Path(__file__).parents[2] / "docs" / "functions.md").read_text()
    templates = []
    for name in re.findall(r"^\| `(\w+)\(", table, re.MULTILINE):
        ufunc = vars(np).get(name)
        if not isinstance(ufunc, np.ufunc) or name in _ELSEWHERE.split():
            continue
        if name in _EXACT.split():
            templates.append(f"{name}({', '.join(['{x}', '{y}'][: ufunc.nin])})")
        else:
            templates.append(f"coarse({name}({', '.join(['{t} / 4', '{u} + 0.5'][: ufunc.nin])}))")
    return templates


UFUNCS = _ufunc_templates()

EXPRESSIONS = """
divmod({t}, {i})[1]
modf({x})[1]
frexp({t})[1]
ldexp({x}, {i})
round({t} / 4)
nan_to_num({x})
isclose({t}, {u})
select([{mask}, {y} > 1], [{x}, {y}], 2)
moveaxis({x}, {axis}, 0)
squeeze({x}[:1], 0)
expand_dims({x}, {axis})
atleast_3d({x})
rot90({x}, {i})
array_split({x}, 3, {axis})[1]
reshape({x}, -1, order='F')
ascontiguousarray({x})
{x}.flat[{i}::3]
hstack([{x}, {y}])
vstack([{x}, {x}[{i}:]])
column_stack([{x}, {y}])
append({x}, {y})
diag({x}, {i})
tri({x}.shape[-1], k={i}, dtype=int8) * {x}
triu_indices({x}.shape[0] % 9, {i})[1]
meshgrid(ravel({x})[:9], ravel({y})[:40])[1]
linspace(0, 8, 17)[{i}:]
repeat(ravel({x})[:50], astype(ravel({t})[:50], int64) % 3)
gradient({t}, axis={axis})
trapezoid({t}, axis={axis})
nanargmax({x}, {axis})
nanmin({x}, {axis})
nancumsum({x}, {axis})
logical_or.reduce({x}, {axis})
add.outer(ravel({x})[:70], ravel({y})[:5])
coarse(linalg.norm({t}, axis={axis}))
coarse(average({t}, {axis}, abs({t}) + 1))
median({x}[..., :{i}], -1)
polyval([2, -1, 3], {x})
tensordot({x}, {x}, ([{axis}], [{axis}]))
inner({x}[:9], {x}[:33])
kron({x}[:5], {y}[:3])
cross({t}[..., :3], flip({t})[..., :3])
correlate(ravel({x}), ravel({y})[:{i}], 'same')
compress(ravel({mask})[:{x}.shape[{axis}]], {x}, {axis})
flatnonzero({mask})
argwhere({mask})
unravel_index(argmax({x}), {x}.shape)[0] + {x}
{x}[:count_nonzero({mask}) % 7]
{x}[ix_(arange({x}.shape[0])[::2], [0, -1])]
bincount(ravel(astype({t}, int8) + 9), ravel({t}))
histogram({t}, 4, (-4, 4))[0]
digitize({x}, array([-2, 0, 5]))
interp({t}, array([-4.0, 0, 8]), array([1.0, 3, -1]))
isin({x}, ravel({y})[:9])
array_equal({x}, {y}) + {x}
sort({x}, {axis}, kind='stable')
argsort({x}, {axis}, kind='stable')
lexsort(broadcast_arrays({x}, {y}), {axis})
unique({t}, True, False, True)[{i} % 3]
unique({t}, True, True, True)[2]
quantile({t}, 0.25, {axis})
union1d({t}, {u})
intersect1d({t}, {u})
setdiff1d({t}, {u} + 1)
coarse(np.fft.fft({t}[..., :12], axis=-1) / 64)
coarse(np.fft.rfft({t}, axis={axis}) / 64)
coarse(np.fft.irfft(np.fft.rfft({t}, axis={axis}), {t}.shape[{axis}], {axis}) / 4)
coarse(np.fft.ifft(np.fft.fft({t}, axis={axis}), axis={axis}) / 4)
({t}.mT @ {t})[..., :40, :40]
({t} @ {t}.mT)[..., :40, :40]
({t}[..., :99] @ {t}[..., :99].mT) + {t}[..., :1]
take(partition({t}, {i} % {t}.shape[{axis}], {axis}), {i} % {t}.shape[{axis}], {axis}) + 0
coarse(linalg.inv({t}[..., :{i} + 4, :{i} + 4] + 128 * flip(eye({i} + 4), 0)) * 64)
coarse(linalg.solve({t}[..., :13, :13] + 128 * flip(eye(13), 0), {t}[..., :13, :2]) * 8)
coarse(linalg.solve({t}[..., :37, :37] + 512 * flip(eye(37), 0), {t}[..., :37, :]) * 32)
np.fft.fftshift({x})
linalg.matrix_power(astype({x}, int32), {i} % 4)
asfortranarray({x})
resize({x}, (3, {i}))
delete({x}, {i}, {axis})
diagflat(ravel({x})[:9], {i})
ediff1d({x})
matvec({t}, {t}[..., 0, :])
extract({mask}, {x})
choose(astype({mask}, int8), [{x}, {y}])
block([[{x}, {y}], [{y}, {x}]])
r_[{x}, {y}]
packbits({mask}, {axis})
unpackbits(astype({x}, uint8), {axis})
insert({x}, {i}, 1, {axis})
insert({x}, [0, {i}, 0], take({x}, [0], {axis}), {axis})
trim_zeros(ravel({t}))
rollaxis({x}, {axis})
cumulative_sum({t}, axis={axis}, include_initial=True)
add.reduceat({t}, [0, {i} % {t}.shape[{axis}], 0], {axis})
apply_along_axis(flip, {axis}, {x})
piecewise({x}, [{mask}], [flip, 1])
piecewise({x}, [{mask}], [negative, 1])
nanmedian(where({mask}, nan, {t}), {axis})
nanquantile(where({mask}, nan, {t}), 0.25, {axis}, method='higher')
unique({t}[..., :3], return_counts=True, axis=0)[{i} % 2]
pad({t}, 1, 'maximum', stat_length=2) + 0
polymul(ravel({t})[:9], ravel({u})[:5]) + 0
digitize({x}, array([5, 0, -2]))
asarray({x}, order='F')
ravel({x}, 'K')
""".strip().splitlines()

STATEMENTS = """
copyto({x}, flip({x}), where={mask})
{x}.fill(3)
fill_diagonal({x}[(0,) * ({x}.ndim - 2)], 1)
put({x}, [0, -1, {i}, 0], [1, 2, 3])
put({x}, astype({t}, int64), {x}, mode='wrap')
put_along_axis({x}, astype({t}, int64) % {x}.shape[{axis}], flip({x}), {axis})
put_along_axis({x}, argsort({t}, {axis}, kind='stable'), flip({x}), {axis})
{x}.flat[astype({t}, int64) % {x}.size] = flip({x})
{x}[..., astype(ravel({u})[:{x}.shape[-1]], int64) % {x}.shape[-1]] = flip({x})
{x}[astype({t}, int64) % len({x}), ..., astype({u}, int64) % {x}.shape[-1]] = {x}
{x}[astype(ravel({u})[:len({x})], int64) % len({x})] += {x}
{x}[nonzero({mask})] = flip({x}[{mask}])
ravel({x})[{i}::3] = 1
{x}.T.reshape(-1)[{i}::2] = 1
put_along_axis({x}, argmax({x}, {axis}, keepdims=True), 0, {axis})
maximum.accumulate(flip({x}), {axis}, out={x})
max({x}, axis=0, out={x}[-1])
{x}[0], {x}[-1] = {x}[-1], {x}[0]
{x}[[0, -1]] = {x}[[-1, 0]]
{x}.flat[{i}::2] = 1
{x}.sort({axis}, kind='stable')
putmask({x}, {mask}, array([1, 2, 3], {x}.dtype))
place({x}, {mask}, array([1, 2], {x}.dtype))
""".strip().splitlines()
