"""A wheel works in a clean environment. It packs the library that is already built."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import arrjit
from harness import assert_same

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("ARRJIT_BUILD_DIR", ROOT / "build")).resolve()


def run(*command, cwd):
    clean = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "LD_LIBRARY_PATH")}
    done = subprocess.run(command, cwd=cwd, env=clean, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder):
    """Makes an environment that holds only NumPy and the wheel, and gives its `bin`."""
    settings = {
        "cmake.source-dir": "lib/Python",
        "cmake.define.ARRJIT_LIBRARY": BUILD / "lib/libarrjit.so",
        # No optimisation and a folder that stays, so that the binding builds quickly.
        "cmake.define.CMAKE_CXX_FLAGS_RELEASE": "-DNDEBUG",
        "build-dir": BUILD / "test/wheel",
    }
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    options = [f"--config-settings={key}={value}" for key, value in settings.items()]
    run(*pip, "wheel", ROOT, "--no-deps", "--no-build-isolation", *options, cwd=folder)
    run(sys.executable, "-m", "venv", "--without-pip", "env", cwd=folder)
    wheel = next(folder.glob("arrjit-*.whl"))
    run(*pip, "--python", "env/bin/python", "install", "--no-deps", "--no-index", wheel, cwd=folder)
    packages = next(folder.glob("env/lib/*/site-packages"))
    for part in Path(np.__file__).parents[1].glob("numpy*"):
        (packages / part.name).symlink_to(part)
    return folder / "env/bin"


def test_flashlight_from_a_wheel(tmp_path):
    pytest.importorskip("scikit_build_core")
    programs = install(tmp_path)
    text = (ROOT / "docs/examples/flashlight.arr").read_text()
    (tmp_path / "light.arr").write_text(text)

    arguments = ["h=40", "w=50", "px=3.0", "py=4.0"]
    run(programs / "arrjit", "run", "light.arr", *arguments, "-o", "command.npy", cwd=tmp_path)
    script = (
        "import arrjit, numpy\n"
        f"numpy.save('module.npy', arrjit.compile({text!r}).flashlight({', '.join(arguments)}))\n"
        "print(open('/proc/self/maps').read())"
    )
    loaded = run(programs / "python", "-c", script, cwd=tmp_path)

    expected = arrjit.compile(text).flashlight(40, 50, 3.0, 4.0)
    assert_same(np.load(tmp_path / "command.npy"), expected)
    assert_same(np.load(tmp_path / "module.npy"), expected)
    assert "site-packages/arrjit/lib/libarrjit.so" in loaded
    assert str(BUILD) not in loaded
    assert "libLLVM" not in loaded
