"""The conditions that narrow a question. Most hold for the scene's anchor row, so that some rows pass them all."""

import re
from collections.abc import Callable
from dataclasses import replace

from tabletrace.plans.sql import quoted
from training.synthetic import english, periods
from training.synthetic.cells import Cell
from training.synthetic.mentions import date_slots, flag_slots, label_slots, marker, number_slots
from training.synthetic.periods import Period
from training.synthetic.phrases import Slots, Unsuitable
from training.synthetic.scene import Condition, Scene, require
from training.synthetic.schema import NUMERIC, TEMPORAL, pools
from training.synthetic.views import ViewColumn, literal

SIGNS = {"over": ">", "under": "<", "atleast": ">=", "atmost": "<=", "exactly": "="}


def linked(link: str, value: str) -> str:
    return link.replace("~", value) if "~" in link else f"{link} {value}"


def _value_slots(scene: Scene, of: ViewColumn, cell: Cell, value: str) -> Slots:
    """A value that two columns hold (origin and destination), or a bare number, cannot stand alone."""
    is_plain = scene.view.holders[str(cell).lower()] == 1 and len(str(cell)) > 1
    link, pred = scene.any_of(of.spec.all("link")), scene.any_of(of.spec.all("pred"))
    people = (
        dict(entry.split(">") for entry in of.spec.all("people")).get(str(cell))
        if value.lower() == str(cell).lower()
        else None
    )
    nouns = english.plural(value.lower()) if is_plain and of.spec.has("noun") else None
    return {
        **label_slots(scene, of),
        "value": value,
        "v": (people or value) if is_plain else None,
        "vadj": value.removeprefix("the ") if is_plain and of.spec.has("pre") else None,
        "vs": None if of.owner else people if people and scene.slots["person"] is not None else nouns,
        "link": link and linked(link, value),
        "prep": linked(link, value) if link and link.split()[0] in pools()["prepositions"] else None,
        "pred": linked(pred, value) if pred and not of.owner else None,
    }


def equal_to(scene: Scene, of: ViewColumn, cell: Cell) -> Condition:
    require(cell is not None)
    return Condition(f"{of.sql} = {literal(cell)}", "equal", _value_slots(scene, of, cell, scene.value(of, cell)), of)


def equals(scene: Scene) -> Condition:
    of = scene.pick({"label"})
    return equal_to(scene, of, of.cells[scene.anchor])


def _either(scene: Scene) -> Condition:
    of = scene.pick({"label"}, lambda f: len(f.values) > 3)
    cells = scene.rng.sample(of.values, 3 if scene.chance(0.2) else 2)
    *names, last = (scene.value(of, cell, may_be_absent=False) for cell in cells)
    shared = max(cells, key=lambda cell: scene.view.holders[str(cell).lower()])
    slots = {**_value_slots(scene, of, shared, f"{', '.join(names)} or {last}"), "vs": None}
    both = f"{', '.join(names)} and {last}" if slots["v"] else None
    scene.tags.add("or")
    return Condition(f"{of.sql} IN ({', '.join(map(literal, cells))})", "either", {**slots, "both": both}, of)


def _other_than(scene: Scene) -> Condition:
    of = scene.pick({"label"}, lambda f: not f.has_blanks)
    cells = scene.rng.sample(of.values, 2 if len(of.values) > 4 and scene.chance(0.15) else 1)
    value = " or ".join(scene.value(of, cell, may_be_absent=False) for cell in cells)
    shared = max(cells, key=lambda cell: scene.view.holders[str(cell).lower()])
    slots = {**_value_slots(scene, of, shared, value), "single": marker(len(cells) == 1)}
    scene.tags.add("negation")
    return Condition(f"{of.sql} NOT IN ({', '.join(map(literal, cells))})", "other", slots, of)


def _is_scale(of: ViewColumn) -> bool:
    """Ratings, terms and the like, whose own values are the thresholds that people choose."""
    return of.spec.has("of") or all(isinstance(value, int) and value < 13 for value in of.values)


