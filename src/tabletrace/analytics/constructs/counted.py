"""The entities that a question counts, as against those that it groups by or that qualify another."""

from tabletrace.analytics.linking.mention import Mention
from tabletrace.analytics.parse import HEADS, MODIFIERS, RANKING, Parse

_GROUPING = ("by", "per", "each", "every", "which", "across")
_MOST = ("most", "fewest", "least")


def counted_entities(parse: Parse) -> list[Mention]:
    """Those after "how many", in a list of figures, or the first that is neither grouped by nor qualifies another."""
    entities, found = parse.all("entity"), []
    for cue in parse.all("count"):
        run = parse.after(cue.end, ("entity", *HEADS), MODIFIERS)
        while run and (further := parse.after(run.end, ("entity", *HEADS), ("value",))):
            if parse.between(run.end, further.start) or _is_a_verb(parse, further):
                break
            run = further
        before = next((each for each in entities if each.end == cue.start), None)
        found += [each for each in [before or run] if each and each.kind == "entity"]
    free = [each for each in entities if each not in found and not _is_grouped(parse, each)]
    heads = [*parse.all(*HEADS), *found]
    for entity in free if heads else ():
        ends = [(h.end, entity.start) if h.start < entity.start else (entity.end, h.start) for h in heads]
        is_listed = any(end - start <= 2 and _joins(parse, start, end) for start, end in ends if start <= end)
        if is_listed and parse.outline.declared.models[entity.options[0].model].measures:
            found.append(entity)
    if heads or parse.figures:
        return found
    ranked = (parse.after(cue.end, ("entity",), MODIFIERS[:-3]) for cue in parse.all("most", "least"))
    others = len(parse.all("entity", "dimension", "grain")) > 1
    free = [*(each for each in ranked if each and others and parse.lead(each.start, ("value",)) in _MOST), *free]
    if parse.all(*RANKING, "sorted"):
        free = [*(each for each in entities[1:] if parse.lead(each.start, ("value",)) == "by"), *free]
    # In "customer tickets" the last noun is what is counted.
    heads = [each for each in free if not any(o.start == each.end and not _is_a_verb(parse, o) for o in free)]
    heads = [each for each in heads if not (parse.earlier and not _is_a_fact(parse, each))]
    return heads[:1]


def _is_a_fact(parse: Parse, entity: Mention) -> bool:
    return bool(parse.outline.declared.models[entity.options[0].model].measures)


def _is_a_verb(parse: Parse, mention: Mention) -> bool:
    return parse.word(mention.start).endswith("ed")


def _joins(parse: Parse, start: int, end: int) -> bool:
    words = [parse.word(at) for at in range(start, end)]
    return set(words) <= {"and", "the", "vs", "versus"} and bool(words or "," in parse.between(start, end))


def _is_grouped(parse: Parse, entity: Mention) -> bool:
    ranking = parse.before(entity.start, (*RANKING, "sorted"), ("number", "value", "entity"))
    is_ranked = bool(ranking) and parse.lead(entity.start, ("value",)) not in _MOST
    qualifies = any(each.start == entity.end for each in parse.all("dimension", "time"))
    return is_ranked or qualifies or parse.lead(entity.start, ("value", "entity")) in _GROUPING
