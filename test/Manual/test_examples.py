"""Runs the examples of the manual, as its pages give them.

A test names the blocks that it runs with `take`. The last tests fail if any is left over.
"""

import doctest
import re
import runpy
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import arrjit
from command_line import PROGRAM, ROOT, succeeds
from harness import assert_same, check, compiled, example, random_array
from manual import BLOCKS, PAGES, Examples
from manual_shell import run_commands

EXAMPLES = ROOT / "docs" / "examples"
TAKEN = set()

needs_build_tree = pytest.mark.skipif(
    not (PROGRAM.parents[1] / "CTestTestfile.cmake").exists(), reason="needs the whole build tree"
)


def take(page, languages, phrase=""):
    examples = Examples(page, languages, phrase)
    TAKEN.update(examples.blocks)
    return examples


@pytest.fixture(autouse=True)
def in_a_checkout(tmp_path, monkeypatch):
    """An empty folder, in which the paths that the pages name are in reach."""
    monkeypatch.chdir(tmp_path)
    Path("build").symlink_to(PROGRAM.parents[1])
    for name in ("docs", "test"):
        Path(name).symlink_to(ROOT / name)


def run_python(text):
    """From a file, since `jit` reads the source. Gives its variables."""
    Path("page.py").write_text(text)
    return runpy.run_path(Path("page.py").resolve())


def tokens(line):
    words = re.findall(r'"[^"]*"|%?[\w.+]+|\S', line)
    return [float(w) if re.match(r"\d+\.", w) else w for w in words if not w.startswith("%")]


def assert_abridges(shown, whole):
    """Lines and words may be left out, and MLIR's values renamed. A `...` may span lines."""
    lines = map(tokens, whole.splitlines())
    for piece in filter(str.strip, re.split(r"\n|\.\.\.", shown)):
        found = any(all(word in line for word in tokens(piece)) for line in map(iter, lines))
        assert found, f"'{piece}' is not in its place in\n{whole}"


# ---- Commands ----------------------------------------------------------------------------------

# The pages whose commands need more have tests of their own, below.
COMMANDS = [
    take(page, "sh")
    for page in (
        "README.md",
        "accuracy.md",
        "development.md",
        "performance.md",
        "python.md",
        "testing.md",
    )
]


@pytest.mark.parametrize("commands", COMMANDS, ids=lambda commands: commands.page)
def test_commands(commands):
    run_commands(*commands.texts())


SESSIONS = [take(page, "console") for page in ("command-line.md", "ir.md")]


@pytest.mark.targets("cuda", "opencl")  # One example compares the CPU with another device.
@pytest.mark.parametrize("session", SESSIONS, ids=lambda session: session.page)
def test_sessions(target, session):
    steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).+\n)*)", session.text(), re.MULTILINE)
    printed = run_commands(*(command for command, _ in steps))
    for (command, shown), output in zip(steps, printed, strict=True):
        assert output == shown or not shown, command


SYNOPSIS = take("command-line.md", "text")


def test_the_synopsis_and_the_options_agree_with_the_help():
    def options(text):
        return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))

    lines = {line.split()[1]: line for line in SYNOPSIS.text().splitlines()}
    assert list(lines) == re.findall(r"^  (\w+)  +[A-Z]", succeeds("--help"), re.MULTILINE)
    helps = {command: options(succeeds(command, "--help")) for command in lines}
    for command, line in lines.items():
        assert options(line) <= helps[command]
    assert options(PAGES["command-line.md"].read_text()) <= set().union(*helps.values())


DIAGRAM = take("architecture.md", "text")
STAGES = take("architecture.md", "sh")
IR = take("architecture.md", "mlir")


def test_architecture():
    for stage in re.findall(r"[A-Z]\w+", DIAGRAM.text()):
        assert (ROOT / "lib" / stage).is_dir() or list(ROOT.glob(f"include/arrjit/*/{stage}.h"))
    array, kernel, _ = run_commands(*STAGES.text().splitlines())
    for shown, whole in zip(IR.texts(), (array, kernel), strict=True):
        assert_abridges(shown, whole)


CODEGEN = take("back-ends.md", "sh")


@needs_build_tree
def test_a_back_end_alone():
    assert ".target sm_80" in run_commands(CODEGEN.text())[0]


