"""The examples in the manual and in docstrings run."""

import doctest
import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import arrjit


def run_page(name, folder):
    page = (Path(__file__).parents[2] / "docs" / name).read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    (folder / "page.py").write_text("\n".join(blocks))
    return runpy.run_path(folder / "page.py")


def test_python_page(tmp_path):
    pytest.importorskip("dask.array")
    names = run_page("python.md", tmp_path)
    assert names["softmax"](names["a"]).sum() == pytest.approx(1)


@pytest.mark.targets("opencl")
def test_interop_page(target, tmp_path):
    pytest.importorskip("pyopencl")
    assert run_page("gpu-interop.md", tmp_path)["y"].to_numpy()[3] == 10


@pytest.mark.parametrize("name", ["compile", "evaluate", "expression", "extern"])
def test_docstring(name):
    names = {"arrjit": arrjit, "np": np}
    test = doctest.DocTestParser().get_doctest(getattr(arrjit, name).__doc__, names, name, "", 0)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted and not outcome.failed
