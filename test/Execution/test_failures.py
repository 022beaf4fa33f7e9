"""A mistake gives an exception that names its cause, and leaves the output untouched."""

import numpy as np
import pytest

import arrjit
from harness import assert_same, run_python

VARIABLES = {"a": np.ones(3), "b": np.ones(4), "m": np.ones((3, 3))}


@pytest.mark.parametrize(
    ("text", "kind", "cause", "column"),
    [
        ("a + * 2", SyntaxError, r"\*", 5),
        ("a + missing", NameError, "missing", 5),
        ("a + sinn(a)", NameError, "sinn", 5),
        ("a << 1.5", TypeError, "float64", 3),
        ("a ^ 2", TypeError, r"\*\*", 3),
        ("a + b", ValueError, r"\(3,\).*\(4,\)", 3),
        ("a + m[3]", IndexError, "3", None),
        ("m.sum(axis=2)", np.exceptions.AxisError, "axis 2", None),
    ],
)
def test_mistake(target, text, kind, cause, column):
    out = np.full(3, 7.0)
    with pytest.raises(kind) as caught:
        arrjit.evaluate(text, VARIABLES, target=target, out=out)
    error = caught.value
    assert isinstance(error, arrjit.Error)
    assert caught.match(cause)
    assert (error.file, error.line, error.source_line) == ("<expression>", 1, text)
    assert error.column == (column or error.column)
    assert str(error).endswith(f"{text}\n{'^':>{error.column}}")
    assert_same(out, np.full(3, 7.0))


def test_shapes_are_checked_on_warm_calls_too(target):
    add = arrjit.expression("a + b", target=target)
    add(np.ones(100), np.ones(100))
    with pytest.raises(ValueError, match=r"\(100,\).*\(101,\)"):
        add(np.ones(100), np.ones(101))


@pytest.mark.parametrize(
    ("out", "kind"),
    [
        (np.zeros(4), ValueError),
        (np.zeros(3, np.int32), TypeError),
        (np.broadcast_to(np.zeros(3), 3), ValueError),
        ([0.0, 0.0, 0.0], TypeError),
    ],
    ids=["shape", "dtype", "read-only", "list"],
)
def test_unsuitable_out(target, out, kind):
    with pytest.raises(kind) as caught:
        arrjit.evaluate("a + 1", VARIABLES, target=target, out=out)
    assert isinstance(caught.value, arrjit.Error)
    assert not np.any(out)


@pytest.mark.parametrize("driver", ["cuda", "opencl"])
def test_absent_driver(driver, tmp_path):
    hidden = {"CUDA_VISIBLE_DEVICES": "", "OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    script = f"import arrjit; arrjit.evaluate('x + 1', {{'x': [1]}}, target='{driver}')"
    run = run_python(script, **hidden)
    assert run.returncode == 1
    assert "UnavailableError" in run.stderr
    assert driver in run.stderr.splitlines()[-1].lower()
