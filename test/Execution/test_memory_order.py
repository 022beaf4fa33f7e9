"""New arrays lie in memory as NumPy's do, so that a store reaches the same reshapes."""

import numpy as np
import pytest

from harness import check, check_error, compiled, random_array, reference

SHAPE = (5, 6, 3)
ORDERS = {
    "C": lambda a: a,
    "Fortran": np.asfortranarray,
    "rotated": lambda a: a.transpose(1, 2, 0).copy().transpose(2, 0, 1),
    "swapped": lambda a: a.swapaxes(0, 1).copy().swapaxes(0, 1),
    "strided": lambda a: np.asfortranarray(np.repeat(a, 2, 1))[:, ::2],
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
}

FUNCTIONS = """
fft.fft2(x); fft.fft(x, axis=0); fft.ifftn(x); fft.rfft(x, axis=1); fft.irfft(x, axis=0)
x @ x.mT; x[0] @ x[1].T; x[None] @ x[:, None].mT; dot(x, x[0].T); dot(x, 2.0); inner(x, x)
tensordot(x, x, (0, 0)); vecdot(x, x); matvec(x[:, None], x); einsum('ijk,ijl->kl', x, x)
einsum('ijk,ijk->ji', x, x); einsum('ijk->ki', x); einsum('ij,kj->ki', x[0], x[1])
outer(x, x); median(x, 0); median(x, 1, keepdims=True); median(x[..., None] + x[:, :, None], (2, 3))
packbits(x > 0, 1); unpackbits(astype(x > 0, uint8), 0); tril(x); triu(x, 1); tril(x[0])
select([x > 0], [x]); choose(astype(x > 0, int8), [x, -x]); kron(x, x); kron(x, x[:1, :1, :1])
cross(x, x); cross(x.T, x.T, axis=0); delete(x, 1, 1); delete(x, slice(0, 2), 0)
tile(x, 2); tile(x, 1); round(x, 1); round(x); round(x * 1j, 1); count_nonzero(x, 1)
nansum(x, 1); nanmean(x, 2); nanvar(x, 1); nancumsum(x, 1); concatenate([x, x[:0]])
linspace(x[0], x[1], 4, axis=1); unwrap(x); isreal(x); iscomplex(x)
linalg.matrix_power(x[:3, :3], 0); linalg.inv(x[:3, :3] + 9 * eye(3))
take(x, [0, 1], 1); take(x, astype(x > 0, int8)); compress([True, True], x, 1)
vander(x[0, 0]); vander(x[0, 0], 4, True)
"""
GATHERS = """
x[:, [0, 2]]; x[[0, 2]]; x[..., [0, 2]]; x[[0, 1], :, [1, 2]]; x[:, x[0] > 0]; x[:, x[0, :, 0] > -9]
x[0, 0][astype(x > 0, int8)]; x[astype(x[0] > 0, int8)]; take_along_axis(x, astype(x > 0, int8), 1)
delete(x, [0, 2], 1); x[:, [0, 2]] * 2; x[:, [0, 2]].T
"""


def each(text):
    return [part.strip() for line in text.strip().splitlines() for part in line.split(";")]


def steps(array):
    return [step for step, extent in zip(array.strides, array.shape, strict=True) if extent > 1]


@pytest.mark.parametrize("expression", each(FUNCTIONS) + each(GATHERS))
def test_strides_are_numpys(expression):
    # A gather takes the fastest order, unless there is a reshape and a store that could tell.
    text = f"def f(x): b = {expression.replace('fft.', 'np.fft.')}; b.ravel()[:0] = 0; return b"
    function = compiled("cpu", text)
    for name, arrange in ORDERS.items():
        x = arrange(random_array(SHAPE))
        assert steps(function(x)) == steps(reference(text)(x)), name


@pytest.mark.parametrize("order", ["C", "Fortran"])
@pytest.mark.parametrize(
    "body",
    [
        "b = np.fft.fft2(x); b.ravel()[0] = 0; return b",
        "b = x[:, [0, 2]]; b.reshape(-1)[0] = 0; return b",
        "b = x[:, [0, 2]] + 1; flat = b.ravel(); b[0] = 0; return flat",
        "b = x[:, [0, 2]]; ascontiguousarray(b)[0] = 0; return b",
        "b = histogram2d(x[0, 0], x[1, 1], 2)[0]; b.ravel()[0] = 9; return b",
        "b = broadcast_to(x[0], x.shape); b = vstack([b, b[:0]]); b.ravel()[0] = 0; return b",
        "b = tril(x); b.T.ravel()[0] = 0; return b",
    ],
)
def test_a_store_reaches_what_it_does_in_numpy(target, body, order):
    check(target, f"def f(x): {body}", ORDERS[order](random_array(SHAPE)), atol=1e-4, ulps=64)


def test_another_item_size():
    x = random_array((4, 6))
    check("cpu", "np.fft.fft2(x).view(float32)", x=x, atol=1e-4)
    check("cpu", "x[:, [0, 2]].T.view(uint8)", x=x)
    check_error("cpu", "x[:, [0, 2]].view(uint8)", x=x, match="must be contiguous")


TURNS = """
    def f(x, n):
        for _ in range(n):
            x = x.T
        y = {}
        y.ravel()[0] = 0
        return y
"""


def test_an_order_that_depends_on_the_path():
    x = random_array((4, 4))
    for turns in (1, 2):
        check("cpu", TURNS.format("x"), x, turns)
        check("cpu", TURNS.format("(x * 2).copy()"), x, turns)
    with pytest.raises(NotImplementedError, match="cannot tell whether a store reaches"):
        compiled("cpu", TURNS.format("x * 2"))(x, 1)


def test_results_that_share_memory_in_only_some_orders():
    text = """
    def f(x, n):
        for _ in range(n):
            x = x.T
        y = {}
        return y, y.ravel()
    """
    x = random_array((4, 4))
    check("cpu", text.format("(x * 2).copy()"), x, 1)
    with pytest.raises(NotImplementedError, match="cannot tell whether a store reaches"):
        compiled("cpu", text.format("x * 2"))(x, 1)
