"""A plan on one line, as a skill's pattern shows it: `filter year = 2024; group sum(sales) AS total by region`."""

from collections.abc import Sequence

from tabletrace.plans.aliases import aliased
from tabletrace.plans.steps import Derive, Filter, Group, Join, Rank, Select, Shift, Step, Unpivot

_STEP_CHARACTERS = 300
_MOST_LISTED = 4


class PlanNotation:
    """Shows names and expressions as they are. `Outliner` puts placeholders in their place."""

    def pattern(self, steps: Sequence[Step]) -> str:
        return "; ".join(self.step(step, is_first=not place) for place, step in enumerate(steps))

    def step(self, step: Step, *, is_first: bool = False) -> str:
        is_implied = is_first and self._has_one_table()
        source = f" from {self._source(step.source)}" if step.source and not is_implied else ""
        return f"{step.operator}{source} {self._arguments(step)}"[:_STEP_CHARACTERS]

    def _arguments(self, step: Step) -> str:
        match step:
            case Filter():
                return self._expression(step.condition)
            case Derive():
                return self._named(step.expression, step.name)
            case Group():
                keys = self._listed(step.keys)
                aggregates = ", ".join(self._named(each.expression, each.name) for each in step.aggregates)
                return f"{aggregates} by {keys}" if keys else aggregates
            case Select():
                return "distinct " * step.distinct + self._listed(step.columns)
            case Rank():
                by = ", ".join(self._expression(o.expression) + (" DESC" if o.descending else " ASC") for o in step.by)
                limit = f" limit {_small(step.limit)}" if step.limit else ""
                offset = f" offset {_small(step.offset)}" if step.offset else ""
                groups = ", ".join(map(self._expression, step.partition))
                return f"by {by}{limit}{offset}" + (f" partition {groups}" if groups else "")
            case Shift():
                return f"{step.direction} {_small(step.distance) if step.distance else 'all'}"
            case Join():
                keys = self._listed([column for key in step.on for column in (key.left, key.right)])
                return f"{step.kind} {self._source(step.right)} on {keys}"
            case Unpivot():
                return self._listed(step.columns)

    def _listed(self, items: Sequence[str]) -> str:
        return ", ".join(
            self._named(found.expression, found.name) if (found := aliased(item)) else self._column(item)
            for item in items[:_MOST_LISTED]
        )

    def _named(self, expression: str, name: str) -> str:
        return f"{self._expression(expression)} AS {self._column(name)}"

    def _has_one_table(self) -> bool:
        return False

    def _source(self, source: str) -> str:
        return source

    def _column(self, name: str) -> str:
        return name

    def _expression(self, expression: str) -> str:
        return expression


def _small(number: int) -> str:
    return str(number) if number <= 2 else "N"
