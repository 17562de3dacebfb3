"""A figure for each group, conditions on groups, and shares."""

from itertools import pairwise

from training.synthetic import english, filters, stats
from training.synthetic.families.aggregates import special_condition
from training.synthetic.mentions import marker, number_slots
from training.synthetic.scene import CaseOutline, Scene, require
from training.synthetic.schema import ADDITIVE
from training.synthetic.sentences import adverbial, noun_phrase, predicate


def _key(scene: Scene) -> stats.Key:
    if scene.chance(0.06) and scene.view.instance.style.flags[1] == "Yes":
        flag = scene.pick({"flag"}, lambda f: not f.owner)
        return stats.Key(flag.sql, {"k": flag.words[0]}, flag)
    if scene.chance(0.05):
        level = scene.pick({"level"}, lambda f: len(f.values) < 8 and not f.has_blanks and f.header)
        return stats.Key(level.sql, {"k": scene.word(level)}, level)
    return stats.time_key(scene) if scene.chance(0.3) else stats.label_key(scene, most=30)


def _grouped(scene: Scene, keys: str, figure: str) -> str:
    if "quarter(" in keys and "year(" in keys:
        # A year column belongs in the result only when it holds several years.
        year = keys[keys.index("year(") : keys.index(", quarter(")]
        require(scene.figures(scene.select(f"count(DISTINCT {year})"))[0] > 1)
    sql = scene.select(f"{keys}, {figure}", tail=f"GROUP BY {keys} ORDER BY {keys}")
    require(len(scene.run(sql)) > 1)
    return sql


def breakdown(scene: Scene) -> CaseOutline:
    key = _key(scene)
    stat = stats.any_stat(scene, stats.USUAL, by=key.field)
    filters.narrow(scene, 58, 35, 7)
    special = scene.maybe_say(f"breakdown.{stat.kind}", stat.slots, key.slots) if scene.chance(0.35) else None
    return CaseOutline(special or scene.say("breakdown", stat.slots, key.slots), _grouped(scene, key.sql, stat.sql))


def distinct_by_group(scene: Scene) -> CaseOutline:
    """ "how many customers per month", with no word such as "different"."""
    key = _key(scene)
    stat = stats.any_stat(scene, {"distinct": 1})
    return CaseOutline(scene.say("breakdown.distinct", stat.slots, key.slots), _grouped(scene, key.sql, stat.sql))


def breakdown_two_keys(scene: Scene) -> CaseOutline:
    keys = [stats.label_key(scene, most=7), stats.time_key(scene) if scene.chance(0.3) else stats.label_key(scene, 7)]
    scene.rng.shuffle(keys)
    stat = stats.any_stat(scene, stats.PLAIN)
    filters.narrow(scene, 75, 25)
    text = scene.say("breakdown.two", stat.slots, k=keys[0].slots["k"], k2=keys[1].slots["k"])
    return CaseOutline(text, _grouped(scene, f"{keys[0].sql}, {keys[1].sql}", stat.sql))


def breakdown_two_figures(scene: Scene) -> CaseOutline:
    key = stats.label_key(scene, most=15)
    first, second = stats.any_stat(scene, stats.PLAIN), stats.any_stat(scene, {"sum": 1, "avg": 1})
    filters.narrow(scene, 80, 20)
    second_name = f"{scene.say(f'word.{second.kind}')} {second.slots['m']}"
    text = scene.say("breakdown.figures", key.slots, stat=first.slots["stat"], stat2=second_name)
    return CaseOutline(text, _grouped(scene, key.sql, f"{first.sql}, {second.sql}"))


def sorted_breakdown(scene: Scene) -> CaseOutline:
    key, high = stats.label_key(scene, most=12), scene.chance(0.8)
    stat = stats.any_stat(scene, {**stats.PLAIN, "rate": 1}, high)
    filters.narrow(scene, 70, 30)
    order = f"ORDER BY {stat.sql} {'DESC' if high else 'ASC'}"
    sql = scene.select(f"{key.sql}, {stat.sql}", tail=f"GROUP BY {key.sql} {order}")
    rows = scene.run(sql)
    require(len(rows) > 1 and all(a[1] != b[1] for a, b in pairwise(rows)))
    return CaseOutline(scene.say("breakdown.sorted", stat.slots, key.slots), sql, ordered=True)


def leader_of_each(scene: Scene) -> CaseOutline:
    """The top row, or the top group, within each group."""
    outer = stats.label_key(scene, most=8)
    if scene.free({"name"}):
        inner, of = scene.identity(), scene.measure()
        figure, slots = f"max({of.sql})", number_slots(scene, of)
        text = scene.say("each.row", slots, outer=outer.slots["k"])
    else:
        key = stats.label_key(scene)
        stat = stats.any_stat(scene, stats.SUMMED, by=key.field)
        inner, figure = key.field, stat.sql
        text = scene.say(
            "each.group", stat.slots, key.slots, wins=stats.winning(scene, stat, "most"), outer=outer.slots["k"]
        )
    place = f"rank() OVER (PARTITION BY {outer.sql} ORDER BY {figure} DESC)"
    tail = f"GROUP BY {outer.sql}, {inner.sql} QUALIFY {place} = 1 ORDER BY 1"
    sql = scene.select(f"{outer.sql}, {inner.sql}", tail=tail)
    require(len(scene.run(sql)) == len(outer.field.values) < len(inner.values))
    return CaseOutline(text, sql)


