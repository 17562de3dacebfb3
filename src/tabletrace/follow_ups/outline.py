"""An outline: a plan as the parts that a follow-up can change, with no step numbers, joins or derived columns."""

from dataclasses import dataclass, replace
from typing import Literal

from tabletrace.views.joined import JoinedView

Shows = Literal["both", "labels", "figures", "shares"]


class Unclear(Exception):
    """A plan has no outline, or an edit does not fit one. The message is for the user."""


class Unsafe(Unclear):
    """The edit is what was meant, but cannot be made, so no less likely one may stand in for it."""


@dataclass(frozen=True)
class Part:
    """A column of a result. Its SQL, like all of an outline's, names columns as `Formulas` does."""

    name: str
    sql: str
    unit: str | None = None
    is_hidden: bool = False


@dataclass(frozen=True)
class Cut:
    """An order, and with a limit the places that are kept."""

    by: Part
    descending: bool
    limit: int | None = None
    offset: int = 0


@dataclass(frozen=True)
class Having:
    """A test of each group. `test` calls the figure "x"."""

    figure: Part
    test: str


@dataclass(frozen=True)
class Match:
    """Keeps the rows whose `columns` are, or are not, in the result of another outline."""

    columns: tuple[Part, ...]
    other: "Outline"
    kind: Literal["semi", "anti"] = "semi"


@dataclass(frozen=True)
class Outline:
    """Keep some rows; measure them, perhaps by keys; keep some groups; order and cut; show or sum up."""

    view: JoinedView
    start: "Outline | None" = None
    """The rows to start from, where those are the top few of the frame and not all of it."""
    filters: tuple[str, ...] = ()
    matches: tuple[Match, ...] = ()
    keys: tuple[Part, ...] = ()
    figures: tuple[Part, ...] = ()
    havings: tuple[Having, ...] = ()
    cut: Cut | None = None
    shows: Shows = "both"
    summary: str | None = None
    """An aggregate over the groups, which calls their figure "x"."""
    columns: tuple[Part, ...] = ()
    """What is shown of the rows, where there are no figures."""
    distinct: bool = False
    is_settled: bool = False
    """Whether edits must leave its filters alone, since it stands for what the earlier answer named."""

    @property
    def limit(self) -> int | None:
        return self.cut.limit if self.cut else None

    @property
    def picks(self) -> bool:
        """Whether it keeps only some of its groups, or the top few of its rows."""
        return bool(self.limit or self.havings)

    def among_its_picks(self, *, settled: bool = False) -> "Outline":
        """The same result, with the choice made first, so that later edits apply to what was chosen."""
        if not self.picks:
            return self
        order = self.cut and Cut(self.cut.by, self.cut.descending)
        if not self.figures:
            start = replace(self, columns=(), distinct=False, is_settled=settled)
            return Outline(self.view, start, cut=order, columns=self.columns, distinct=self.distinct)
        keys = tuple(replace(key, is_hidden=False) for key in self.keys)
        chosen = Match(keys, replace(self, keys=keys, shows="labels", summary=None, is_settled=settled))
        return replace(self, matches=(*self.matches, chosen), havings=(), cut=order)
