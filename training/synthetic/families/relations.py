"""Parents with and without children. Other joins need no family: a view already holds its parents' columns."""

from dataclasses import replace

from tabletrace.plans.sql import quoted
from training.synthetic import filters
from training.synthetic.english import conjugate, plural
from training.synthetic.mentions import marker
from training.synthetic.scene import CaseOutline, Scene, require
from training.synthetic.sentences import noun_phrase


def _by_children(scene: Scene, has_children: bool) -> CaseOutline:
    sheet = scene.view.sheet
    view, join = scene.one_of(
        [
            (view, join)
            for view in scene.views
            for join in view.joins
            if join.parent is sheet and join.child_key.startswith(f"{quoted(view.sheet.name)}.")
        ]
    )
    children = replace(scene, view=view, filters=[], used=[field for field in view.fields if field.owner is sheet])
    children.trap = ""
    filters.narrow(children, *((20, 80) if has_children else (70, 30)))
    asks_count = scene.chance(0.5)
    shown = "count(*)" if asks_count else scene.identity().sql
    filters.narrow(scene, 78, 22)
    verb = scene.any_of([v.partition(">")[0] for v in join.ref.all("does") if v.endswith(">rows")])
    slots = {
        "kids": noun_phrase(children, children.filters),
        "kid": noun_phrase(children, children.filters, is_plural=False),
        "bare": marker(not children.filters),
        "verb": verb,
        "verbed": verb and conjugate(verb, "participle"),
        "been": scene.any_of(join.ref.all("been")),
        "kidnouns": plural(children.noun),
    }
    test = f"{join.parent_key} {'IN' if has_children else 'NOT IN'} ({children.select(join.child_key)})"
    require(scene.figures(scene.select("count(*)", test))[0] > 0)
    relation = "semi" if has_children else "anti"
    scene.tags |= {"join", f"{relation}-join", *children.tags}
    said = {"pred": scene.say(f"{relation}.pred", slots), "post": scene.say(f"{relation}.post", slots)}
    return CaseOutline(scene.say("related.count" if asks_count else "related.list", said), scene.select(shown, test))


def with_children(scene: Scene) -> CaseOutline:
    return _by_children(scene, True)


def without_children(scene: Scene) -> CaseOutline:
    return _by_children(scene, False)