def groups_meeting(scene: Scene) -> CaseOutline:
    key = stats.time_key(scene, may_split=False) if scene.chance(0.15) else stats.label_key(scene)
    side = scene.rng.choice(["over", "over", "over", "atleast", "under"])
    stat = stats.any_stat(scene, {**stats.PLAIN, "count": 5}, side != "under", by=key.field)
    require(side != "under" or stat.kind == "avg" or not (key.field.owner or scene.filters))
    if side != "under":
        filters.narrow(scene, 78, 22)
    found = [
        float(str(row[0])) for row in scene.run(scene.select(stat.sql, tail=f"GROUP BY {key.sql} ORDER BY 1")) if row[0]
    ]
    require(len(found) > 2)
    limit = english.rounded(scene.rng.choice(found[1:-1]), 2)
    plain = english.spell_number(scene.rng, limit)
    bound = filters.bound_slots(scene, side, scene.amount(stat.field, limit) if stat.field else plain, plain)
    meets = scene.say(f"meets.{stat.kind}", stat.slots, bound, actor=key.slots.get("actor"))
    tail = f"GROUP BY {key.sql} HAVING {stat.sql} {filters.SIGNS[side]} {english.digits_of(limit)} ORDER BY 1"
    sql = scene.select(key.sql, tail=tail)
    if scene.chance(0.4):
        return CaseOutline(scene.say("having.count", key.slots, meets=meets), f"SELECT count(*) FROM ({sql})")
    return CaseOutline(scene.say("having.list", key.slots, meets=meets), sql)


def groups_above_average(scene: Scene) -> CaseOutline:
    key, of, high = stats.label_key(scene), scene.measure(), scene.chance(0.7)
    test = f"avg({of.sql}) {'>' if high else '<'} ({scene.select(f'avg({of.sql})')})"
    text = scene.say("having.average", number_slots(scene, of, high), key.slots, above="above" if high else "below")
    return CaseOutline(text, scene.select(key.sql, tail=f"GROUP BY {key.sql} HAVING {test} ORDER BY 1"))


def _groups_that(scene: Scene, key: stats.Key, meets: str, test: str) -> CaseOutline:
    sql = scene.select(key.sql, tail=f"GROUP BY {key.sql} HAVING {test} ORDER BY 1")
    require(0 < len(scene.run(sql)) < len(key.field.values))
    if scene.chance(0.3):
        return CaseOutline(scene.say("having.count", key.slots, meets=meets), f"SELECT count(*) FROM ({sql})")
    return CaseOutline(scene.say("having.list", key.slots, meets=meets), sql)


def groups_against_yardstick(scene: Scene) -> CaseOutline:
    """A department is over budget when all its rows together are."""
    of = scene.pick(ADDITIVE, lambda f: f.spec.has("versus") and f.spec.has("trails") and not (f.has_blanks or f.owner))
    other = scene.use(scene.one_of(scene.free(ADDITIVE, lambda f: f.spec.key == of.spec.one("versus"))))
    key, high = stats.label_key(scene), scene.chance(0.65)
    filters.narrow(scene, 70, 30)
    meets = scene.rng.choice(of.spec.all("exceeds" if high else "trails"))
    return _groups_that(scene, key, meets, f"sum({of.sql}) {'>' if high else '<'} sum({other.sql})")


def groups_without(scene: Scene) -> CaseOutline:
    key = stats.label_key(scene)
    require(not key.field.owner and not scene.view.is_grid)
    lacked = filters.equals(scene)
    return _groups_that(scene, key, scene.say("meets.none", lacked.slots), f"count(*) FILTER ({lacked.sql}) = 0")


def share_of_rows(scene: Scene) -> CaseOutline:
    require(not scene.view.is_grid)
    if scene.chance(0.12):
        part = special_condition(scene)
    else:
        part = filters.any_condition(scene)
        filters.narrow(scene, 68, 29, 3)
    # Whether blank cells belong in the whole is a matter of opinion.
    require(not part.field.has_blanks or "NULL" in part.sql)
    text = scene.say(
        "share.rows", pred=predicate(scene, part), part=noun_phrase(scene, [part]), whole=marker(not scene.filters)
    )
    inside = f"count(*) FILTER ({part.sql})"
    return CaseOutline(
        text, scene.select(f"100 * {inside} / count(*)", tail=f"HAVING {inside} BETWEEN 1 AND count(*) - 1")
    )


def share_of_amount(scene: Scene) -> CaseOutline:
    of = scene.measure(ADDITIVE)
    require(not of.spec.has("negative"))
    part = filters.equals(scene) if scene.chance(0.7) else filters.any_condition(scene)
    filters.narrow(scene, 72, 28)
    slots = {
        "v": part.slots.get("v") if part.group == "equal" else None,
        "part": noun_phrase(scene, [part]) if scene.slots["listed"] is not None else None,
        "there": adverbial(scene, [part]),
    }
    inside = f"sum({of.sql}) FILTER ({part.sql})"
    sql = scene.select(f"100 * {inside}::DOUBLE / sum({of.sql})", tail=f"HAVING {inside} < sum({of.sql})")
    return CaseOutline(scene.say("share.amount", number_slots(scene, of), slots), sql)


def share_by_group(scene: Scene) -> CaseOutline:
    key = stats.label_key(scene, most=10)
    stat = stats.any_stat(scene, stats.SUMMED)
    require(stat.field is None or not stat.field.spec.has("negative"))
    filters.narrow(scene, 75, 25)
    text = scene.say("share.groups", key.slots, what=stat.slots["m"] if stat.field else scene.slots["rows"])
    return CaseOutline(text, _grouped(scene, key.sql, f"100 * {stat.sql}::DOUBLE / sum({stat.sql}) OVER ()"))