def _threshold(scene: Scene, of: ViewColumn) -> float:
    cell = scene.rng.choice(of.cells)
    require(isinstance(cell, int | float))
    value = float(str(cell))
    return value if _is_scale(of) else english.rounded(value, 2 if of.kind == "level" or scene.chance(0.4) else 1)


def bound_slots(scene: Scene, side: str, number: str, plain_number: str) -> Slots:
    return {
        "bound": scene.say(f"bound.{side}", n=number),
        "ofbound": scene.say(f"ofbound.{side}", n=number),
        "quantity": scene.say(f"quantity.{side}", n=number),
        "howmany": scene.say(f"quantity.{side}", n=plain_number, counting=""),
        "sign": SIGNS[side],
        "n": number,
        "digits": plain_number,
        "strict": marker(side in ("over", "under")),
        "over": marker(side == "over"),
    }


def compares(scene: Scene) -> Condition:
    of = scene.or_absent(scene.pick(NUMERIC, lambda f: not f.note))
    sides = ["over"] * 5 + ["under"] * 3 + ["atleast"] * 2 + ["atmost"] + ["exactly"] * (4 * _is_scale(of))
    side, value = scene.rng.choice(sides), _threshold(scene, of)
    bound = bound_slots(scene, side, scene.amount(of, value), english.spell_number(scene.rng, value))
    custom = scene.any_of(of.spec.all("with"))
    slots = {
        **number_slots(scene, of, side in ("over", "atleast")),
        **bound,
        "custom": custom and linked(custom, str(bound["quantity"])),
    }
    scene.tags.add("threshold")
    return Condition(f"{of.sql} {SIGNS[side]} {english.digits_of(value)}", "number", slots, of)


def _between(scene: Scene) -> Condition:
    of = scene.pick(NUMERIC, lambda f: len(f.values) > 4 and not f.note)
    low, high = sorted([_threshold(scene, of), _threshold(scene, of)])
    require(0 <= low < high)
    state = scene.rng.getstate()
    first = scene.amount(of, low)
    # Both ends are written the same way.
    scene.rng.setstate(state)
    second = scene.amount(of, high)
    span = scene.say("bound.between", a=first.removesuffix(f" {of.spec.one('unit', 'dollars')}"), b=second)
    plain, custom = f"between {english.digits_of(low)} and {english.digits_of(high)}", scene.any_of(of.spec.all("with"))
    slots = {
        "bound": span,
        "ofbound": span,
        "quantity": span,
        "howmany": plain,
        "custom": custom and linked(custom, plain),
    }
    scene.tags.add("range")
    return Condition(f"{of.sql} {plain.upper()}", "number", {**number_slots(scene, of), **slots}, of)


def _zero(scene: Scene) -> Condition:
    of = scene.pick(
        NUMERIC, lambda f: (f.spec.has("zero") or f.spec.has("negative")) and not f.note.endswith("discount")
    )
    trait = scene.rng.choice([trait for trait in ("zero", "nonzero", "negative") if of.spec.has(trait)])
    test = {"zero": "= 0", "nonzero": "> 0", "negative": "< 0"}[trait]
    return Condition(f"{of.sql} {test}", "flag", {"did": scene.rng.choice(of.spec.all(trait))}, replace(of, note=""))


def flagged(scene: Scene) -> Condition:
    of, holds = scene.pick({"flag"}), scene.chance(0.72)
    scene.tags.add("flag")
    return Condition(f"{of.sql}::INT = {int(holds)}", "flag", flag_slots(scene, of, holds), of)


def during(scene: Scene, of: ViewColumn, period: Period) -> Condition:
    scene.tags.add("date")
    noun = period.name if period.name != period.phrase else None
    slots = {**date_slots(scene, of), "when": period.phrase, "p": period.name, "pnoun": noun}
    is_short = noun is not None and re.fullmatch(r"\w+( \d{4})?", noun) and not noun.endswith("s")
    return Condition(period.sql, "period", {**slots, "padj": noun if is_short else None}, of)


