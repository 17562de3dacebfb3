"""Which field a mention means, given the rows that a question is about, and by which role they reach it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tabletrace.analytics.linking.catalog import Entry
from tabletrace.analytics.linking.cells import Cells
from tabletrace.analytics.linking.mention import Mention, Option
from tabletrace.analytics.linking.phrases import phrases, stems_of
from tabletrace.analytics.parse import A_GUESS, Parse, Unfit
from tabletrace.lexicon.words import stems
from tabletrace.query.analyses.describing import figure_name
from tabletrace.query.analyses.outline import Path
from tabletrace.query.analyses.tree import Field, Value
from tabletrace.query.errors import QueryError

_EACH_JOIN, _USUAL_ROLE, _QUALIFIED = 0.15, 0.14, 0.6


@dataclass(frozen=True)
class Found:
    field: Field
    values: tuple[Value, ...]
    cost: float
    qualifiers: tuple[Mention, ...]
    """The mentions that said which is meant, as "customer" does in "customer country"."""
    is_denied: bool = False


def field_for(parse: Parse, mention: Mention, roots: Sequence[str], *, as_key: bool = False) -> Found:
    """Takes the mention and its qualifiers. An entity stands for its name, or with `as_key` for its key."""
    options: dict[tuple[Field, tuple[Value, ...]], tuple[float, Found]] = {}
    for rank, found in sorted(_candidates(parse, mention, roots, as_key), key=lambda each: each[0]):
        options.setdefault((found.field, found.values), (rank, found))
    if not options:
        names = " and ".join(figure_name(each.it, parse.outline) for each in parse.figures) or roots[0]
        raise Unfit(f"The model has no way from {names} to {parse.quote(mention.positions)}.")
    found = parse.choose(list(options.values()))
    parse.cost += found.cost
    # A mention costs what its best option does, and these rows may reach only a far worse one.
    if mention.cost + found.cost > A_GUESS + _EACH_JOIN and not found.qualifiers:
        parse.doubt(mention)
    parse.take(mention, *found.qualifiers)
    return found


def reaches(parse: Parse, root: str, mention: Mention) -> bool:
    return any(parse.outline.paths_to(root, option.model) for option in mention.options if option.cost < 0.3)


def _candidates(parse: Parse, mention: Mention, roots: Sequence[str], as_key: bool) -> Iterator[tuple[float, Found]]:
    outline, beside = parse.outline, _neighbours(parse, mention)
    for option in mention.options:
        paths = outline.paths_to(roots[0], option.model)
        if not paths or not (plain := _plain_field(parse, mention, option, as_key)):
            continue
        for path in paths:
            field = replace(plain, via=_roles(path, paths))
            try:
                for root in roots[1:]:
                    outline.namesake(root, field)
            except QueryError:
                continue
            said = list(_qualifiers(parse, mention, beside, option, path, roots[0]))
            # "Cancelled orders" are not those of products that are no longer active.
            if path and not said and option.values in ((False,), (0,)):
                continue
            bonus = sum(_QUALIFIED - cost for _, cost in said) + _role_bonus(parse, mention, path, roots[0])
            bonus += _way_bonus(parse, mention, Entry("dimension", option.model, option.name))
            cost = option.cost * (0.3 if said and option.missing else 1) + sum(cost for _, cost in said)
            found = Found(field, option.values, cost + 0.02 * len(path), tuple(e for e, _ in said), option.is_denied)
            yield option.cost + _EACH_JOIN * len(path) - bonus, found


def _plain_field(parse: Parse, mention: Mention, option: Option, as_key: bool) -> Field | None:
    key = parse.outline.key_of(option.model)
    if mention.kind == "entity" and option.name:
        return Field(option.model, option.name, is_entity=True)
    naming = name_dimension(parse, option.model)
    if mention.kind == "entity" and (as_key or not naming):
        return Field(option.model, key, is_entity=True) if key else None
    name = option.name or naming or ""
    if mention.kind == "value" or name != naming or not key:
        return Field(option.model, name)
    if as_key:
        return Field(option.model, key, is_entity=True)
    cells = parse.links.dimensions.get((option.model, name), Cells())
    return Field(option.model, name, key=key if cells.has_namesakes else None)


def name_dimension(parse: Parse, model: str) -> str | None:
    """The dimension that tells a model's rows apart for a person."""
    catalog, known = parse.links.catalog, parse.links.dimensions
    own = catalog.words_of[Entry("entity", model, "")] | stems_of("generic")
    ranks = {}
    for name in catalog.declared.models[model].dimensions:
        if (cells := known.get((model, name))) and cells.kind == "text":
            said, is_unique = set(stems(name.replace("_", " "))), cells.is_nearly_unique
            is_named = not said.isdisjoint({"name", "nm", "titl"})
            if is_unique or (said <= own and is_named):
                ranks[name] = (is_unique, said <= own and is_named, is_named, "code" not in said, said <= own)
    return max(ranks, key=ranks.__getitem__, default=None)


