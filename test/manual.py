"""The fenced blocks of README.md and docs/*.md, and which of them the tests take."""

import re
import textwrap
from dataclasses import dataclass

from command_line import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
_FENCED = re.compile(r"^ *(```+|~~~+)(\w*).*\n((?s:.*?))^ *\1$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str


def _read(page):
    text = PAGES[page].read_text()
    for found in _FENCED.finditer(text):
        line = text.count("\n", 0, found.start()) + 1
        yield Block(page, line, found[2], textwrap.dedent(found[3]))


BLOCKS = [block for page in PAGES for block in _read(page)]


@dataclass(frozen=True)
class Examples:
    """A page's blocks in some languages, or only those of them that hold a phrase."""

    page: str
    languages: str
    phrase: str = ""

    @property
    def blocks(self):
        wanted = self.languages.split()
        blocks = [block for block in BLOCKS if block.page == self.page and block.language in wanted]
        return [block for block in blocks if self.phrase in block.text]

    def texts(self):
        assert self.blocks, f"the manual no longer has {self}"
        return [block.text for block in self.blocks]

    def text(self):
        return "\n".join(self.texts())