INSTALL = take("c-api.md", "sh")
AHEAD = take("ahead-of-time.md", "sh")
EXCERPTS = {
    "rows.c": take("ahead-of-time.md", "c"),
    "CMakeLists.txt": take("ahead-of-time.md", "cmake"),
}


@needs_build_tree
def test_installing_and_compiling_ahead_of_time():
    bessel, rows, *_ = run_commands(*INSTALL.texts(), *AHEAD.texts())
    assert bessel.endswith("\n2.0000\n1.7652\n1.2239\n")
    assert rows == "0.333 0.333 0.333\n0.090 0.245 0.665\n"


@pytest.mark.parametrize("name", EXCERPTS)
def test_an_excerpt_is_from_the_example(name):
    assert_abridges(EXCERPTS[name].text(), (EXAMPLES / "ahead" / name).read_text())


EMIT, HOST = take("portable.md", "sh"), take("portable.md", "python")


@pytest.mark.targets("opencl")
def test_a_portable_module_runs_without_arrjit(target):
    if arrjit.device(target).code_format != "spirv":
        pytest.skip("the device takes no SPIR-V")
    run_commands(EMIT.text())
    shutil.copy(EXAMPLES / "portable.py", ".")
    script = f"import sys; sys.modules['arrjit'] = None\n{HOST.text()}"
    assert "# " + subprocess.check_output([sys.executable, "-c", script], text=True) in script


# ---- Python ------------------------------------------------------------------------------------

README = take("README.md", "python", "import arrjit")


def test_readme(target):
    names = run_python(README.text())
    softmax, a = names["softmax"], names["a"]
    assert np.allclose(softmax(a, target=target), softmax.__wrapped__(a))
    assert softmax.explain(a, target=target).kernels == 1


PYTHON = take("python.md", "python")


def test_python_page():
    pytest.importorskip("dask.array")
    names = run_python(PYTHON.text())
    assert names["softmax"](names["a"]).sum() == pytest.approx(1)


INTEROP = take("gpu-interop.md", "python")


@pytest.mark.targets("opencl")
def test_interop_page(target):
    pytest.importorskip("pyopencl")
    assert run_python(INTEROP.text())["y"].to_numpy()[3] == 10


SOURCES = take("external-functions.md", "c cpp")
EXTERNS = take("external-functions.md", "python")
EXPLANATION = take("external-functions.md", "text")


def test_external_functions_page(target, capsys):
    header = subprocess.run(["cc", "-E", "-"], input=b"#include <cblas.h>", capture_output=True)
    if b"CblasRowMajor" not in header.stdout or b"openblas_" in header.stdout:
        pytest.skip("the page needs the reference BLAS's header")
    for text in SOURCES.texts():
        name, command = re.match(r"/[/*] (\S+): ([^*\n]+)", text).groups()
        Path(name).write_text(text)
        run_commands(command)
    names = run_python(EXTERNS.text().replace('"opencl"', repr(target)))
    if target != "cpu":
        assert_abridges(EXPLANATION.text(), capsys.readouterr().out)

    special = pytest.importorskip("scipy.special")
    x, (mantissa, exponent) = names["x"], np.frexp(special.j0(names["x"]) ** 2)
    assert np.allclose(names["mantissa"], mantissa) and names["least"] == exponent.min()
    assert np.allclose(names["y"], special.j1(x) / (1 + x))
    assert np.allclose(names["product"], x[:6:2])
    assert np.allclose(names["shaped"], np.minimum(1.5 * x / (0.5 + x), 1))
    assert list(names["counts"]) == list(np.bincount(np.searchsorted([1, 2, 5], x, "right")))
    assert np.allclose(names["scores"], np.full(256, 8 * 64 * np.tanh(1)))


@pytest.mark.parametrize("name", ["compile", "compile_ir", "evaluate", "expression", "extern"])
def test_docstring(name):
    names = {"arrjit": arrjit, "np": np}
    test = doctest.DocTestParser().get_doctest(getattr(arrjit, name).__doc__, names, name, "", 0)
    outcome = doctest.DocTestRunner().run(test)
    assert outcome.attempted and not outcome.failed


# ---- Programs ----------------------------------------------------------------------------------

FLASHLIGHTS = [take(page, "python", "def flashlight") for page in ("README.md", "language.md")]


