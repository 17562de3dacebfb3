"""What a model's rows reach through their entities, and which of that a name means."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from tabletrace.plans.errors import shown, unknown
from tabletrace.query.errors import QueryError
from tabletrace.query.metrics.templates import Reference
from tabletrace.query.paths import LONGEST_PATH
from tabletrace.semantics.declared import TIME_GRAINS, DeclaredModel, Measure

METRIC_TIME = "metric_time"
FISCAL_GRAINS = ("fiscal_quarter", "fiscal_year")
DATE_PARTS = {
    **{f"extract_{part}": part for part in ("year", "quarter", "month", "day")},
    **{"extract_dow": "isodow", "extract_doy": "dayofyear"},
}


@dataclass(frozen=True)
class Root:
    """The rows that a measure is over, and the dimension that dates them."""

    model: str
    time: str | None = None


@dataclass(frozen=True)
class Hop:
    entity: str
    model: str


@dataclass(frozen=True)
class Item:
    """A dimension or an entity as one root reaches it. Its own time dimension is always of the kind `time`."""

    kind: Literal["time", "dimension", "entity"]
    name: str = METRIC_TIME
    path: tuple[Hop, ...] = ()
    grain: str | None = None
    """For a time: a grain, a further grain of the time spine, or one of `DATE_PARTS`."""
    metric: str | None = None
    """Makes it stand for this metric of the entity."""


_Found = tuple[tuple[str, ...], Item]
"""An item, after the entities that its whole name starts with."""


def coarsest(*grains: str) -> str:
    return max(grains, key=fineness)


def fineness(grain: str | None) -> int:
    """Sorts the finest grain first, and the spine's own and the parts of a date last."""
    return next((place for place, each in enumerate(TIME_GRAINS) if each == grain), len(TIME_GRAINS))


