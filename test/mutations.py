"""Damages dumps of the array stage, which must then compile or give an ordinary error.

    python test/mutations.py COUNT SEED FILE...

Each case is printed as its number before it is tried, so the last line names any that crashed.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

import arrjit
from command_line import invoke

NUMBERS = ["0", "1", "2", "3", "7", "33", "64", "65", "-1", "1048576", "4294967296", str(2**63 - 1)]
LOCATIONS = r' loc\((#loc\d*|unknown|"[^"]*":\d+:\d+)\)|(?m:^#loc.*\n)'
# What may take the place of another of its kind.
KINDS = [
    r"%\w+(#\d+)?",
    r"\b(i1|i8|i16|i32|i64|f16|bf16|f32|f64)\b(?![^\"]*\"[\],])",
    r"\b([ns]\d+_\d+|[vix]\d)\b|(scalar|address|overlap)\([\d, ]+\)",
    r"\b(arith|math|scf|kernel|array)\.\w+",
    r"\b[a-z_]+(?=\()",
    r'"[^"\n]*"',
    r"\[[^\[\]\n]*\]",
    r"<[^<>\n]*>",
    r"\b[a-z_]+\b",
]


def mutate(text, other, rng):
    """`other` is a second dump, to take parts from."""
    lines = text.split("\n")
    at, to = rng.randrange(len(lines)), rng.randrange(len(lines))
    match rng.randrange(12):
        case 0:
            del lines[at]
            return "\n".join(lines)
        case 1:
            lines.insert(to, rng.choice([lines[at], rng.choice(other.split("\n"))]))
            return "\n".join(lines)
        case 2:
            lines.insert(to, lines.pop(at))
            return "\n".join(lines)
        case 3 | 4:
            pattern, choices = r"(?<![\w%#.])\d+\b", NUMBERS
        case _:
            pattern = rng.choice(KINDS)
            choices = [found[0] for found in re.finditer(pattern, rng.choice([text, other]))]
    if not (places := list(re.finditer(pattern, text))) or not choices:
        return text
    place, new = rng.choice(places), rng.choice(choices)
    # A type or an extent is written many times, and only a change to all gets past the parser.
    if rng.randrange(3) == 0:
        return re.sub(pattern, lambda found: new if found[0] == place[0] else found[0], text)
    return text[: place.start()] + new + text[place.end() :]


def main(count, seed, *paths):
    dumps = [re.sub(LOCATIONS, "", Path(path).read_text()) for path in paths]
    compiled = 0
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.mlir")
        for number in range(int(seed), int(seed) + int(count)):
            rng = random.Random(number)
            text = mutate(rng.choice(dumps), rng.choice(dumps), rng)
            print(number, flush=True)
            try:
                arrjit.compile_ir(text)
            except arrjit.Error as error:
                assert not isinstance(error, arrjit.InternalError) and error.line > 0, (error, text)
                continue
            path.write_text(text)
            process = invoke("compile", path, "--emit=plan")
            assert process.returncode in (0, 1, 4, 5), (process.stderr.decode(), text)
            compiled += process.returncode == 0
    print(compiled)


if __name__ == "__main__":
    main(*sys.argv[1:])
