"""Questions across the columns of a table with one column a year, quarter or month."""

from training.synthetic import filters
from training.synthetic.families.lookups import one_row
from training.synthetic.families.rankings import ranked
from training.synthetic.mentions import direction_slots, marker, verb_slots
from training.synthetic.phrases import Slots
from training.synthetic.scene import CaseOutline, Scene, require
from training.synthetic.schema import ADDITIVE
from training.synthetic.views import ViewColumn, literal


def _columns(scene: Scene, high: bool = True) -> tuple[list[ViewColumn], Slots]:
    columns = [field for field in scene.view.fields if field.period]
    spec = scene.one_of(columns).spec
    scene.used += columns
    slots = {
        **direction_slots(scene, high),
        **verb_slots(scene, scene.any_of(spec.all("verb"))),
        "m": scene.rng.choice((*spec.names, *spec.all("say"))),
        "units": scene.any_of(spec.all("units")),
        "uncounted": marker(spec.kind != "count"),
        "unit": spec.one("wide"),
    }
    return columns, slots


def _two(scene: Scene, columns: list[ViewColumn]) -> tuple[ViewColumn, ViewColumn]:
    first = scene.rng.randrange(len(columns) - 1)
    return columns[first], columns[first + 1 if scene.chance(0.5) else scene.rng.randrange(first + 1, len(columns))]


def cell(scene: Scene) -> CaseOutline:
    (columns, slots), (name, test) = _columns(scene), one_row(scene)
    column = scene.rng.choice(columns)
    period = column.period
    if scene.trap == "no-column" and period.isdigit():
        period = scene.bait = str(int(columns[0].period) - scene.rng.randint(1, 4))
    return CaseOutline(
        scene.say("grid.cell", slots, e=name, when=f"in {period}", p=period), scene.select(column.sql, test)
    )


def change(scene: Scene) -> CaseOutline:
    columns, slots = _columns(scene)
    before, after = _two(scene, columns)
    if scene.chance(0.65):
        name, test = one_row(scene)
        stat, tests, old, new = scene.say("wide.stat", slots, e=name), [test], before.sql, after.sql
    else:
        require(before.kind in ADDITIVE)
        filters.narrow(scene, 60, 40)
        stat, tests, old, new = f"total {slots['m']}", [], f"sum({before.sql})", f"sum({after.sql})"
    group, sql = scene.rng.choice(
        [("percent", f"100 * ({new}::DOUBLE / {old} - 1)")] * 3
        + [("amount", f"{new} - {old}")] * 2
        + [("whether", f"{new} > {old}")]
    )
    text = scene.say(f"growth.{group}", stat=stat, terse=stat, a=before.period, b=after.period)
    return CaseOutline(text, scene.select(sql, *tests))


def across(scene: Scene) -> CaseOutline:
    columns, slots = _columns(scene)
    span = scene.say("wide.all", slots, yearly=marker(slots["unit"] == "year"))
    if scene.chance(0.55):
        first, last = _two(scene, columns)
        if len(columns) == 12 and scene.chance(0.5):
            quarter = scene.rng.randrange(4)
            columns, span = columns[quarter * 3 : quarter * 3 + 3], f"in Q{quarter + 1}"
        else:
            columns = columns[columns.index(first) : columns.index(last) + 1]
            span = scene.say("period.range", a=first.period, b=last.period, adjacent=marker(len(columns) == 2))
    total = f"({' + '.join(column.sql for column in columns)})"
    adds_up = columns[0].kind in ADDITIVE and not columns[0].spec.has("each")
    shape = scene.rng.choice(["total", "total", "top", "average"]) if adds_up else "average"
    if shape == "top":
        shown = scene.identity()
        return CaseOutline(scene.say("wide.top", slots, span=span), ranked(scene, shown.sql, total, True))
    name, test = one_row(scene)
    sql = scene.select(total if shape == "total" else f"{total}::DOUBLE / {len(columns)}", test)
    return CaseOutline(scene.say(f"wide.{shape}", slots, e=name, span=span), sql)


def best_column(scene: Scene) -> CaseOutline:
    high = scene.chance(0.7)
    (columns, slots), (name, test) = _columns(scene, high), one_row(scene)
    require(len({column.cells[scene.anchor] for column in columns}) == len(columns))
    best = f"{'greatest' if high else 'least'}({', '.join(column.sql for column in columns)})"
    cases = " ".join(f"WHEN {column.sql} THEN {literal(column.header)}" for column in columns)
    return CaseOutline(scene.say("wide.best", slots, e=name), scene.select(f"CASE {best} {cases} END", test))


def biggest_mover(scene: Scene) -> CaseOutline:
    high, is_relative = scene.chance(0.7), scene.chance(0.4)
    (columns, slots), shown = _columns(scene, high), scene.identity()
    before, after = _two(scene, columns)
    figure = f"{after.sql}::DOUBLE / {before.sql}" if is_relative else f"{after.sql} - {before.sql}"
    kind = {"relative": marker(is_relative), "absolute": marker(not is_relative)}
    text = scene.say("mover", slots, kind, k=scene.noun, stat=slots["m"], a=before.period, b=after.period)
    return CaseOutline(text, ranked(scene, shown.sql, figure, high))