class Reach:
    def __init__(self, declared: DeclaredModel) -> None:
        self.declared = declared
        self._owners: dict[str, list[str]] = {}
        self._measures: dict[str, str] = {}
        self._paths: dict[str, list[tuple[Hop, ...]]] = {}
        for name, model in declared.models.items():
            self._measures |= dict.fromkeys(model.measures, name)
            for key, entity in model.entities.items():
                if entity.type in ("primary", "unique") or (entity.type == "natural" and model.validity):
                    self._owners.setdefault(key, []).append(name)
        self.spine_grains = {grain: spine for spine in declared.time_spines for grain in spine.grains}
        self._grains = {*TIME_GRAINS, *DATE_PARTS, *self.spine_grains}
        self._grains |= set(FISCAL_GRAINS if declared.fiscal_year_start else ())

    def measure(self, name: str) -> tuple[Root, Measure]:
        if name not in self._measures:
            raise QueryError(unknown("measure", name, self._measures).message)
        model = self.declared.models[self._measures[name]]
        return Root(self._measures[name], model.measures[name].time or model.time), model.measures[name]

    def grain_of(self, root: Root) -> str:
        """The finest at which its rows are dated."""
        dimension = self.declared.models[root.model].dimensions.get(root.time or "")
        if not dimension or not dimension.grain:
            raise QueryError(f"the measures of {root.model} have no time dimension")
        return dimension.grain

    def spine_grain_of(self, root: Root) -> str:
        """The same, where its rows are joined to the time spine."""
        spines = [spine.grain for spine in self.declared.time_spines]
        return coarsest(self.grain_of(root), min(spines, key=fineness, default="day"))

    def paths(self, start: str) -> list[tuple[Hop, ...]]:
        """The shortest first. Each hop leads to at most one row, so none repeats a row."""
        if start not in self._paths:
            models = self.declared.models
            found: list[tuple[Hop, ...]] = [()]
            for path in found:
                seen = [start, *(hop.model for hop in path)]
                is_dated = any(models[name].validity for name in seen)
                for entity in models[seen[-1]].entities if len(path) < LONGEST_PATH else ():
                    found += [
                        (*path, Hop(entity, owner))
                        for owner in self._owners.get(entity, ())
                        if owner not in seen and all(hop.entity != entity for hop in path)
                        if not (is_dated and models[owner].validity)
                    ]
            self._paths[start] = found
        return self._paths[start]

    def item(self, reference: Reference, root: Root) -> Item:
        parts, grain = self._split(reference)
        if parts == (METRIC_TIME,):
            return Item("time", grain=self._checked(grain, self.grain_of(root), reference))
        found = list(self._matches(reference, root.model))
        if not found:
            names = {"__".join((*links, item.name)) for links, item in self.items(root.model)}
            missing = unknown(reference.kind or "dimension or entity", str(reference), [METRIC_TIME, *sorted(names)])
            raise QueryError(f"the rows of {root.model} reach {missing.message}")
        best = self._best(found, root.model)
        if len(best) > 1:
            names_shown = " or ".join("__".join((*links, item.name)) for links, item in best[:6])
            raise QueryError(f"{shown(str(reference))} may mean {names_shown}; name one, or declare a default role")
        item = replace(best[0][1], metric=reference.metric)
        model = self.declared.models[item.path[-1].model if item.path else root.model]
        if item.kind == "entity" or not (own := model.dimensions[item.name].grain):
            if grain:
                raise QueryError(f"{shown(item.name)} is not a time dimension, so it has no {grain}")
            return item
        grain = self._checked(grain or own, own, reference)
        return Item("time", grain=grain) if not item.path and item.name == root.time else replace(item, grain=grain)

    def settled(self, reference: Reference, roots: Sequence[Root], usual_grain: str = "day") -> Reference:
        """The reference as it means the same on all the roots, where it can. It is otherwise left to each of them."""
        parts, grain = self._split(reference)
        if parts == (METRIC_TIME,):
            grain = grain or coarsest(usual_grain, *map(self.grain_of, roots))
            return Reference((METRIC_TIME, grain))
        first, *others = (list(self._matches(reference, model)) for model in dict.fromkeys(r.model for r in roots))
        shared = [found for found in first if all(any(found[0] == links for links, _ in each) for each in others)]
        if not others or not shared or len(best := self._best(shared, roots[0].model)) > 1:
            return reference
        return replace(reference, parts=(*best[0][0], parts[-1], *filter(None, [grain])), is_whole=True)

    def is_default(self, start: str, path: Sequence[Hop]) -> bool:
        models = [start, *(hop.model for hop in path)]
        return any(self.declared.models[m].entities[hop.entity].default for m, hop in zip(models, path, strict=False))

    def _split(self, reference: Reference) -> tuple[tuple[str, ...], str | None]:
        """The last part is a grain only after a time dimension, since a dimension may be called `year` too."""
        parts = reference.parts
        if len(parts) > 1 and parts[-1] in self._grains:
            dimensions = (model.dimensions.get(parts[-2]) for model in self.declared.models.values())
            if parts[-2] == METRIC_TIME or any(dimension and dimension.grain for dimension in dimensions):
                return parts[:-1], parts[-1]
        if parts[0] == METRIC_TIME and len(parts) > 1:
            raise QueryError(unknown("grain", "__".join(parts[1:]), sorted(self._grains, key=fineness)).message)
        return parts, None

    def _checked(self, grain: str | None, own: str, reference: Reference) -> str:
        grain = grain or coarsest(own, "day")
        if grain in self.spine_grains:
            needed: str = self.spine_grains[grain].grain
        elif grain in FISCAL_GRAINS:
            needed = "month"
        else:
            needed = {"isodow": "day", "dayofyear": "day"}.get(part := DATE_PARTS.get(grain, grain), part)
        if fineness(needed) < fineness(own):
            raise QueryError(f"{shown(str(reference))} is finer than the data, which is by {own}")
        return grain

    def items(self, start: str, name: str | None = None) -> Iterator[_Found]:
        for path in self.paths(start):
            model = self.declared.models[path[-1].model if path else start]
            if name and name not in model.dimensions and name not in model.entities:
                continue
            links = tuple(hop.entity for hop in path)
            keys = [model.primary_entity, *(key for key, each in model.entities.items() if each.type != "foreign")]
            own: list[tuple[str, ...]] = [(key,) for key in keys if key]
            for prefix in [links] if path else own or [()]:
                yield from ((prefix, Item("dimension", n, path)) for n in model.dimensions if name in (None, n))
            for prefix in [links] if path else [(), *own]:
                entities = (n for n in model.entities if name in (None, n) and n not in prefix)
                yield from ((prefix, Item("entity", n, path)) for n in entities)

    def _matches(self, reference: Reference, start: str) -> Iterator[_Found]:
        *wanted, name = self._split(reference)[0]
        own = [key for key, each in self.declared.models[start].entities.items() if each.type != "foreign"]
        for links, item in self.items(start, name):
            whole = links
            if len(wanted) > 1 and wanted[0] in own and links == tuple(wanted[1:]) and item.path:
                # A row's own key leads to that row, and not to another model's row that has the same key.
                whole = (wanted[0], *links)
            ending = whole if reference.is_whole else whole[max(0, len(whole) - len(wanted)) :]
            if ending == tuple(wanted) and reference.kind in (None, item.kind):
                yield whole, item

    def _best(self, found: Sequence[_Found], start: str) -> list[_Found]:
        """The nearest; of several, those by a default role."""
        nearest = min((len(links), len(item.path)) for links, item in found)
        best = list({item: (links, item) for links, item in found if (len(links), len(item.path)) == nearest}.values())
        return [each for each in best if self.is_default(start, each[1].path)] or best
