"""Which copy of a shared library a module gets."""

import pytest

from command_line import PROGRAM, ROOT
from systems import output

HOST = r"""
#include "arrjit/arrjit.hpp"
#include <cstdio>
#include <dlfcn.h>
int main(int, char **argv) {
  if (*argv[1] == 'h')
    dlopen("./get.so", RTLD_NOW);
  arrjit_link link = {"./get.so"};
  arrjit_module_options options = {.links = &link, .link_count = 1};
  auto load = [&] { return arrjit::Module("extern('long get(void)')()", options).function(); };
  arrjit::Function first = load();
  std::rename("next.so", "get.so");
  for (arrjit::Function function : {first, load(), load()})
    std::printf("%ld ", function().array().at<long>({}));
}
"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder, libraries = tmp_path_factory.mktemp("host"), PROGRAM.parents[1] / "lib"
    (folder / "host.cpp").write_text(HOST)
    flags = [f"-I{ROOT}/include", f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-larrjit"]
    output("c++", "-std=c++20", folder / "host.cpp", *flags, "-o", folder / "host")
    return folder / "host"


@pytest.mark.parametrize(("mode", "numbers"), [("free", "1 2 2 "), ("held", "1 1 1 ")])
def test_a_rebuilt_library_is_seen_unless_the_host_holds_it(
    host, tmp_path, monkeypatch, mode, numbers
):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate(["get.so", "next.so"], 1):
        (tmp_path / "get.c").write_text(f"long get(void) {{ return {number}; }}")
        output("cc", "-shared", "get.c", "-o", name)
    assert output(host, mode) == numbers
