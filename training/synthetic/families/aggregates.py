"""One figure: counts, totals, averages and their kin."""

from training.synthetic import filters, stats
from training.synthetic.english import plural
from training.synthetic.mentions import date_slots, marker, number_slots, verb_slots
from training.synthetic.scene import CaseOutline, Condition, Scene, require
from training.synthetic.schema import ADDITIVE
from training.synthetic.sentences import predicate


def _figure(scene: Scene, kind: str) -> CaseOutline:
    stat = stats.any_stat(scene, {kind: 1})
    filters.narrow(scene, 20, 52, 22, 6)
    return CaseOutline(scene.say(f"{kind}.ask", stat.slots), scene.select(stat.sql, tail="HAVING count(*) > 0"))


def total(scene: Scene) -> CaseOutline:
    return _figure(scene, "sum")


def average(scene: Scene) -> CaseOutline:
    return _figure(scene, "avg")


def median(scene: Scene) -> CaseOutline:
    return _figure(scene, "median")


def extreme_value(scene: Scene) -> CaseOutline:
    return _figure(scene, scene.rng.choice(["max", "max", "min"]))


def flag_rate(scene: Scene) -> CaseOutline:
    return _figure(scene, "rate")


def ratio_of_totals(scene: Scene) -> CaseOutline:
    return _figure(scene, "ratio")


def distinct_count(scene: Scene) -> CaseOutline:
    filters.narrow(scene, 45, 45, 10)
    stat = stats.any_stat(scene, {"distinct": 1})
    return CaseOutline(scene.say("distinct.ask", stat.slots), scene.select(stat.sql))


def with_predicate(scene: Scene, group: str, **slots: str | None) -> str:
    """Often makes the last filter the sentence's verb: "how many orders were late". Call it after writing the SQL."""
    if scene.filters and scene.chance(0.7) and (said := predicate(scene, scene.filters[-1])):
        scene.filters.pop()
        return scene.say(f"{group}.pred", slots, pred=said)
    return scene.say(group, slots, unfiltered=None if scene.filters else "")


def count(scene: Scene) -> CaseOutline:
    require(not scene.view.is_grid or scene.chance(0.1))
    filters.narrow(scene, 6, 54, 31, 9)
    sql = scene.select("count(*)")
    return CaseOutline(with_predicate(scene, "count.ask"), sql)


def count_special(scene: Scene) -> CaseOutline:
    """Counts under the conditions that are too rare among ordinary filters to be learnt there."""
    require(not scene.view.is_grid)
    scene.filters.append(special_condition(scene))
    sql = scene.select("count(*)", tail="HAVING count(*) > 0")
    return CaseOutline(with_predicate(scene, "count.ask"), sql)


def special_condition(scene: Scene) -> Condition:
    narrowable = [filters.missing, filters.missing, filters.contains, filters.against_column]
    kind = scene.rng.choice([*narrowable, filters.against_average, filters.against_row])
    if kind in narrowable:
        filters.narrow(scene, 75, 25)
    return kind(scene)


def subject_figure(scene: Scene) -> CaseOutline:
    """One customer, product or store is the sentence's subject: "how much did Acme spend"."""
    of = scene.pick({"label"}, lambda f: f.spec.has("does") or f.spec.has("place") or f.spec.has("who"))
    condition = filters.equal_to(scene, of, of.cells[scene.anchor])
    stat = stats.any_stat(scene, {"sum": 6, "count": 3, "avg": 1}, by=of)
    filters.narrow(scene, 60, 35, 5)
    text = scene.say(f"subject.{stat.kind}", stat.slots, s=condition.slots["v"])
    return CaseOutline(text, scene.select(stat.sql, condition.sql, tail="HAVING count(*) > 0"))


def units_of_thing(scene: Scene) -> CaseOutline:
    """ "How many laptops did we sell" adds up a quantity; it does not count rows."""
    of = scene.pick({"label"}, lambda f: f.spec.has("thing"))
    quantity = scene.pick({"count"}, lambda f: f.spec.has("things") and not f.owner)
    condition = filters.equal_to(scene, of, of.cells[scene.anchor])
    filters.narrow(scene, 60, 35, 5)
    thing = str(condition.slots["value"])
    things = thing if "partial-name" in scene.tags or thing[-1].isdigit() else plural(thing)
    text = scene.say("things", number_slots(scene, quantity), thing=thing, things=things)
    return CaseOutline(text, scene.select(f"sum({quantity.sql})", condition.sql))


