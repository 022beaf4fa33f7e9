"""An unknown name gets a suggestion if it is a slip, and none if it is a real name that we lack."""

import builtins
import importlib
import keyword

import numpy as np
import pytest

import arrjit


def error_for(expression):
    try:
        arrjit.compile(f"def f(array_one):\n    {expression}").f.infer(np.ones(3))
    except arrjit.Error as error:
        return error.message
    return ""


@pytest.mark.parametrize(
    ("slip", "meant"),
    [
        ("mxa", "max"),
        ("Sqrt", "sqrt"),
        ("aray_one", "array_one"),
        ("np.linspce", "linspace"),
        ("np.linalg.slove", "solve"),
        ("np.fft.fftshitf", "fftshift"),
        ("scipy.special.gamam", "gamma"),
    ],
)
def test_slips(slip, meant):
    assert f"did you mean '{meant}'" in error_for(slip)


def has_suggestion(prefix, name):
    """The program fails either way, so that nothing is compiled."""
    return "did you mean" in error_for(f"{prefix}{name}; raise ValueError('known')")


MODULES = """numpy numpy.linalg numpy.fft scipy.special scipy.fft scipy.stats
    scipy.ndimage math cmath itertools operator functools"""


@pytest.mark.parametrize("owner", ["builtins", "ndarray", *MODULES.split()])
def test_real_names(owner):
    prefix, holder = {"builtins": ("", builtins), "ndarray": ("array_one.", np.ndarray)}.get(
        owner
    ) or (f"{owner}.", importlib.import_module(owner))
    names = [name for name in dir(holder) if name[0] != "_" and not keyword.iskeyword(name)]
    assert not [name for name in names if has_suggestion(prefix, name)]
