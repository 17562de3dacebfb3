"""The manual's pages, and the parts of them that can be checked."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]

_BLOCK = r"^```{}\n((?:(?!```).*\n)*)```\n"
_ANY_BLOCK = re.compile(_BLOCK.format(r"\w*"), re.MULTILINE)
_EXAMPLE = re.compile(_BLOCK.format("(sh|python)") + r"(?:\n" + _BLOCK.format("(json|text)") + ")?", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    language: str
    code: str
    output_language: str | None
    output: str | None
    """The block that comes straight after the code, if there is one."""


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self) -> str:
        return self.path.relative_to(ROOT).as_posix()

    @property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def prose(self) -> str:
        return _ANY_BLOCK.sub("", self.text)

    @property
    def code(self) -> list[str]:
        """Each span of code, and each line of a block with the lines that continue it."""
        blocks = "".join(_ANY_BLOCK.findall(self.text)).replace("\\\n", " ")
        return [*re.findall(r"`([^`]+)`", self.prose), *blocks.splitlines()]

    @property
    def examples(self) -> list[Example]:
        return [Example(*match.groups()) for match in _EXAMPLE.finditer(self.text)]

    @property
    def links(self) -> list[str]:
        """Those into the repository."""
        return re.findall(r"\]\((?!https?:)([^)]+)\)", self.prose)

    @property
    def anchors(self) -> set[str]:
        """As GitHub makes them from the headings."""
        headings = re.findall(r"^#+ (.+)", self.prose, re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


README = Page(ROOT / "README.md")
MANUAL = [Page(path) for path in sorted((ROOT / "docs").glob("*.md"))]
PAGES = [README, *MANUAL, Page(ROOT / "examples" / "README.md")]
WALKS = {page.path.stem.removeprefix("walk-"): page for page in MANUAL if page.path.stem.startswith("walk-")}
