"""Links emitted objects into C programs and runs them, here or under an emulator."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from command_line import PROGRAM, ROOT, succeeds

INPUTS = ROOT / "test" / "CommandLine" / "Inputs"
STRICT = ["-pedantic", "-Wall", "-Werror"]


def output(*command, code=0, **variables):
    """What a command prints, with these added to its environment."""
    env = os.environ | {name: str(value) for name, value in variables.items()}
    process = subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)
    assert process.returncode == code, process.stdout + process.stderr
    return process.stdout


@dataclass(frozen=True)
class System:
    compiler: str = "cc"
    flags: tuple[str, ...] = (
        f"-I{ROOT / 'include'}",
        f"-L{PROGRAM.parent.parent / 'lib'}",
        *("-larrjit-runtime", "-lstdc++", "-lm", "-lpthread", "-ldl"),
    )
    compile_options: tuple[str, ...] = ()
    emulator: tuple[str, ...] = ()

    def emit(self, source, *options):
        """Makes an object and its header in the current folder."""
        path = Path(source).stem + ".o"
        succeeds("compile", source, *self.compile_options, *options, "--emit=obj", "-o", path)
        return path

    def link(self, *inputs, name="program.exe"):
        small = ["-s", "-Wl,--gc-sections"]
        output(self.compiler, "-std=c99", *STRICT, "-I.", *inputs, *self.flags, *small, "-o", name)
        return Path(name).resolve()

    def run(self, program, *arguments, code=0):
        return output(*self.emulator, program, *arguments, code=code)


def check_typed_functions(system, *options, target="cpu"):
    program = system.link(INPUTS / "objects.c", system.emit(INPUTS / "objects.arr", *options))
    assert system.run(program, target) == "ok\n"
    assert program.stat().st_size < 2_000_000
    assert b"llvm" not in program.read_bytes().lower().replace(b"llvm bitcode", b"")
    return program


def check_hosted_functions(system, *options, target="cpu"):
    emitted = system.emit(INPUTS / "hosted.arr", "--prefix=my_", *options)
    assert system.run(system.link(INPUTS / "hosted.c", emitted), target) == "11.5 12 12.5\n"
