"""Yes/no questions, and the same facts stated as claims; about half are true."""

from training.synthetic import english, filters, stats
from training.synthetic.families import comparisons, rankings
from training.synthetic.families.aggregates import with_predicate
from training.synthetic.families.lookups import one_row
from training.synthetic.mentions import flag_slots, number_slots
from training.synthetic.phrases import Slots
from training.synthetic.scene import CaseOutline, Scene, require
from training.synthetic.views import ViewColumn, literal

CLAIM_SHARE = 0.45


def _verdict(scene: Scene, group: str, sql: str, *slots: Slots) -> CaseOutline:
    is_claim = not scene.trap and scene.chance(CLAIM_SHARE)
    return CaseOutline(scene.say(f"{'claim' if is_claim else 'whether'}.{group}", *slots), sql, is_claim=is_claim)


def _tested(scene: Scene, query: str, of: ViewColumn | None) -> tuple[str, Slots]:
    """Holds a query's figure against a bound near it, or against an exact figure."""
    (value,) = scene.figures(query)
    require(value > 0)
    side = scene.rng.choice(["over", "over", "under", "atleast", "exactly", "exactly"])
    if side == "exactly":
        limit = round(value, 2)
        require(abs(limit - value) < 1e-9)
        if scene.chance(0.5):
            limit = round(limit + scene.rng.choice([-1, 1]) * scene.rng.randint(1, 2 + int(value / 8)), 2)
    else:
        limit = english.rounded(value * scene.rng.uniform(0.7, 1.3), 2)
        limit = round(limit) if value == int(value) else limit
    require(limit > 0)
    plain = english.spell_number(scene.rng, limit)
    sql = f"SELECT round(({query}), 6) {filters.SIGNS[side]} {english.digits_of(limit)}"
    return sql, filters.bound_slots(scene, side, scene.amount(of, limit) if of else plain, plain)


def figure_holds(scene: Scene) -> CaseOutline:
    stat = stats.any_stat(scene, {"sum": 4, "count": 4, "avg": 2, "max": 1})
    filters.narrow(scene, 15, 65, 20)
    sql, bound = _tested(scene, scene.select(stat.sql), stat.field)
    return _verdict(scene, "count" if stat.kind == "count" else "figure", sql, stat.slots, bound)


def cell_holds(scene: Scene) -> CaseOutline:
    name, test = one_row(scene)
    shape = scene.rng.choice(["number", "label", "flag"])
    if shape == "number":
        of = scene.measure()
        sql, bound = _tested(scene, scene.select(of.sql, test), of)
        return _verdict(scene, "cell.number", sql, number_slots(scene, of), bound, {"e": name})
    if shape == "flag":
        of = scene.pick({"flag"}, lambda f: not f.owner)
        return _verdict(
            scene, "cell.flag", scene.select(f"{of.sql}::INT = 1", test), flag_slots(scene, of), {"e": name}
        )
    of = scene.label()
    require(not scene.trap or scene.bait)
    condition = filters.equal_to(
        scene, of, of.cells[scene.anchor] if scene.chance(0.4) else scene.rng.choice(of.values)
    )
    return _verdict(scene, "cell.label", scene.select(condition.sql, test), condition.slots, {"e": name})


def any_row(scene: Scene) -> CaseOutline:
    require(not scene.view.is_grid and not scene.trap)
    for _ in range(scene.rng.choice([2, 2, 3])):
        scene.anchor = scene.rng.randrange(scene.view.row_count)
        scene.filters.append(filters.any_condition(scene))
    sql = scene.select("count(*) > 0")
    require(not scene.run(sql)[0][0] or scene.chance(0.5))
    return CaseOutline(with_predicate(scene, "exists"), sql)


def every_row(scene: Scene) -> CaseOutline:
    require(not scene.view.is_grid and not scene.trap)
    of, high = scene.measure(), scene.chance(0.5)
    require(not of.has_blanks)
    filters.narrow(scene, 30, 70)
    (edge,) = scene.figures(scene.select(f"{'min' if high else 'max'}({of.sql})"))
    require(edge > 0)
    limit, side = english.rounded(edge * scene.rng.uniform(0.75, 1.25), 2), "over" if high else "under"
    bound = filters.bound_slots(scene, side, scene.amount(of, limit), english.spell_number(scene.rng, limit))
    sql = scene.select(f"bool_and({of.sql} {filters.SIGNS[side]} {english.digits_of(limit)})")
    return _verdict(scene, "every", sql, number_slots(scene, of, high), bound)


def leads(scene: Scene) -> CaseOutline:
    require(not scene.trap)
    if scene.chance(0.3):
        by, of, high = scene.identity(), scene.measure(), scene.chance(0.7)
        sql = rankings.ranked(scene, by.sql, of.sql, high)
        slots = number_slots(scene, of, high)
        slots = {**slots, "k": scene.noun, "stat": slots["m"]}
        stat = stats.Stat("row", of.sql, slots)
    else:
        key, stat, high = rankings.group_ranking(scene, 0)
        by, sql = key.field, rankings.ranked(scene, key.sql, stat.sql, high, group=key.sql)
        slots = {**stat.slots, **key.slots}
    leader = scene.run(sql)[0][0]
    cell = scene.one_of([value for value in by.values if (value == leader) == (scene.anchor % 2 == 0)])
    name = scene.value(by, cell) if by.kind != "id" else f"{scene.noun} {cell}"
    wins = {"e": name, "wins": stats.winning(scene, stat, "most"), "win": stats.winning(scene, stat, "most", "base")}
    return _verdict(scene, "leads", f"SELECT ({sql}) = {literal(cell)}", slots, wins)


def comparison_claim(scene: Scene) -> CaseOutline:
    require(not scene.trap)
    of = comparisons.any_contest(scene, scene.chance(0.7))
    text = scene.say("claim.periods" if of.group == "periods" else "claim.beats", of.slots)
    return CaseOutline(text, f"SELECT {of.a} {'>' if of.high else '<'} {of.b}", is_claim=True)