def leader_figure(scene: Scene) -> CaseOutline:
    """A second figure of the group that leads on a first: "how many orders did our top customer by revenue place"."""
    key = stats.label_key(scene)
    rank = stats.any_stat(scene, stats.SUMMED)
    stat = stats.any_stat(scene, {"avg": 2, "sum": 2, "count": 3 * (rank.kind == "sum")}, by=key.field)
    top = scene.run(scene.select(rank.sql, tail=f"GROUP BY {key.sql} ORDER BY 1 DESC NULLS LAST LIMIT 2"))
    require(top[0] != top[1] and not any(field.note for field in scene.used))
    leader = scene.say("leader", rank.slots, key.slots, counted=marker(rank.kind == "count"))
    text = scene.say("leader.figure", stat.slots, leader=leader, counted=marker(stat.kind == "count"))
    return CaseOutline(
        text, scene.select(stat.sql, tail=f"GROUP BY {key.sql} ORDER BY {rank.sql} DESC NULLS LAST LIMIT 1")
    )


def spread(scene: Scene) -> CaseOutline:
    of = scene.measure()
    filters.narrow(scene, 55, 45)
    return CaseOutline(scene.say("spread", number_slots(scene, of)), scene.select(f"max({of.sql}) - min({of.sql})"))


def two_figures(scene: Scene) -> CaseOutline:
    of = scene.measure(ADDITIVE)
    filters.narrow(scene, 40, 60)
    first, second = scene.rng.choice([("min", "max"), ("sum", "avg"), ("avg", "median")])
    names = {"first": scene.say(f"word.{first}"), "second": scene.say(f"word.{second}")}
    sql = scene.select(f"{first}({of.sql}::DOUBLE), {second}({of.sql}::DOUBLE)")
    return CaseOutline(scene.say("two.figures", names, m=scene.word(of)), sql)


def days_between(scene: Scene) -> CaseOutline:
    end = scene.pick({"date"}, lambda f: f.spec.has("after") and not f.owner)
    start = scene.one_of([f for f in scene.view.fields if f.spec.key == end.spec.one("after")])
    filters.narrow(scene, 50, 42, 8)
    kind = scene.rng.choice(["avg"] * 5 + ["max", "max", "min", "median"])
    slots = {
        **verb_slots(scene, scene.any_of(end.spec.all("takes")), "takes"),
        "start": scene.word(start),
        "end": scene.word(end),
        "started": date_slots(scene, start)["done"],
        "ended": date_slots(scene, end)["done"],
        "span": scene.any_of(end.spec.all("span")),
        "agg": scene.say(f"word.{kind}"),
        "usual": "" if kind == "avg" else None,
        "longest": {"max": "longest", "min": "shortest"}.get(kind),
    }
    scene.tags.add("date")
    return CaseOutline(scene.say("days", slots), scene.select(f"{kind}({end.sql} - {start.sql})"))


def average_per_group(scene: Scene) -> CaseOutline:
    key = stats.time_key(scene) if scene.chance(0.4) else stats.label_key(scene)
    require(not key.field.owner or key.field is scene.view.main_date)
    stat = stats.any_stat(scene, stats.SUMMED, by=key.field)
    filters.narrow(scene, 75, 25)
    if key.slots.get("time") is not None:
        # An empty month or day could be counted as zero or left out, so there must be none.
        unit = str(key.slots["unit"])
        require(unit != "weekday" and key.field.kind != "year")
        span = f"date_diff('{unit}', min({key.field.sql}), max({key.field.sql})) + 1"
        groups, whole = scene.figures(scene.select(f"count(DISTINCT ({key.sql})), {span}"))
        require(groups == whole)
    inner = scene.select(f"{stat.sql} AS figure", tail=f"GROUP BY {key.sql}")
    text = scene.say(f"pergroup.{stat.kind}", stat.slots, key.slots)
    return CaseOutline(text, f"SELECT avg(figure) FROM ({inner}) HAVING count(*) > 1")


def best_group_figure(scene: Scene) -> CaseOutline:
    key = stats.time_key(scene) if scene.chance(0.5) else stats.label_key(scene)
    stat = stats.any_stat(scene, stats.PLAIN, by=key.field)
    filters.narrow(scene, 75, 25)
    inner = scene.select(f"{stat.sql} AS figure", tail=f"GROUP BY {key.sql}")
    text = scene.say(f"bestfigure.{stat.kind}", stat.slots, key.slots)
    return CaseOutline(text, f"SELECT max(figure) FROM ({inner}) HAVING count(*) > 1")
