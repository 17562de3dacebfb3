"""The invented domains in `schemas/`, whose format is described at the top of `schemas/shared.txt`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent / "schemas"
ADDITIVE = frozenset({"money", "count", "amount"})
NUMERIC = ADDITIVE | {"price", "level"}
TEMPORAL = frozenset({"date", "month", "year"})
KINDS = NUMERIC | TEMPORAL | {"id", "name", "label", "text", "flag", "ref"}


@dataclass(frozen=True, eq=False)
class Spec:
    """One line of a schema file: `kind name|name; trait=value|value; trait`."""

    kind: str
    names: tuple[str, ...]
    traits: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return self.names[0]

    def has(self, trait: str) -> bool:
        return trait in self.traits

    def all(self, trait: str) -> tuple[str, ...]:
        return self.traits.get(trait, ())

    def one(self, trait: str, default: str = "") -> str:
        return next(iter(self.all(trait)), default)


@dataclass(frozen=True)
class TableSpec:
    spec: Spec
    columns: list[Spec]


@dataclass(frozen=True)
class Domain:
    """A set of tables, parents before their children."""

    spec: Spec
    tables: list[TableSpec]


def parse_line(line: str) -> Spec:
    head, *rest = (part.strip() for part in line.split(";"))
    kind, _, names = head.partition(" ")
    traits = {name: tuple(filter(None, values.split("|"))) for name, _, values in (r.partition("=") for r in rest)}
    return Spec(kind, tuple(names.split("|")), traits)


def content_lines(path: Path) -> Iterator[str]:
    lines = (line.strip() for line in path.read_text(encoding="utf-8").splitlines())
    return (line for line in lines if line and not line.startswith("#"))


@cache
def pools() -> Mapping[str, tuple[str, ...]]:
    found: dict[str, tuple[str, ...]] = {}
    for name, _, values in (line.partition(": ") for line in content_lines(FOLDER / "pools.txt")):
        found[name] = found.get(name, ()) + tuple(values.split("|"))
    return found


@cache
def pairs(pool: str) -> Mapping[str, str]:
    """A pool whose entries read `word>other`."""
    return {word: other for word, _, other in (entry.partition(">") for entry in pools()[pool])}


@cache
def domains() -> tuple[Domain, ...]:
    shared = {spec.key: spec for spec in map(parse_line, content_lines(FOLDER / "shared.txt"))}
    found: list[Domain] = []
    for path in sorted(FOLDER.glob("domains_*.txt")):
        for spec in map(parse_line, content_lines(path)):
            if spec.kind == "domain":
                found.append(Domain(spec, []))
            elif spec.kind == "table":
                found[-1].tables.append(TableSpec(spec, []))
            elif spec.kind == "use":
                base = shared[spec.key]
                column = Spec(base.kind, spec.all("as") or base.names, {**base.traits, **spec.traits})
                found[-1].tables[-1].columns.append(column)
            elif spec.kind in KINDS:
                found[-1].tables[-1].columns.append(spec)
            else:
                raise ValueError(f"{path.name}: {spec.kind!r} is not a kind of column")
    return tuple(found)