def dated(scene: Scene) -> Condition:
    main = scene.view.main_date
    of = scene.use(main) if main and main not in scene.used and scene.chance(0.7) else scene.pick(TEMPORAL)
    return during(scene, of, periods.any_period(scene, of))


def missing(scene: Scene) -> Condition:
    of, is_blank = (
        scene.pick({*NUMERIC, "label", "date", "text"}, lambda f: f.has_blanks and f.header),
        scene.chance(0.8),
    )
    sql = f"{of.sql} IS {'' if is_blank else 'NOT '}NULL"
    scene.tags.add("missing")
    if is_blank and of.spec.all("missing") and scene.chance(0.5):
        return Condition(sql, "flag", {"did": scene.rng.choice(of.spec.all("missing"))}, of)
    return Condition(sql, "blank" if is_blank else "filled", {"k": scene.word(of)}, of)


def contains(scene: Scene) -> Condition:
    kinds = {"text"} if scene.free({"text"}) and scene.chance(0.7) else {"name", "label"}
    of = scene.pick(kinds, lambda f: len(f.values) > 9 and not f.has_blanks)
    words = re.findall(r"[A-Za-z]+", str(of.cells[scene.anchor]))
    require(len(words) > 1)
    group = scene.rng.choice(["contains"] * 4 + ["starts"] * 2 + ["ends"])
    part = {"contains": scene.rng.choice(words), "starts": words[0], "ends": words[-1]}[group]
    require(len(part) > 3)
    if group == "starts" and scene.chance(0.5):
        part = part[0].upper()
    pattern = {"contains": f"%{part}%", "starts": f"{part}%", "ends": f"%{part}"}[group]
    shown = scene.rng.choice(["'{}'", '"{}"', "{}"]).format(part)
    word = "name" if of.kind == "name" and scene.chance(0.7) else scene.word(of)
    slots = {
        "k": f"{word} name" if of.spec.has("who") and "name" not in word else word,
        "v": shown,
        "prose": marker(of.kind == "text"),
        "letter": marker(len(part) == 1),
    }
    scene.tags.add("contains")
    return Condition(f"{of.sql} ILIKE '{pattern}'", group, slots, of)


def against_column(scene: Scene) -> Condition:
    of = scene.pick({*NUMERIC, "date"}, lambda f: f.spec.has("versus") or f.period)
    rivals = scene.free({*NUMERIC, "date"}, lambda f: f.period if of.period else f.spec.key == of.spec.one("versus"))
    other, high = scene.use(scene.one_of(rivals)), scene.chance(0.65)
    sql, idioms = f"{of.sql} {'>' if high else '<'} {other.sql}", of.spec.all("exceeds" if high else "trails")
    scene.tags.add("column-comparison")
    if idioms and scene.chance(0.5):
        return Condition(sql, "flag", {"did": scene.rng.choice(idioms)}, of)
    than = scene.say(f"versus.{'date' if of.kind == 'date' else 'number'}.{'high' if high else 'low'}")
    slots = {"m": scene.word(of), "m2": scene.word(other), "than": than, "sign": ">" if high else "<"}
    return Condition(sql, "versus", slots, of)


def days_late(scene: Scene) -> Condition:
    of = scene.pick({"date"}, lambda f: f.spec.has("versus") and f.spec.has("done"))
    due = scene.use(scene.one_of(scene.free({"date"}, lambda f: f.spec.key == of.spec.one("versus"))))
    is_late, side = scene.chance(0.8), scene.rng.choice(["over", "over", "atleast"])
    count, unit, days = scene.rng.choice([(3, "days", 3), (5, "days", 5), (7, "days", 7), (2, "weeks", 14)])
    slots = {"done": scene.rng.choice(of.spec.all("done")), "due": scene.word(due), "unit": unit}
    bound = scene.say(f"days.{side}", n=english.spell_number(scene.rng, count))
    said = scene.say("days.late" if is_late else "days.early", slots, bound=bound)
    gap = f"{of.sql} - {due.sql}" if is_late else f"{due.sql} - {of.sql}"
    scene.tags.add("column-comparison")
    return Condition(f"{gap} {SIGNS[side]} {days}", "flag", {"did": said}, of)


