"""Two labels, rows or periods side by side: which is higher, by how much, and how fast it grew."""

from dataclasses import dataclass

from tabletrace.lexicon.calendar import MONTHS_IN
from training.synthetic import filters, periods, stats
from training.synthetic.families.lookups import one_row
from training.synthetic.families.rankings import ranked
from training.synthetic.mentions import flag_slots, marker, number_slots
from training.synthetic.phrases import Slots
from training.synthetic.scene import CaseOutline, Scene, require
from training.synthetic.views import ViewColumn, literal


@dataclass(frozen=True)
class Side:
    name: str
    adverb: str | None
    test: str
    answer: str | None
    """The SQL literal that answers "which of the two", where there is one."""


@dataclass(frozen=True)
class Contest:
    """`group` is `labels`, `rows` or `periods`; `a` and `b` are each side's figure as a subquery."""

    group: str
    sides: tuple[Side, Side]
    a: str
    b: str
    high: bool
    slots: Slots


def _period_sides(scene: Scene) -> tuple[ViewColumn, list[Side]]:
    """Two periods of the same length, the earlier first."""
    of = scene.use(scene.one_of([scene.view.main_date] if scene.view.main_date else []))
    unit = scene.rng.choice(periods.units_of(of))
    scene.tags.add("date")
    if unit != "half" and scene.chance(0.1):
        pair = [periods.relative(scene, of, unit, shift) for shift in (-1, 0)]
        return of, [Side(period.name, period.phrase, period.sql, None) for period in pair]
    later = periods.day_of(scene, of)
    back = scene.rng.choice([1, 1, 1, 2, 12 // MONTHS_IN[unit]])
    days, state, sides = (periods.start_of(later, unit, -back), later), scene.rng.getstate(), []
    for day in days:
        # Both periods are written the same way.
        scene.rng.setstate(state)
        period = periods.calendar(scene, of, day, unit)
        answer = {"year": f"'{day.year}'", "month": f"'{day:%Y-%m}'"}.get(unit)
        sides.append(Side(period.name, f"in {period.name}", period.sql, answer))
    return of, sides


def _label_sides(scene: Scene) -> tuple[ViewColumn, list[Side]]:
    of, sides = scene.label(), []
    for cell in scene.rng.sample(of.values, 2):
        condition = filters.equal_to(scene, of, cell)
        name = condition.slots["v"] or f"{of.words[0]} {condition.slots['value']}"
        sides.append(Side(name, condition.slots["prep"] or f"for {name}", condition.sql, literal(cell)))
    return of, sides


def _flag_sides(scene: Scene) -> tuple[ViewColumn, list[Side]]:
    of, sides = scene.pick({"flag"}, lambda f: f.spec.has("not") and not f.owner), []
    for holds in scene.rng.sample([True, False], 2):
        name = f"{flag_slots(scene, of, holds)['fadj']} {scene.slots['nouns']}"
        sides.append(Side(name, f"for {name}", f"{of.sql}::INT = {int(holds)}", None))
    scene.tags.add("flag")
    return of, sides


def flag_contrast(scene: Scene) -> CaseOutline:
    """Rows with a flag against rows without it."""
    _, sides = _flag_sides(scene)
    stat = stats.any_stat(scene, {"avg": 1})
    a, b = (f"({scene.select(stat.sql, side.test)})" for side in sides)
    first, second = scene.figures(f"SELECT {a}, {b}")
    require(abs(first - second) > 0.01)
    names = {"a": sides[0].name, "b": sides[1].name}
    if first > second and scene.chance(0.6):
        return CaseOutline(scene.say("contrast.difference", stat.slots, names), f"SELECT {a} - {b}")
    return CaseOutline(scene.say("contrast.whether", stat.slots, names), f"SELECT {a} > {b}")


def contest(scene: Scene, group: str, high: bool = True, leader_first: bool = False) -> Contest:
    slots: Slots
    if group == "rows":
        by, of = scene.identity(), scene.measure()
        rows = scene.rng.sample(range(scene.view.row_count), 2)
        named = [one_row(scene, by, row) for row in rows]
        sides = [Side(name, None, test, literal(by.cells[row])) for (name, test), row in zip(named, rows, strict=True)]
        slots = number_slots(scene, of, high)
        figure, slots = of.sql, {**slots, "stat": slots["m"], "terse": slots["m"], "who": scene.slots["person"]}
        stat = stats.Stat("row", figure, slots, of)
    else:
        by, sides = _period_sides(scene) if group == "periods" else _label_sides(scene)
        stat = stats.any_stat(scene, {**stats.PLAIN, "rate": 0.5 * (group == "labels")}, high, by=by)
        filters.narrow(scene, 70, 28, 2)
        figure = stat.sql
        slots = {**stat.slots, "k": scene.word(by) if group == "labels" else None, "who": marker(by.spec.has("who"))}
    tail = "" if group == "rows" else "HAVING count(*) > 0"
    queries = [f"({scene.select(figure, side.test, tail=tail)})" for side in sides]
    first, second = scene.figures(f"SELECT {queries[0]}, {queries[1]}")
    require(abs(first - second) > 0.01 and (group != "periods" or min(first, second) > 0))
    if leader_first and (first > second) != high:
        sides.reverse()
        queries.reverse()
    more = {
        **{"a": sides[0].name, "b": sides[1].name, "ina": sides[0].adverb, "inb": sides[1].adverb},
        **{"beats": stats.winning(scene, stat, "more"), "beat": stats.winning(scene, stat, "more", "base")},
        **{"counted": marker(stat.kind == "count"), "summed": marker(stat.kind in ("sum", "row"))},
        "single": marker(group == "rows"),
    }
    return Contest(group, (sides[0], sides[1]), queries[0], queries[1], high, {**slots, **more})


def any_contest(scene: Scene, high: bool = True, leader_first: bool = False) -> Contest:
    return contest(scene, scene.rng.choice(["labels", "labels", "rows", "periods"]), high, leader_first)


def _wording(scene: Scene, family: str, of: Contest) -> str:
    return scene.say(f"{family}.periods" if of.group == "periods" else family, of.slots)


def which_of_two(scene: Scene) -> CaseOutline:
    of = any_contest(scene, scene.chance(0.82))
    first, second = (side.answer for side in of.sides)
    require(first and second)
    sql = f"SELECT CASE WHEN {of.a} {'>' if of.high else '<'} {of.b} THEN {first} ELSE {second} END"
    return CaseOutline(_wording(scene, "whichof", of), sql)


def is_higher(scene: Scene) -> CaseOutline:
    of = any_contest(scene, scene.chance(0.75))
    return CaseOutline(_wording(scene, "ishigher", of), f"SELECT {of.a} {'>' if of.high else '<'} {of.b}")


def difference(scene: Scene) -> CaseOutline:
    """The leader is named first, so that a signed and an absolute difference agree."""
    of = any_contest(scene, scene.chance(0.85), leader_first=True)
    return CaseOutline(_wording(scene, "difference", of), f"SELECT abs({of.a} - {of.b})")


def ratio_of_two(scene: Scene) -> CaseOutline:
    of = contest(scene, scene.rng.choice(["labels", "labels", "rows"]), leader_first=True)
    require(scene.figures(f"SELECT {of.b}")[0] > 0)
    if scene.chance(0.35):
        return CaseOutline(scene.say("percenthigher", of.slots), f"SELECT 100 * ({of.a}::DOUBLE / {of.b} - 1)")
    return CaseOutline(scene.say("ratio.two", of.slots), f"SELECT {of.a}::DOUBLE / {of.b}")


def side_by_side(scene: Scene) -> CaseOutline:
    of = contest(scene, scene.rng.choice(["labels", "labels", "periods"]))
    first, second = (side.answer for side in of.sides)
    require(first and second)
    return CaseOutline(scene.say("sidebyside", of.slots), f"SELECT {first}, {of.a} UNION ALL SELECT {second}, {of.b}")


def growth(scene: Scene) -> CaseOutline:
    of = contest(scene, "periods")
    if scene.chance(0.65):
        return CaseOutline(scene.say("growth.percent", of.slots), f"SELECT 100 * ({of.b}::DOUBLE / {of.a} - 1)")
    if scene.chance(0.25):
        return CaseOutline(scene.say("growth.whether", of.slots), f"SELECT {of.b} > {of.a}")
    return CaseOutline(scene.say("growth.amount", of.slots), f"SELECT {of.b} - {of.a}")


def fastest_growing(scene: Scene) -> CaseOutline:
    key, (_, sides), high = stats.label_key(scene, most=12), _period_sides(scene), scene.chance(0.75)
    stat = stats.any_stat(scene, stats.SUMMED, high)
    before, after = (f"{stat.sql} FILTER ({side.test})" for side in sides)
    is_relative = scene.chance(0.35)
    floors = scene.run(scene.select(f"{before}, {after}", tail=f"GROUP BY {key.sql}"))
    require(all(cell is not None and float(str(cell)) > 0 for row in floors for cell in row))
    changes = [float(str(new)) - float(str(old)) for old, new in floors]
    require(max(changes) > 0 if high else min(changes) < 0)
    figure = f"{after}::DOUBLE / {before}" if is_relative else f"{after} - {before}"
    slots = {
        "a": sides[0].name,
        "b": sides[1].name,
        "relative": marker(is_relative),
        "absolute": marker(not is_relative),
    }
    return CaseOutline(
        scene.say("mover", stat.slots, key.slots, slots), ranked(scene, key.sql, figure, high, group=key.sql)
    )
