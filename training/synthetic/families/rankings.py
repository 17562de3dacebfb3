"""The best, the worst, the top k and the runner-up, among rows and among groups."""

from itertools import pairwise

from training.synthetic import filters, stats
from training.synthetic.english import plural, small_number
from training.synthetic.families.lookups import attribute_slots, grid_axes, grid_period
from training.synthetic.mentions import date_slots, label_slots, marker, number_slots
from training.synthetic.phrases import Slots
from training.synthetic.scene import CaseOutline, Scene, require
from training.synthetic.schema import NUMERIC, pools


def ranked(
    scene: Scene,
    shown: str,
    figure: str,
    high: bool,
    *,
    take: int = 1,
    skip: int = 0,
    group: str = "",
    test: str = "",
    having: str = "",
) -> str:
    """The SQL for some places of a ranking, provided that no tie touches them and something ranks lower."""
    tail = (
        (f"GROUP BY {group} " if group else "")
        + (f"HAVING {having} " if having else "")
        + f"ORDER BY {figure} {'DESC' if high else 'ASC'} NULLS LAST"
    )
    tests = [test] if test else []
    rows = scene.run(scene.select(figure, *tests, tail=f"{tail} LIMIT {skip + take + 1}"))
    figures = [round(cell, 6) if isinstance(cell, float) else cell for (cell,) in rows]
    require(len(figures) > skip + take and None not in figures and all(a != b for a, b in pairwise(figures)))
    return scene.select(shown, *tests, tail=f"{tail} LIMIT {take}" + (f" OFFSET {skip}" if skip else ""))


def how_many(scene: Scene) -> tuple[int, str]:
    count = scene.rng.choice([2, 3, 3, 3, 3, 4, 5, 5, 5, 5, 10, 10, 7])
    return count, small_number(scene.rng, count)


def _place(scene: Scene) -> tuple[int, str]:
    place = scene.rng.choice([2, 2, 2, 3, 3, 4])
    scene.tags.add("nth")
    return place - 1, pools()["short ordinals" if scene.chance(0.25) else "ordinals"][place]


def top_row(scene: Scene) -> CaseOutline:
    name, of, high = scene.identity(), scene.measure(), scene.chance(0.68)
    filters.narrow(scene, 50, 40, 10)
    with_figure = scene.chance(0.08)
    text = scene.say("toprow.figure" if with_figure else "toprow", number_slots(scene, of, high))
    return CaseOutline(text, ranked(scene, f"{name.sql}, {of.sql}" if with_figure else name.sql, of.sql, high))


def top_row_attribute(scene: Scene) -> CaseOutline:
    """Something else about the single highest row, which is not the group with the highest total."""
    require(not scene.view.is_grid)
    of, high = scene.measure(), scene.chance(0.72)
    shown = scene.or_absent(scene.pick({"label", "date"} if scene.chance(0.75) else NUMERIC))
    filters.narrow(scene, 65, 35)
    slots = number_slots(scene, of, high)
    about = {**attribute_slots(scene, shown), "best": scene.say("bestrow", slots), "by": slots["m"]}
    kind = "number" if shown.kind in NUMERIC else shown.kind
    text = scene.say(f"toprow.{kind}", about, highest=slots["highest"])
    return CaseOutline(text, ranked(scene, shown.sql, of.sql, high))


def top_rows(scene: Scene) -> CaseOutline:
    name, of, high = scene.identity(), scene.measure(), scene.chance(0.75)
    filters.narrow(scene, 60, 35, 5)
    take, said = how_many(scene)
    with_figure = scene.chance(0.15)
    text = scene.say("toprows", number_slots(scene, of, high), n=said)
    if with_figure:
        text += scene.say("with.figures", what=of.words[0])
    sql = ranked(scene, f"{name.sql}, {of.sql}" if with_figure else name.sql, of.sql, high, take=take)
    return CaseOutline(text, sql, ordered=True)


