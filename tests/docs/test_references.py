"""Everything that the manual names exists. tests/app/test_settings.py checks that it lists every setting."""

import re
from pathlib import Path

import pytest
from tests.docs.pages import MANUAL, PAGES, README, ROOT, Page
from tests.releases.interface import current

from tabletrace.options import Options

LIBRARY = ROOT / "src" / "tabletrace"
TOP_FOLDERS = {
    "app",
    "benchmarks",
    "docker",
    "docs",
    "examples",
    "migrations",
    "src",
    "tests",
    "training",
    "workers",
    ".ci",
}


@pytest.fixture(scope="module")
def interface():
    return current()


def named(pattern):
    """Each match in the manual's code, with its page."""
    found = [(page, match) for page in PAGES for code in page.code for match in re.finditer(pattern, code)]
    assert found
    return found


def test_every_link_reaches_a_file_and_a_heading():
    def resolves(page, link):
        path, _, anchor = link.partition("#")
        target = page.path.parent / path if path else page.path
        return target.exists() and (not anchor or anchor in Page(target).anchors)

    assert [f"{page}: {link}" for page in PAGES for link in page.links if not resolves(page, link)] == []


def test_the_readmes_table_lists_every_page():
    rows = re.findall(r"^\|.*", README.prose.split("## Manual")[1], re.MULTILINE)
    listed = re.findall(r"\]\((docs/[^)]+)\)", "".join(rows))
    assert sorted(listed) == sorted(map(str, MANUAL))


def test_every_path_into_the_code_exists():
    folders = TOP_FOLDERS | {path.name for path in LIBRARY.iterdir() if path.is_dir()}
    missing = [
        f"{page}: {path}"
        for page, match in named(r"(?<![\w/.:-])[\w.-]+/[\w./-]*")
        if (path := Path(match[0])).parts[0] in folders or path.suffix == ".py"
        if not any((folder / path).exists() for folder in (ROOT, LIBRARY))
    ]
    assert missing == []


def test_every_route_is_in_the_openapi_document(interface):
    routes = [heading.split()[1:] for heading in interface if heading.startswith("route ")]

    def exists(method, path):
        """A path with no method may stand for all the routes under it."""
        parts = path.rstrip("/.").split("/")
        return any(
            all(part == theirs or theirs.startswith("{") for part, theirs in zip(parts, known, strict=False))
            for their_method, known in ((each, route.split("/")) for each, route in routes)
            if (len(known) >= len(parts) if method is None else (method, len(parts)) == (their_method, len(known)))
        )

    pattern = r"(?:(GET|POST|PUT|PATCH|DELETE) )?(/v1/[^\s?'\"]+|/(?:healthz|readyz|metrics)\b)"
    assert [f"{page}: {match[0]}" for page, match in named(pattern) if not exists(*match.groups())] == []


def test_every_command_has_the_flags_that_it_is_shown_with(interface):
    def exists(word, rest):
        name = f"command tabletrace {word}"
        if any(heading.startswith(f"{name} ") for heading in interface):
            name = " ".join([name, *rest.split()[:1]])
        command = interface.get(name)
        # What follows `--` is another program's, and so is what follows a pipe.
        flags = re.findall(r"(?<!\S)--?[a-z][\w-]*", re.split(r" -- |[|#)]", rest)[0])
        return command is not None and all(flag in command or flag == "--help" for flag in flags)

    pattern = r"(?:^|(?<=[ (])|(?<=bin/))(?<!-U )tabletrace ([a-z][a-z-]*)(.*)"
    assert [f"{page}: {match[0]}" for page, match in named(pattern) if not exists(*match.groups())] == []


def test_every_variable_is_a_setting_or_is_read_elsewhere(interface):
    readers = [
        *(LIBRARY / "client").glob("*.py"),
        *(ROOT / "tests" / "live").glob("*.py"),
        *ROOT.glob("tests/**/conftest.py"),
    ]
    readers += (ROOT / "tests" / "properties").glob("*.py")
    elsewhere = re.findall(r"TABLETRACE_\w+", "".join(path.read_text(encoding="utf-8") for path in readers))
    known = {*interface["settings"], *elsewhere}
    assert [f"{page}: {match[0]}" for page, match in named(r"TABLETRACE_\w+") if match[0] not in known] == []


def test_the_table_of_options_lists_each_with_its_default():
    table = Page(ROOT / "docs" / "reasoning.md").prose.split("| Option |")[1].split("\n\n")[0]
    shown = dict(re.findall(r"^\| `(\w+)` \| `?(.+?)`? \|", table, re.MULTILINE))
    defaults = {name: field.default for name, field in Options.model_fields.items()}
    assert shown.keys() == defaults.keys()
    assert {name: shown[name] for name in defaults if defaults[name] is not None} == {
        name: str(default).lower() for name, default in defaults.items() if default is not None
    }
