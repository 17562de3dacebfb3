"""Stretches of time around a given day, and the many ways to write them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from tabletrace.lexicon.calendar import MONTHS_IN
from training.synthetic.mentions import marker
from training.synthetic.scene import Scene, require
from training.synthetic.schema import pools
from training.synthetic.views import ViewColumn, literal

DAY = timedelta(1)


@dataclass(frozen=True)
class Period:
    sql: str
    name: str
    """As a noun: "March 2023"."""
    phrase: str
    """As an adverb: "in March 2023"."""


def day_of(scene: Scene, of: ViewColumn, row: int | None = None) -> date:
    cell = of.cells[scene.rng.randrange(len(of.cells)) if row is None else row]
    require(cell is not None)
    return cell if isinstance(cell, date) else date(int(str(cell)), 1, 1)


def start_of(day: date, unit: str, shift: int = 0) -> date:
    size = MONTHS_IN[unit]
    months = (day.year * 12 + day.month - 1) // size * size + shift * size
    return date(months // 12, months % 12 + 1, 1)


def units_of(of: ViewColumn) -> list[str]:
    return ["year"] if of.kind == "year" else ["year"] * 4 + ["month"] * 4 + ["quarter"] * 2 + ["half"]


def years_of(of: ViewColumn) -> set[int]:
    return {cell.year if isinstance(cell, date) else int(str(cell)) for cell in of.values}


def _within(of: ViewColumn, first: date | None, end: date | None) -> str:
    """From `first` up to but not including `end`."""
    edges = [(sign, day) for sign, day in ((">=", first), ("<", end)) if day]
    return " AND ".join(f"{of.sql} {sign} {day.year if of.kind == 'year' else literal(day)}" for sign, day in edges)


def spell(scene: Scene, of: ViewColumn, day: date, unit: str, *, with_year: bool = True) -> str:
    month, quarter, half = pools()["months"][day.month - 1], (day.month + 2) // 3, (day.month + 5) // 6
    suffix = "th" if 10 < day.day < 14 else {1: "st", 2: "nd", 3: "rd"}.get(day.day % 10, "th")
    slots = {
        **{"y": str(day.year), "yy": f"{day:%y}", "month": month, "mon": month[:3], "mm": f"{day:%m}"},
        **{"d": str(day.day), "dd": f"{day:%d}", "dth": f"{day.day}{suffix}", "mn": str(day.month)},
        **{"q": str(quarter), "qth": pools()["ordinals"][quarter], "h": str(half), "hth": pools()["ordinals"][half]},
        "unmistakable": marker(day.day > 12),
    }
    is_year_obvious = unit != "year" and years_of(of) == {day.year} and scene.chance(0.65)
    return scene.say(f"spell.{unit}" + ("" if with_year and not is_year_obvious else ".yearless"), slots)


def calendar(scene: Scene, of: ViewColumn, day: date, unit: str) -> Period:
    name = spell(scene, of, day, unit)
    sql = _within(of, start_of(day, unit), start_of(day, unit, 1))
    return Period(sql, name, scene.say("period.in", p=name))


def _whole_unit(scene: Scene, of: ViewColumn, day: date) -> Period:
    unit = scene.rng.choice(units_of(of))
    require(unit != "year" or len(years_of(of)) > 1 or scene.chance(0.3))
    return calendar(scene, of, day, "year" if of.spec.has("years") and scene.chance(0.8) else unit)


def single_day(scene: Scene, of: ViewColumn, day: date) -> Period:
    require(of.kind == "date")
    name = spell(scene, of, day, "day")
    return Period(f"{of.sql} = {literal(day)}", name, f"on {name}")


def _open_ended(scene: Scene, of: ViewColumn, day: date) -> Period:
    unit = scene.rng.choice(["year", "month", "day"][: {"year": 1, "month": 2, "date": 3}[of.kind]])
    first, end = (day, day + DAY) if unit == "day" else (start_of(day, unit), start_of(day, unit, 1))
    edges = {"before": (None, first), "after": (end, None), "since": (first, None), "until": (None, end)}
    side = scene.rng.choice(list(edges))
    phrase = scene.say(
        f"period.{side}", p=spell(scene, of, day, unit), day=marker(unit == "day"), longer=marker(unit != "day")
    )
    return Period(_within(of, *edges[side]), phrase, phrase)


def _range(scene: Scene, of: ViewColumn, day: date) -> Period:
    unit = scene.rng.choice(["year", "month", "day"][: {"year": 1, "month": 2, "date": 3}[of.kind]])
    if unit == "day":
        first, last = day - DAY * scene.rng.randint(0, 40), day + DAY * scene.rng.randint(5, 60)
        end = last + DAY
    else:
        first, last = start_of(day, unit), start_of(day, unit, scene.rng.randint(1, 4))
        end = start_of(last, unit, 1)
    require(last.year <= max(years_of(of)))
    shares_year = unit != "year" and first.year == last.year and scene.chance(0.6)
    phrase = scene.say(
        "period.range",
        a=spell(scene, of, first, unit, with_year=not shares_year),
        b=spell(scene, of, last, unit),
        adjacent=marker(unit != "day" and start_of(first, unit, 1) == last),
        years=marker(unit == "year"),
    )
    return Period(_within(of, first, end), phrase, phrase)


def _weekday(scene: Scene, of: ViewColumn, day: date) -> Period:
    require(of.kind == "date" and not of.spec.has("years"))
    if scene.chance(0.4):
        is_weekend = day.weekday() > 4
        name = "weekends" if is_weekend else "weekdays"
        return Period(f"isodow({of.sql}) {'>' if is_weekend else '<='} 5", name, scene.say(f"period.{name}"))
    name = pools()["weekdays"][day.weekday()]
    return Period(f"dayname({of.sql}) = '{name}'", f"{name}s", scene.say("period.weekday", p=name))


def _week(scene: Scene, of: ViewColumn, day: date) -> Period:
    require(of.kind == "date" and not of.spec.has("years"))
    monday = day - DAY * day.weekday()
    number = str(day.isocalendar().week) if monday.year == (monday + DAY * 6).year else None
    name = scene.say("spell.week", monday=spell(scene, of, monday, "day"), w=number, y=str(day.year))
    return Period(_within(of, monday, monday + DAY * 7), name, f"in {name}")


def relative(scene: Scene, of: ViewColumn, unit: str, shift: int) -> Period:
    """This or last year, quarter or month. The data must end by today, or "this year" could include the future."""
    require(of.kind != "year" and all(isinstance(cell, date) and cell <= scene.today for cell in of.values))
    scene.tags.add("relative-date")
    which = "last" if shift else "this"
    name, phrase = f"{which} {unit}", scene.say(f"period.{which}", unit=unit)
    return Period(_within(of, start_of(scene.today, unit, shift), start_of(scene.today, unit, shift + 1)), name, phrase)


def _relative(scene: Scene, of: ViewColumn, day: date) -> Period:
    period = relative(scene, of, scene.rng.choice(["month", "month", "year", "quarter"]), scene.rng.choice([-1, -1, 0]))
    if of.kind != "date" or scene.chance(0.7):
        return period
    if scene.chance(0.25):
        monday = scene.today - DAY * scene.today.weekday()
        return Period(_within(of, monday - DAY * 7, monday), "last week", "last week")
    days = scene.rng.choice([7, 14, 30, 30, 60, 90, 180])
    first = scene.today - DAY * days
    # People differ on whether the first day counts, so no row may fall on it.
    require(first not in of.values and scene.today not in of.values)
    phrase = scene.say("period.recent", n=str(days))
    return Period(_within(of, first, None), phrase, phrase)


_SHAPES: dict[Callable[[Scene, ViewColumn, date], Period], float] = {
    _whole_unit: 12,
    _open_ended: 3,
    _range: 2.5,
    _relative: 4,
    _weekday: 1.2,
    single_day: 0.8,
    _week: 0.4,
}


def any_period(scene: Scene, of: ViewColumn) -> Period:
    shape = scene.rng.choices(list(_SHAPES), list(_SHAPES.values()))[0]
    return shape(scene, of, day_of(scene, of, scene.anchor))
