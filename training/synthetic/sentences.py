"""Places a question's filters: around its noun, after it, before it, or as an afterthought."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from training.synthetic.english import plural
from training.synthetic.filters import linked
from training.synthetic.scene import KEYWORDS, ROW, ROWS, WHERE, CaseOutline, Condition, Scene

_ASKS = re.compile(
    r"(what|which|who|whose|when|where|how|is|are|was|were|do|does|did|has|have|can|could|any|by how|"
    r"(in|on|for|at|by|of) (which|what))\b(?! (we|you) (know|need))",
    re.IGNORECASE,
)


def _part(scene: Scene, condition: Condition, role: str) -> str | None:
    """A condition on a parent table mostly speaks of the parent: orders "from customers in Spain"."""
    owner, of = condition.field.owner, condition.field
    is_direct = of is scene.view.main_date or (of.kind == "label" and (of.spec.has("to") or of.spec.has("direct")))
    if owner is None or is_direct or (of.kind == "label" and role in ("clause", "terse")):
        return scene.maybe_say(f"{condition.group}.{role}", condition.slots)
    if role not in ("post", "pred", "adverb"):
        return None
    nouns = plural(scene.rng.choice(owner.spec.all("row")))
    before = scene.maybe_say(f"{condition.group}.pre", condition.slots) if scene.chance(0.5) else None
    after = scene.say(f"{condition.group}.post", condition.slots, that="who" if owner.spec.has("who") else "that")
    parents = f"{before} {nouns}" if before else f"{nouns} {after}"
    ref = next(join.ref for join in scene.view.joins if join.parent is owner)
    phrase = linked(ref.one("link", "for"), parents)
    return f"{scene.slots['are']} {phrase}" if role == "pred" else phrase


def modifier(scene: Scene, condition: Condition) -> str:
    return _part(scene, condition, "post") or f"where {scene.say(f'{condition.group}.clause', condition.slots)}"


def predicate(scene: Scene, condition: Condition) -> str | None:
    """With a plural subject: "were placed in May"."""
    return _part(scene, condition, "pred")


def _joined(parts: Sequence[str]) -> str:
    """Short phrases first; a second "with" or "that" becomes "and"."""
    text, previous = "", ""
    for part in sorted(parts, key=lambda part: part.split()[0] in ("with", "that", "who", "where", "whose")):
        opening, _, rest = part.partition(" ")
        is_repeat = opening == previous and opening in ("with", "that", "who", "where")
        text, previous = f"{text} and {rest}" if is_repeat else f"{text} {part}", opening
    return text.strip()


def noun_phrase(scene: Scene, conditions: Sequence[Condition], *, is_plural: bool = True) -> str:
    noun = plural(scene.noun) if is_plural else scene.noun
    head, before, after = None, list[str](), []
    for condition in conditions:
        if is_plural and not head and scene.chance(0.6) and (head := _part(scene, condition, "head")):
            continue
        if len(before) < 2 and scene.chance(0.6) and (adjective := _part(scene, condition, "pre")):
            before.append(adjective)
        else:
            after.append(modifier(scene, condition))
    tail = _joined(after)
    if not is_plural:
        tail = re.sub(r"\b(that|who|and) (were|are|have|do)\b", lambda m: f"{m[1]} {_SINGULAR[m[2]]}", tail)
    return " ".join([*before, head or noun, tail]).strip()


_SINGULAR = {"were": "was", "are": "is", "have": "has", "do": "does"}


def adverbial(scene: Scene, conditions: Sequence[Condition]) -> str:
    if not conditions:
        return ""
    if scene.chance(0.07 if scene.slots["listed"] is not None else 0.1):
        clauses = [_part(scene, condition, "clause") for condition in conditions]
        if all(clauses):
            return scene.say("where.clauses", clauses=" and ".join(map(str, clauses)))
    adverbs = [_part(scene, condition, "adverb") for condition in conditions]
    if scene.slots["listed"] is not None and scene.chance(0.15):
        adverbs = [None] * len(conditions)
    rest = [condition for condition, adverb in zip(conditions, adverbs, strict=True) if adverb is None]
    if not rest:
        order = sorted(range(len(conditions)), key=lambda index: conditions[index].group == "period")
        return _joined([str(adverbs[index]) for index in order])
    clauses = [_part(scene, condition, "clause") for condition in rest]
    if scene.slots["listed"] is None and all(clauses):
        return _joined([*filter(None, adverbs), *(f"where {clause}" for clause in clauses)])
    return scene.say("where.rows", them=noun_phrase(scene, conditions))


def _keywords(scene: Scene, conditions: Sequence[Condition]) -> str:
    if scene.chance(0.35):
        return adverbial(scene, conditions)
    words = [_part(scene, condition, "terse") or modifier(scene, condition) for condition in conditions]
    return scene.rng.choice([" ", " ", " ", ", "]).join(words)


def _notes(scene: Scene, text: str) -> str:
    """What makes a derived amount unambiguous; an obvious formula is only sometimes spelt out."""
    filtered = [condition.field for condition in scene.filters]
    for field in (field for field in scene.used if field.note and field.spec not in [f.spec for f in filtered]):
        scene.tags.add("derived")
        if field.note.endswith("discount"):
            text += " " + scene.say(f"note.{field.note.split()[0]}", formula=field.spec.one("calc").replace("*", " x "))
        elif scene.chance(0.35):
            formula = field.note
            if scene.chance(0.5):
                formula = formula.replace(" times ", scene.rng.choice([" x ", " * ", " × "])).replace(" minus ", " - ")
            text += f" ({formula})"
    return text


def compose(scene: Scene, draft: CaseOutline) -> CaseOutline:
    text, conditions, opening, afterthought = draft.text, list(scene.filters), "", ""
    asks = _ASKS.match(re.sub(r"<\w+>", "", text).strip()) or re.search(r"[,:] (which|who|what|how)\b", text)
    has_place = any(mark in text for mark in (ROWS, ROW, WHERE, KEYWORDS))
    if conditions and KEYWORDS not in text and (not has_place or scene.chance(0.13)):
        moved = [conditions.pop()] if has_place and scene.chance(0.5) else [conditions.pop() for _ in list(conditions)]
        if draft.is_claim or scene.chance(0.7):
            opening = scene.say("opening", where=adverbial(scene, moved), them=noun_phrase(scene, moved)) + " "
        else:
            afterthought = scene.say("afterthought", where=adverbial(scene, moved), them=noun_phrase(scene, moved))
    placements: dict[str, Callable[[], str]] = {
        ROWS: lambda: noun_phrase(scene, conditions),
        ROW: lambda: noun_phrase(scene, conditions, is_plural=False),
        WHERE: lambda: adverbial(scene, conditions),
        KEYWORDS: lambda: _keywords(scene, conditions),
    }
    for mark, place in placements.items():
        while mark in text:
            text, conditions = text.replace(mark, f" {place()} ", 1), []
    text = _notes(scene, " ".join((opening + text).split()))
    text += "?" if asks and not draft.is_claim else "." if afterthought or scene.chance(0.3) else ""
    text = re.sub(r" +(?=[,:?.)](\s|$)|'s )", "", f"{text} {afterthought[:1].upper()}{afterthought[1:]}").strip(" ,:")
    text = re.sub(r"\b(the|a|total) \1\b", r"\1", text, flags=re.IGNORECASE)
    text = re.sub(r"\ba (?=[aeioAEIO]|un[^i]|up|ur|hour)(?![Ee]u|[Oo]ne|and |or |in )", "an ", text)
    return replace(draft, text=text)