def top_rows_figure(scene: Scene) -> CaseOutline:
    of, high = scene.measure({"money", "count", "amount"}), scene.chance(0.85)
    require(not scene.view.is_grid)
    filters.narrow(scene, 70, 30)
    (take, said), kind = how_many(scene), scene.rng.choice(["sum", "sum", "avg"])
    text = scene.say("toprows.figure", number_slots(scene, of, high), n=said, agg=scene.say(f"word.{kind}"))
    return CaseOutline(
        text, f"SELECT {kind}(figure) FROM ({ranked(scene, f'{of.sql} AS figure', of.sql, high, take=take)})"
    )


def nth_row(scene: Scene) -> CaseOutline:
    of, high, asks_value = scene.measure(), scene.chance(0.8), scene.chance(0.3)
    shown = of if asks_value else scene.identity()
    filters.narrow(scene, 65, 35)
    skip, nth = _place(scene)
    text = scene.say("nth.value" if asks_value else "nth.row", number_slots(scene, of, high), nth=nth)
    return CaseOutline(text, ranked(scene, shown.sql, of.sql, high, skip=skip))


def latest(scene: Scene) -> CaseOutline:
    require(not scene.view.is_grid)
    of, high = scene.pick({"date"}, lambda f: not f.owner), scene.chance(0.6)
    side = "late" if high else "early"
    slots: Slots = {
        **date_slots(scene, of),
        "latest": scene.say(f"{side}.adjective"),
        "last": scene.say(f"{side}.adverb"),
    }
    scene.tags.add("date")
    shape = scene.rng.choice(["date", "date", "row", "attribute", "rows"])
    shown = scene.pick({"label", *NUMERIC}) if shape == "attribute" else of if shape == "date" else scene.identity()
    filters.narrow(scene, 35, 55, 10)
    if shape == "date":
        return CaseOutline(scene.say("latest.date", slots), scene.select(f"{'max' if high else 'min'}({of.sql})"))
    take, said = how_many(scene) if shape == "rows" else (1, "")
    text = scene.say(f"latest.{shape}", slots, attr=scene.word(shown), n=said)
    return CaseOutline(text, ranked(scene, shown.sql, of.sql, high, take=take), ordered=take > 1)


def latest_row(scene: Scene) -> CaseOutline:
    """ "the oldest open ticket", which names neither the date nor what to show."""
    name, high = scene.identity(), scene.chance(0.5)
    of = scene.pick({"date"}, lambda f: f is scene.view.main_date and not f.owner)
    require(not scene.view.is_grid)
    filters.narrow(scene, 25, 70, 5)
    scene.tags.add("date")
    text = scene.say("latest.bare", latest=scene.say("late.adjective" if high else "early.age"))
    return CaseOutline(text, ranked(scene, name.sql, of.sql, high))


def group_ranking(scene: Scene, time_chance: float) -> tuple[stats.Key, stats.Stat, bool]:
    key = stats.time_key(scene) if scene.chance(time_chance) else stats.label_key(scene)
    high = scene.chance(0.74)
    odds = {kind: weight for kind, weight in stats.USUAL.items() if kind not in ("max", "min")}
    stat = stats.any_stat(scene, odds, high, by=key.field)
    # A parent without children has the fewest of them, and a join would hide it.
    require(high or not key.field.owner or stat.kind not in ("sum", "count", "distinct"))
    filters.narrow(scene, 55, 38, 7)
    if not high and stat.kind in ("sum", "count") and scene.filters and key.field.kind == "label":
        require(scene.figures(scene.select(f"count(DISTINCT {key.sql})"))[0] == len(key.field.values))
    return key, stat, high


