"""Cells, rows and lists, read without aggregation."""

from training.synthetic import filters, periods
from training.synthetic.english import plural
from training.synthetic.families.aggregates import special_condition, with_predicate
from training.synthetic.mentions import date_slots, label_slots, marker, number_slots
from training.synthetic.phrases import Slots
from training.synthetic.scene import CaseOutline, Scene, require
from training.synthetic.schema import NUMERIC
from training.synthetic.views import ViewColumn, literal

ATTRIBUTES = NUMERIC | {"label", "date", "year", "text"}


def one_row(scene: Scene, by: ViewColumn | None = None, row: int | None = None) -> tuple[str, str]:
    """How the question names a row, and the condition that finds it."""
    by = by or scene.use(scene.one_of(scene.free({"name"}) * 3 + scene.free({"id"})))
    cell = by.cells[scene.anchor if row is None else row]
    value = scene.value(by, cell)
    name = scene.say(f"row.{by.kind}", v=value, k=scene.word(by), coded=marker(isinstance(cell, str)))
    return name, f"{by.sql} = {literal(cell)}"


def attribute_slots(scene: Scene, of: ViewColumn) -> Slots:
    if of.kind in NUMERIC:
        slots = number_slots(scene, of)
        return {**slots, "attr": slots["m"], "asked": scene.any_of(of.spec.all("ask"))}
    if of.kind in ("date", "year"):
        slots = date_slots(scene, of)
        return {**slots, "attr": slots["d"], "dated": marker(of.kind == "date")}
    slots = label_slots(scene, of)
    links = [link for link in of.spec.all("link") if "~" not in link]
    return {**slots, "attr": slots["k"], "stranded": scene.any_of(links), "asked": scene.any_of(of.spec.all("ask"))}


def lookup(scene: Scene) -> CaseOutline:
    name, test = one_row(scene)
    of = scene.or_absent(scene.pick(ATTRIBUTES | ({"name", "id"} if scene.chance(0.4) else {"name"})))
    slots = attribute_slots(scene, of)
    if slots.get("asked") and scene.chance(0.5):
        text = str(slots["asked"]).replace("~", name)
    else:
        kind = "number" if of.kind in NUMERIC else "date" if of.kind in ("date", "year") else of.kind
        text = scene.say(
            f"lookup.{kind}" if scene.chance(0.55) and kind not in ("text", "id") else "lookup", slots, e=name
        )
    return CaseOutline(text, scene.select(of.sql, test))


def lookup_two(scene: Scene) -> CaseOutline:
    name, test = one_row(scene)
    first, second = scene.pick(ATTRIBUTES), scene.pick(ATTRIBUTES)
    text = scene.say("lookup.two", e=name, attr=scene.word(first), attr2=scene.word(second))
    return CaseOutline(text, scene.select(f"{first.sql}, {second.sql}", test))


def _all_columns(scene: Scene) -> str:
    require(not scene.view.joins and not scene.view.is_grid)
    return ", ".join(field.sql for field in scene.view.fields if field.header)


def whole_row(scene: Scene) -> CaseOutline:
    name, test = one_row(scene)
    return CaseOutline(scene.say("whole.row", e=name), scene.select(_all_columns(scene), test))


def end_row(scene: Scene) -> CaseOutline:
    columns, is_first = _all_columns(scene), scene.chance(0.5)
    skipped = 0 if is_first else int(scene.figures(scene.select("count(*)"))[0]) - 1
    text = scene.say("whole.end", end="first" if is_first else "last")
    return CaseOutline(text, f"{scene.select(columns)} LIMIT 1 OFFSET {skipped}")


def whole_rows(scene: Scene) -> CaseOutline:
    filters.narrow(scene, 0, 30, 70)
    require(0 < scene.figures(scene.select("count(*)"))[0] <= 12)
    return CaseOutline(scene.say("whole.rows"), scene.select(_all_columns(scene)))


def list_rows(scene: Scene) -> CaseOutline:
    name = scene.identity()
    if scene.chance(0.2):
        scene.filters.append(special_condition(scene))
    else:
        filters.narrow(scene, 0, 50, 40, 10)
    sql, named = scene.select(name.sql), marker(name.kind == "name")
    text = with_predicate(scene, "list", named=named, ids=plural(scene.word(name)) if name.kind == "id" else None)
    return CaseOutline(text, sql)


def list_with_attribute(scene: Scene) -> CaseOutline:
    name, of = scene.identity(), scene.or_absent(scene.pick(ATTRIBUTES))
    filters.narrow(scene, 0, 55, 45)
    text = scene.say("list.with", attr=scene.word(of), idword=scene.word(name), named=marker(name.kind == "name"))
    return CaseOutline(text, scene.select(f"{name.sql}, {of.sql}"))


def list_values(scene: Scene) -> CaseOutline:
    of = scene.or_absent(scene.label())
    filters.narrow(scene, 0 if of.owner else 30, 50, 20)
    text = scene.say("list.values.filtered" if scene.filters else "list.values", label_slots(scene, of))
    return CaseOutline(text, scene.select(f"DISTINCT {of.sql}"))


def grid_axes(scene: Scene) -> tuple[ViewColumn, list[ViewColumn]]:
    """The period column and the label columns that together identify a row of an aggregated table."""
    when = scene.view.main_date
    require(scene.view.is_grid)
    labels = [f for f in scene.view.fields if f.kind == "label" and f.spec.key in scene.view.sheet.spec.all("grid")]
    return scene.one_of([when] if when else []), labels


def grid_period(scene: Scene, when: ViewColumn) -> periods.Period:
    day = periods.day_of(scene, when, scene.anchor)
    scene.tags.add("date")
    return (
        periods.single_day(scene, when, day) if when.kind == "date" else periods.calendar(scene, when, day, when.kind)
    )


def grid_cell(scene: Scene) -> CaseOutline:
    when, labels = grid_axes(scene)
    of, period = scene.measure(), grid_period(scene, when)
    conditions = [filters.equal_to(scene, label, label.cells[scene.anchor]) for label in labels]
    subject = conditions.pop() if conditions else None
    scene.filters += conditions
    slots = number_slots(scene, of, subject=subject.field if subject else None)
    name = subject.slots["value"] if subject else None
    text = scene.say("grid.cell", slots, e=name, alone=marker(not subject), when=period.phrase, p=period.name)
    return CaseOutline(text, scene.select(of.sql, period.sql, *([subject.sql] if subject else [])))