def against_average(scene: Scene) -> Condition:
    of, high = scene.pick(NUMERIC, lambda f: f.header and not f.owner), scene.chance(0.7)
    sql = f"{of.sql} {'>' if high else '<'} (SELECT avg({of.sql}) FROM {quoted(scene.view.sheet.name)})"
    scene.tags.add("above-average")
    return Condition(sql, "average", {**number_slots(scene, of, high), "above": "above" if high else "below"}, of)


def against_row(scene: Scene) -> Condition:
    """ "Earns more than Alice", or "in the same team as Alice", which leaves Alice out."""
    by, high = scene.one_of([field for field in scene.view.fields if field.kind == "name"]), scene.chance(0.65)
    of = scene.pick({*NUMERIC, "label"}, lambda f: f.header and not f.owner and not f.has_blanks)
    cell = by.cells[scene.anchor]
    theirs = f"(SELECT {of.sql} FROM {quoted(scene.view.sheet.name)} WHERE {by.sql} = {literal(cell)})"
    scene.tags.add("row-comparison")
    if of.kind == "label":
        slots = {"k": scene.word(of), "e": scene.value(by, cell)}
        return Condition(f"{of.sql} = {theirs} AND {by.sql} <> {literal(cell)}", "same", slots, of)
    rival = {**number_slots(scene, of, high), "e": scene.value(by, cell)}
    return Condition(f"{of.sql} {'>' if high else '<'} {theirs}", "rival", rival, of)


_KINDS: dict[Callable[[Scene], Condition], float] = {
    equals: 40,
    dated: 25,
    compares: 13,
    flagged: 15,
    _either: 4,
    _other_than: 4,
    _between: 2.5,
    _zero: 5,
    missing: 1.5,
    contains: 1.5,
    against_column: 5,
    days_late: 12,
}


def any_condition(scene: Scene) -> Condition:
    for _ in range(8):
        used, tags, bait = list(scene.used), set(scene.tags), scene.bait
        try:
            kind = scene.rng.choices(list(_KINDS), list(_KINDS.values()))[0]
            # People seldom put a threshold on the cells of a table that is already aggregated.
            is_summary = scene.view.is_grid or any(field.period for field in scene.view.fields)
            require(not is_summary or kind not in (compares, _between, against_column) or scene.chance(0.2))
            return kind(scene)
        except Unsuitable:
            scene.used, scene.tags, scene.bait = used, tags, bait
    raise Unsuitable


def narrow(scene: Scene, *weights: float) -> None:
    """Adds 0, 1, 2... filters, with these odds."""
    count = scene.rng.choices(range(len(weights)), weights)[0]
    for _ in range(count):
        scene.filters.append(any_condition(scene))
    is_safe = count == 1 and scene.filters[-1].group in ("equal", "either") and len(scene.filters[-1].field.values) > 3
    if count and not (is_safe and len(scene.filters) == 1):
        # A filter that keeps every row, or a combination that keeps one, lets wrong plans give the right answer.
        tests = [f"count(*) FILTER ({condition.sql})" for condition in scene.filters]
        columns = ", ".join([f"count(*) FILTER ({' AND '.join(c.sql for c in scene.filters)})", *tests])
        kept, *each = scene.figures(f"SELECT {columns} FROM {scene.view.source(columns)}")
        require(max(each) < scene.view.row_count and min(each) > 0)
        require(kept > 1 or scene.chance(0.2))
