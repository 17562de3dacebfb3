"""The figure that a question is about, and the key that it is grouped by."""

from collections.abc import Mapping
from dataclasses import dataclass

from training.synthetic import periods
from training.synthetic.english import plural
from training.synthetic.filters import during
from training.synthetic.mentions import (
    date_slots,
    direction_slots,
    flag_slots,
    label_slots,
    marker,
    number_slots,
    verb_slots,
)
from training.synthetic.phrases import Slots
from training.synthetic.scene import Scene, require
from training.synthetic.schema import ADDITIVE, NUMERIC
from training.synthetic.views import ViewColumn

USUAL = {"sum": 42, "count": 24, "avg": 24, "rate": 5, "distinct": 2, "median": 1.5, "max": 2, "min": 1, "ratio": 2}
PLAIN = {"sum": 5, "count": 3, "avg": 2}
SUMMED = {"sum": 2, "count": 1}


@dataclass(frozen=True)
class Stat:
    kind: str
    """Its templates are the groups `<kind>.name`, `.ask`, `.most`, `.more` and `.terse`."""
    sql: str
    slots: Slots
    field: ViewColumn | None = None


@dataclass(frozen=True)
class Key:
    sql: str
    slots: Slots
    field: ViewColumn


def any_stat(scene: Scene, odds: Mapping[str, float], high: bool = True, by: ViewColumn | None = None) -> Stat:
    kind = scene.rng.choices(list(odds), list(odds.values()))[0]
    stat = _stat(scene, kind, high, by)
    if kind not in ("sum", "count", "avg", "max", "min"):
        scene.tags.add(kind)
    names = {"stat": scene.say(f"{kind}.name", stat.slots), "terse": scene.say(f"{kind}.terse", stat.slots)}
    return Stat(kind, stat.sql, {**stat.slots, **names}, stat.field)


def _stat(scene: Scene, kind: str, high: bool, by: ViewColumn | None) -> Stat:
    direction = direction_slots(scene, high)
    if kind == "count":
        require(not scene.view.is_grid)
        verbs = [v.partition(">")[0] for v in by.spec.all("does") if v.endswith(">rows")] if by else []
        return Stat(kind, "count(*)", {**direction, **verb_slots(scene, scene.any_of(verbs))})
    if kind == "rate":
        of = scene.pick({"flag"}, lambda f: not f.owner)
        return Stat(kind, f"100 * avg({of.sql}::INT)", {**direction, **flag_slots(scene, of)})
    if kind == "distinct":
        of = scene.or_absent(scene.pick({"label"}, lambda f: len(f.values) > 3))
        word = scene.word(of, as_noun=True)
        # With its own table at hand, a bare "how many customers" would count that table's rows.
        loose = plural(word) if not of.owner or scene.filters else None
        return Stat(kind, f"count(DISTINCT {of.sql})", {**direction, "x": word, "xs": plural(word), "loose": loose})
    if kind == "ratio":
        return _ratio(scene, direction)
    of = scene.measure(ADDITIVE if kind == "sum" else NUMERIC)
    require(kind != "sum" or not of.spec.has("each") or scene.chance(0.5))
    sql = f"median({of.sql}::DOUBLE)" if kind == "median" else f"{kind}({of.sql})"
    return Stat(kind, sql, number_slots(scene, of, high if kind not in ("max", "min") else kind == "max", by), of)


def _ratio(scene: Scene, direction: Slots) -> Stat:
    """A schema line `over=clicks>cost per click` names a ratio of two totals; a trailing % makes it a percentage."""
    top = scene.pick(ADDITIVE, lambda f: f.spec.has("over") and not f.owner and not f.has_blanks)
    key, _, name = scene.rng.choice(top.spec.all("over")).partition(">")
    bottom = scene.pick(ADDITIVE, lambda f: f.spec.key == key and not f.has_blanks)
    is_percentage = name.endswith("%")
    scale = 100 if is_percentage else 1
    if not is_percentage and bottom.kind == "count" and scene.chance(0.4):
        scale, said = scene.rng.choice([(100, "100"), (1000, "1,000"), (1000, "1000"), (1000, "thousand")])
        name = f"{scene.word(top)} per {said} {scene.word(bottom)}"
    slots = {
        **direction,
        "m": scene.word(top),
        "m2": scene.word(bottom),
        "named": name.removesuffix("%"),
        "percent": marker(is_percentage),
        "quotient": marker(scale == 1),
    }
    return Stat("ratio", f"{scale} * sum({top.sql})::DOUBLE / nullif(sum({bottom.sql}), 0)", slots)


def winning(scene: Scene, stat: Stat, role: str, form: str = "one") -> str | None:
    """The predicate "has the most orders" (`most`) or "sells more" (`more`), for `one`, `many` or the `base` form."""
    has, verb, be = {
        "one": (scene.slots["has"], stat.slots.get("verbs"), scene.slots["is"]),
        "many": (scene.slots["have"], stat.slots.get("verbpl"), scene.slots["are"]),
        "base": ("have", stat.slots.get("verb"), None),
    }[form]
    group = (
        f"{stat.kind}.{role}" if stat.kind in ("sum", "count", "avg", "rate", "distinct", "row") else f"other.{role}"
    )
    return scene.maybe_say(group, stat.slots, has=has, acts=verb, be=be)


def label_key(scene: Scene, most: int = 400) -> Key:
    of = scene.or_absent(scene.pick({"label"}, lambda f: not f.has_blanks and 1 < len(f.values) <= most))
    return Key(of.sql, label_slots(scene, of), of)


def time_key(scene: Scene, *, may_split: bool = True) -> Key:
    """The date column stays free, so that a filter may still pick the year."""
    of = scene.view.main_date
    if of is None or scene.chance(0.12):
        of = scene.one_of(scene.free({"date", "year"}, lambda f: not f.has_blanks and not f.owner))
    units = {"year": ["year"], "month": ["month"] * 3 + ["quarter", "year"]}.get(
        of.kind, ["year"] if of.spec.has("years") else ["month"] * 6 + ["year", "quarter", "weekday"] * 2 + ["day"]
    )
    unit, has_years = scene.rng.choice(units), len(periods.years_of(of)) > 1
    require(unit != "year" or has_years)
    if unit in ("month", "quarter") and has_years and (scene.chance(0.6) or (unit == "quarter" and not may_split)):
        year = periods.calendar(scene, of, periods.day_of(scene, of, scene.anchor), "year")
        scene.filters.append(during(scene, of, year))
        has_years = False
    if unit in ("month", "quarter", "year"):
        scene.use(of)
    sql = {
        "year": of.sql if of.kind == "year" else f"year({of.sql})",
        "quarter": f"year({of.sql}), quarter({of.sql})" if has_years else f"quarter({of.sql})",
        "month": f"strftime({of.sql}, '%Y-%m')",
        "weekday": f"dayname({of.sql})",
        "day": of.sql,
    }[unit]
    is_default = of is scene.view.main_date
    word = scene.say(f"unit.{unit}")
    if not is_default and of.kind == "year":
        word = scene.word(of)
    elif not is_default:
        word = scene.say("unit.of", date_slots(scene, of), unit=word, stem=of.words[0].removesuffix(" date"))
    adjective = {"year": "yearly", "quarter": "quarterly", "month": "monthly", "day": "daily"}.get(unit)
    scene.tags.add("date")
    slots = {"k": word, "ks": plural(word), "time": "", "kly": adjective if is_default else None, "unit": unit}
    return Key(sql, slots, of)