def _group_slots(scene: Scene, key: stats.Key, stat: stats.Stat) -> Slots:
    is_time = key.slots.get("time") is not None
    speaker = stats.Stat(stat.kind, "", {**stat.slots, "verbs": None, "verbpl": None}) if is_time else stat
    return {
        **stat.slots,
        **key.slots,
        "wins": stats.winning(scene, speaker, "most"),
        "win": stats.winning(scene, speaker, "most", "many"),
        "counted": marker(stat.kind == "count"),
        "summed": marker(stat.kind == "sum"),
        "selling": marker(stat.kind == "sum" and stat.field and stat.field.spec.has("selling")),
    }


def top_group(scene: Scene) -> CaseOutline:
    key, stat, high = group_ranking(scene, 0.2)
    with_figure = scene.chance(0.07)
    text = scene.say("topgroup.figure" if with_figure else "topgroup", _group_slots(scene, key, stat))
    return CaseOutline(
        text, ranked(scene, f"{key.sql}, {stat.sql}" if with_figure else key.sql, stat.sql, high, group=key.sql)
    )


def top_large_group(scene: Scene) -> CaseOutline:
    """The best of the groups that have enough rows: "of the agents with at least 10 calls, who ..."."""
    require(not scene.view.is_grid)
    key, high = stats.label_key(scene), scene.chance(0.74)
    stat = stats.any_stat(scene, {"avg": 5, "sum": 1, "rate": 1}, high, by=key.field)
    sizes = sorted(int(str(size)) for (size,) in scene.run(scene.select("count(*)", tail=f"GROUP BY {key.sql}")))
    require(len(sizes) > 3)
    least, side = scene.rng.choice(sizes[1:-1]), scene.rng.choice(["atleast", "atleast", "over"])
    require(least > 1)
    said = small_number(scene.rng, least)
    text = scene.say("topgroup.large", _group_slots(scene, key, stat), filters.bound_slots(scene, side, said, said))
    having = f"count(*) {filters.SIGNS[side]} {least}"
    return CaseOutline(text, ranked(scene, key.sql, stat.sql, high, group=key.sql, having=having))


def top_groups(scene: Scene) -> CaseOutline:
    key, stat, high = group_ranking(scene, 0.1)
    (take, said), with_figure = how_many(scene), scene.chance(0.2)
    text = scene.say("topgroups", _group_slots(scene, key, stat), n=said)
    if with_figure:
        text += scene.say("with.figures", what={"sum": "totals", "count": "counts"}.get(stat.kind, "figures"))
    shown = f"{key.sql}, {stat.sql}" if with_figure else key.sql
    return CaseOutline(text, ranked(scene, shown, stat.sql, high, take=take, group=key.sql), ordered=True)


def nth_group(scene: Scene) -> CaseOutline:
    key, stat, high = group_ranking(scene, 0.15)
    skip, nth = _place(scene)
    text = scene.say("nth.group", _group_slots(scene, key, stat), nth=nth)
    return CaseOutline(text, ranked(scene, key.sql, stat.sql, high, skip=skip, group=key.sql))


def grid_top(scene: Scene) -> CaseOutline:
    """In an aggregated table: the best label of one period, or the best period of one label."""
    when, labels = grid_axes(scene)
    of, high = scene.measure(), scene.chance(0.7)
    scene.rng.shuffle(labels)
    shown = labels.pop() if labels and scene.chance(0.55) else when
    scene.filters += [filters.equal_to(scene, label, label.cells[scene.anchor]) for label in labels]
    if shown is when:
        unit = {"date": "day"}.get(when.kind, when.kind)
        about: Slots = {"k": unit, "ks": plural(unit), "time": ""}
        sql = f"strftime({when.sql}, '%Y-%m')" if unit == "month" else when.sql
    else:
        scene.filters.append(filters.during(scene, when, grid_period(scene, when)))
        about, sql = label_slots(scene, shown), shown.sql
    take, said = how_many(scene) if scene.chance(0.25) else (1, "")
    text = scene.say("grid.tops" if take > 1 else "grid.top", number_slots(scene, of, high), about, n=said)
    return CaseOutline(text, ranked(scene, sql, of.sql, high, take=take), ordered=take > 1)
