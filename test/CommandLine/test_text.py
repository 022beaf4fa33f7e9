"""Text as people save it, from the file to the result. test/Frontend has each form's syntax."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from command_line import fails, succeeds

TEXT = "import numpy as np\n\n# Größe\ndef größe(θ):\n\treturn np.abs(θ) \\\n\t\t* 2"


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_saved_program_with_non_ascii_names_and_paths(target, encoding, newline):
    Path("温度 données").mkdir()
    program, given, result = (Path("温度 données", name) for name in ("é.arr", "θ.npy", "ü.npy"))
    program.write_text(TEXT, encoding, newline=newline)
    np.save(given, [-1, 2])
    succeeds("run", program, "--entry=größe", f"θ={given}", "-o", result, f"--target={target}")
    assert np.load(result).tolist() == [2, 4]


@pytest.mark.parametrize("text", [" \tx + 1", "\n  x + 1\r\n", "import numpy as np\nnp.add(x, 1)"])
def test_what_may_come_before_an_expression(text):
    assert succeeds("run", "-e", text, "x=[1]") == "[2]\n"


@pytest.mark.parametrize(
    ("value", "cause"),
    [("\N{MINUS SIGN}1", "typographic minus"), ("“edge”", "typographic quote")],
)
def test_a_typographic_character_in_an_argument(value, cause):
    assert cause in fails(1, "run", "-e", "x", f"x={value}")


def test_names_do_not_reach_the_cache_s_paths():
    text = '#line 1 "../../outside.arr"\ndef größe(x): return x + 1'
    succeeds("run", "-e", text, "x=[1]", env={"ARRJIT_CACHE_DIR": os.path.abspath("cache")})
    files = [str(path) for path in Path().rglob("*") if path.is_file()]
    assert files and all(re.fullmatch(r"cache/\w/[0-9a-f-]+\.plan", file) for file in files)
