"""The examples in the manual and in docstrings run."""

import doctest
import re
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

import arrjit

DOCS = Path(__file__).parents[2] / "docs"


def run_page(name, folder, **names):
    page = (DOCS / name).read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    (folder / "page.py").write_text("\n".join(blocks))
    return runpy.run_path(folder / "page.py", names)


def test_python_page(tmp_path):
    pytest.importorskip("dask.array")
    names = run_page("python.md", tmp_path)
    assert names["softmax"](names["a"]).sum() == pytest.approx(1)


@pytest.mark.targets("opencl")
def test_interop_page(target, tmp_path):
    pytest.importorskip("pyopencl")
    assert run_page("gpu-interop.md", tmp_path)["y"].to_numpy()[3] == 10


def test_external_functions_page(target, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (DOCS / "external-functions.md").read_text()
    for text, name in re.findall(r"```c(?:pp)?\n(/[/*] (\S+).*?)```", page, re.DOTALL):
        Path(name).write_text(text)
    for command in (
        "gcc -c curve.c",
        "gcc -shared -fPIC layer.c -o liblayer.so",
        "g++ -std=c++20 -shared -fPIC table.cpp -o libtable.so",
    ):
        subprocess.run(command.split(), check=True)
    names = run_page("external-functions.md", tmp_path, target=target)

    special = pytest.importorskip("scipy.special")
    x, (mantissa, exponent) = names["x"], np.frexp(special.j0(names["x"]) ** 2)
    assert np.allclose(names["mantissa"], mantissa) and names["least"] == exponent.min()
    assert np.allclose(names["y"], special.j1(x) / (1 + x))
    assert np.allclose(names["shaped"], np.minimum(1.5 * x / (0.5 + x), 1))
    assert list(names["counts"]) == list(np.bincount(np.searchsorted([1, 2, 5], x, "right")))
    assert np.allclose(names["scores"], np.full(256, 8 * 64 * np.tanh(1)))
    explanation = names["f"].explain(names["batch"], names["weights"])
    assert (re.search("on the host: dense.*", page)[0] in explanation) == (target != "cpu")


@pytest.mark.parametrize("name", ["compile", "evaluate", "expression", "extern"])
def test_docstring(name):
    names = {"arrjit": arrjit, "np": np}
    test = doctest.DocTestParser().get_doctest(getattr(arrjit, name).__doc__, names, name, "", 0)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted and not outcome.failed