@pytest.mark.parametrize("program", FLASHLIGHTS, ids=lambda program: program.page)
def test_flashlight(target, program):
    ours, examples = (compiled(target, text) for text in (program.text(), example("flashlight")))
    assert_same(ours(9, 300, 2.0, 3.0), examples(9, 300, 2.0, 3.0))


GRID = random_array((6, 7), np.float64)
# Each with the parameters that make a function of it, if it is only statements, and the arguments.
LIKE_NUMPY = {
    "softmax": (take("arrays.md", "python", "def softmax"), None, [GRID]),
    "store": (take("arrays.md", "python", "u[1:-1] ="), "u", [GRID]),
    "pad": (take("arrays.md", "python", "pad("), "u", [GRID]),
    "peaks": (take("loops.md", "python", "def peaks"), None, [np.sin(np.arange(90.0))]),
    "relax": (take("loops.md", "python", "def relax"), None, [GRID, 0.01]),
}


@pytest.mark.parametrize("name", LIKE_NUMPY)
def test_program(target, name):
    program, parameters, arguments = LIKE_NUMPY[name]
    text = program.text()
    if parameters:
        text = f"def f({parameters}):\n" + textwrap.indent(text, " ")
    check(target, text, *arguments, ulps=8)


RECORD = take("language.md", "python", "def at_rest")


def test_record(target):
    position = random_array(5, arrjit.float4)
    particles = compiled(target, RECORD.text())(position)
    assert_same(particles["position"], position)
    assert_same(particles["velocity"], np.zeros_like(position))


KERNEL = take("language.md", "python", "def draw")


def test_ported_kernel(target):
    out, (row, col) = np.zeros(15, arrjit.uchar4), np.indices((3, 5))
    compiled(target, KERNEL.text())(out, 3, 5)
    assert out.tolist() == [(x, 0, 0, 255) for x in (row ^ col).flat]


RANDOM = take("arrays.md", "python", "np.random")


def test_random_numbers(target):
    body = textwrap.indent(RANDOM.text() + "return x, y, walk(arange(n), 9, seed)", " ")
    x, y, ends = compiled(target, f"def f(n, seed):\n{body}")(10_000, 1)
    assert x.min() >= -1 and x.max() < 1 and abs(np.corrcoef(x, y)[0, 1]) < 0.05
    assert ends.std() == pytest.approx(3, rel=0.05)


HEADED = [path for path in sorted(EXAMPLES.glob("*.arr")) if "#   arrjit " in path.read_text()]
INPUTS = {
    "a": np.eye(5) + 1,
    "b": np.ones(5),
    "signals": np.ones((2, 1024), np.complex64),
    "plate": GRID,
    "points": GRID,
    "centres": GRID[:2],
    "p": GRID[:, :3],
    "v": GRID[:, 3:6],
    "m": np.ones(6),
}


@pytest.mark.parametrize("path", HEADED, ids=lambda path: path.name)
def test_the_command_in_a_program_s_heading(path):
    shutil.copy(path, ".")
    shutil.copy(ROOT / "docs/images/flashlight.png", "photo.png")
    for name, array in INPUTS.items():
        np.save(name, array)
    run_commands(*re.findall(r"^#   (arrjit .*)", path.read_text(), re.MULTILINE))


# ---- The manual as a whole ---------------------------------------------------------------------


def test_every_block_is_taken():
    assert [f"{block.page}:{block.line}" for block in BLOCKS if block not in TAKEN] == []


def test_every_example_file_is_used():
    tests = "".join(path.read_text() for path in ROOT.glob("test/*/test_*.py"))
    used = {f"{name}.arr" for name in re.findall(r'example\((?:target, )?"(\w+)"', tests)}
    used |= set(re.findall(r'(?:EXAMPLES|AHEAD) / "([\w.]+)"', tests))
    # test/CAPI/test_install.py builds these two projects.
    for folder in ("ahead", "hosts"):
        project = (EXAMPLES / folder / "CMakeLists.txt").read_text()
        used |= {"CMakeLists.txt", *re.findall(r"\w+\.\w+", project)}
    assert {path.name for path in EXAMPLES.rglob("*.*") if path.suffix != ".pyc"} <= used


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "code", PAGES[page].read_text(), flags=re.DOTALL)
    for file, heading in re.findall(r"\]\(([^):#]*)#?([\w-]*)\)", prose):
        path = PAGES[page].parent / (file or page)
        assert path.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
