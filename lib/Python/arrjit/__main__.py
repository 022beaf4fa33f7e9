"""Starts the `arrjit` command, which a wheel keeps inside the package."""

import os
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "arrjit"
    if not program.exists():
        sys.exit("arrjit: only an installed package has the command; run build/bin/arrjit")
    os.execv(program, ["arrjit", *sys.argv[1:]])


if __name__ == "__main__":
    main()