def is_its_name(parse: Parse, model: str, field: Field) -> bool:
    """Whether each row of the model has a value of its own."""
    cells = parse.links.dimensions.get((model, field.name))
    is_unique = cells is not None and cells.is_nearly_unique and cells.rows > 2
    return field.model == model and (field.name == parse.outline.key_of(model) if field.is_entity else is_unique)


def _roles(path: Path, paths: Sequence[Path]) -> tuple[str, ...]:
    """The entities that tell a path from the others to its model."""
    return tuple(hop.entity for hop in path if any(hop not in other for other in paths))


def _neighbours(parse: Parse, mention: Mention) -> list[Mention]:
    kinds = ("entity", "dimension") if mention.kind == "value" else ("entity",)
    before = parse.before(mention.start, kinds, ("not", "exactly"))
    after = parse.after(mention.end, kinds) if mention.kind != "entity" else None
    if after and not set(parse.between(mention.end, after.start)) <= {"of", "the"}:
        after = None
    further = before and before.kind == "dimension" and parse.before(before.start, ("entity",))
    return [each for each in (before, after, further) if each]


def _qualifiers(
    parse: Parse, mention: Mention, beside: list[Mention], option: Option, path: Path, root: str
) -> Iterator[tuple[Mention, float]]:
    models = [hop.model for hop in path] or [root]
    for other in dict.fromkeys((*beside, *parse.all("entity"))):
        if other.kind == "dimension":
            fitting = [each for each in other.options if (each.model, each.name) == (option.model, option.name)]
        else:
            fitting = [each for each in other.options if each.model in models and not each.name]
            fitting = [each for each in fitting if other in beside or _is_a_free_role(parse, other, each.model)]
            # "by customer and region" names two groupings, and "top rep region" is no way to say a rep's region.
            if mention.kind != "value" and other.start < mention.start:
                fitting = fitting if not set(parse.between(other.end, mention.start)) - {"s"} else []
            if mention.kind == "value" and _is_grouped(parse, other):
                fitting = []
        if fitting and other is not mention and not (other.kind == "dimension" and _is_grouped(parse, other)):
            yield other, min(each.cost for each in fitting)


def _is_grouped(parse: Parse, mention: Mention) -> bool:
    ranking = ("most", "least", "best", "worst")
    is_ranked = parse.before(mention.start, ranking, ("number", "value")) is not None
    return is_ranked or parse.lead(mention.start, ("value", "entity")) in ("by", "per", "each", "which", "every")


def _is_a_free_role(parse: Parse, mention: Mention, model: str) -> bool:
    """Whether its table has other models, which the words do not fit as well, and no value follows to claim it."""
    if (value := parse.after(mention.end, ("value",))) and any(each.model == model for each in value.options):
        return False
    models = parse.outline.declared.models
    fitting = {each.model for each in mention.options if each.cost < 0.1}
    twins = parse.links.catalog.roles.get(models[model].table or model, ())
    return model in fitting and any(twin not in fitting for twin in twins)


def _role_bonus(parse: Parse, mention: Mention, path: Path, root: str) -> float:
    """For the default role, one that is described as such, or one that "from" or "to" points at."""
    if not path:
        return 0.0
    catalog, models = parse.links.catalog, parse.outline.declared.models
    bonus = _USUAL_ROLE * parse.outline.reach.is_default(root, path)
    for hop in path:
        if len(catalog.roles.get(models[hop.model].table or hop.model, ())) > 1:
            entry = Entry("entity", hop.model, "")
            is_usual = catalog.told(entry)[0] & stems_of("usual") or catalog.words_of[entry] & {
                "first",
                "primari",
                "main",
            }
            bonus = bonus or _USUAL_ROLE * bool(is_usual)
            # "Origin terminals in each division" are in the origin's.
            others = (each for each in parse.cover if each is not mention and each.kind in ("entity", "dimension"))
            bonus += _USUAL_ROLE * any(
                [o.model for o in each.options if o.cost < 0.1] == [hop.model] for each in others
            )
            bonus += _way_bonus(parse, mention, entry)
    return bonus


def _way_bonus(parse: Parse, mention: Mention, entry: Entry) -> float:
    """For an origin after "from" or before "to", and a destination after "to"."""
    lead = parse.lead(mention.start, ("dimension", "entity"))
    leads = {(lead,), (parse.word(mention.start - 2), lead)}
    if parse.word(mention.end) == "to" and any(e.start == mention.end + 1 and e.kind == "value" for e in parse.cover):
        leads = {("from",)}
    words = parse.links.catalog.words_of.get(entry, set())
    ways = (("leaving", "origin"), ("arriving", "destination"))
    return 2 * _USUAL_ROLE * any(leads & phrases(cue) and words & stems_of(role) for cue, role in ways)
