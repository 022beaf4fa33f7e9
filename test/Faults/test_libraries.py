"""Which shared libraries come into a process with arrjit."""

import os
import subprocess
import sys
from pathlib import Path

from binaries import binaries_in, check_search_paths, dynamic_entries
from command_line import PROGRAM, succeeds

BUILD = PROGRAM.parent.parent


def test_no_binary_searches_the_working_folder():
    """`tools/dev gpu-pack` ships these as they are."""
    folders = [BUILD / name for name in ("bin", "python", "test/bin")]
    check_search_paths(*folders, *(BUILD / "lib").glob("*.so*"), count=3)


def test_the_command_ignores_libraries_in_the_working_folder(tmp_path):
    for name in [*dynamic_entries(PROGRAM, "NEEDED"), "libOpenCL.so.1", "libcuda.so.1"]:
        (tmp_path / name).write_text("not a library")
    assert succeeds("run", "-e", "6 * 7", cwd=tmp_path) == "42\n"
    assert "too short" not in succeeds("devices", cwd=tmp_path)


def test_the_package_chooses_no_library_for_its_host():
    """A conda environment has its own, which its interpreter's RPATH finds."""
    (binding,) = binaries_in(BUILD / "python")
    for path in (binding, BUILD / "lib/libarrjit.so"):
        assert "libstdc++.so.6" not in dynamic_entries(path, "NEEDED")
        assert not dynamic_entries(path, "RUNPATH")


def test_libdevice_is_not_taken_from_the_working_folder(tmp_path):
    decoy = tmp_path / "nvidia/cu13/nvvm/libdevice/libdevice.10.bc"
    decoy.parent.mkdir(parents=True)
    decoy.touch()
    script = "import os, arrjit; print(os.environ.get('ARRJIT_LIBDEVICE', '/'))"
    env = {name: value for name, value in os.environ.items() if name != "ARRJIT_LIBDEVICE"}
    env["PYTHONPATH"] = os.pathsep.join(filter(os.path.isabs, sys.path))
    chosen = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env)
    assert Path(tmp_path, chosen.decode().strip()) != decoy
