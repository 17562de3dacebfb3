"""The slots that let a template speak of a column in nouns, verbs and adjectives."""

from training.synthetic.english import conjugate, degrees, plural
from training.synthetic.phrases import Slots
from training.synthetic.scene import Scene
from training.synthetic.schema import ADDITIVE
from training.synthetic.views import ViewColumn


def marker(holds: object) -> str | None:
    """An empty slot that only allows or forbids the templates that name it."""
    return "" if holds else None


def direction_slots(scene: Scene, high: bool) -> Slots:
    side = "high" if high else "low"
    words = {name: scene.say(f"{side}.{name}") for name in ("highest", "higher")}
    fixed = ("most", "most", "more", "more", "top") if high else ("least", "fewest", "less", "fewer", "bottom")
    named = dict(zip(("most", "fewest", "more", "fewer", "top"), fixed, strict=True))
    return {**words, **named, "high": marker(high), "low": marker(not high)}


def verb_slots(scene: Scene, verb: str | None, prefix: str = "verb") -> Slots:
    """`verb`, then its forms for one subject, for several, as a participle and as a gerund."""
    forms = {
        "": "base",
        "s": "past" if scene.is_past else "present",
        "pl": "past" if scene.is_past else "base",
        "ed": "participle",
        "ing": "gerund",
    }
    slots = {prefix + suffix: verb and conjugate(verb, form) for suffix, form in forms.items()}
    # Nobody says "clicks were got".
    return {**slots, f"{prefix}ed": None} if verb in ("get", "have") else slots


def number_slots(scene: Scene, of: ViewColumn, high: bool = True, subject: ViewColumn | None = None) -> Slots:
    """`subject` is the label whose members do the verb: a customer spends what a product brings in."""
    spec, word = of.spec, scene.word(of)
    plain = not of.period
    own_verbs = [v.partition(">")[0] for v in subject.spec.all("does") if v.endswith(f">{spec.key}")] if subject else []
    is_row_verb_only = subject is not None and spec.has("each")
    verbs = own_verbs or (spec.all("verb") if plain and not is_row_verb_only else ())
    counted = spec.all("units") or [w for w in of.words if w.endswith("s") and of.kind == "count"]
    units = scene.any_of([w for w in counted if w != scene.slots["nouns"]]) if plain else None
    ends = (scene.any_of(spec.all("adj")) or "").split("/") if plain else [""]
    adjective = ends[0] if high else ends[1] if len(ends) > 1 else ""
    comparative, superlative = degrees(adjective) if adjective else (None, None)
    is_summed = of.kind in ADDITIVE and not spec.has("each")
    verb, we = scene.any_of(verbs), scene.any_of(spec.all("we")) if plain else None
    return {
        **direction_slots(scene, high),
        **verb_slots(scene, verb),
        **verb_slots(scene, we, "we"),
        "m": word,
        "am": word if word.endswith("s") and not word.endswith("ss") else f"a {word}",
        "ms": word if is_summed and word.endswith("s") else None,
        "bare": word if is_summed else None,
        "mass": word if of.kind in ("money", "amount") and word in spec.all("mass") else None,
        "units": units,
        # "How much did it earn" names the column; "how much did it get" does not.
        "uncounted": marker(of.kind != "count" and verb not in ("get", "have")),
        "money": marker(of.kind in ("money", "price")),
        "things": marker(spec.has("things")),
        "main": marker(spec.has("main") and plain and scene.slots["person"] is None),
        "adj": ends[0] if spec.has("how") else None,
        "er": comparative,
        "est": superlative,
    }


def label_slots(scene: Scene, of: ViewColumn) -> Slots:
    word = scene.word(of)
    return {
        "k": word,
        "ks": plural(scene.word(of, as_noun=True)),
        "kind": marker(not of.spec.has("who") and not word.endswith("name")),
        "who": marker(of.spec.has("who")),
        "place": marker(of.spec.has("place")),
        "thing": marker(of.spec.has("thing")),
        "chosen": marker(of.spec.has("chosen")),
        "actor": marker(of.spec.has("who") or of.spec.has("place") or of.spec.has("does") or of.spec.has("thing")),
    }


def flag_slots(scene: Scene, of: ViewColumn, holds: bool = True) -> Slots:
    spec = of.spec
    adjective = scene.any_of(spec.all("adj"))
    did = scene.any_of(spec.all("did" if holds else "didnt"))
    if did is None or (adjective and scene.chance(0.3)):
        did = adjective and f"{scene.slots['are']} {'' if holds else 'not '}{adjective}"
    return {
        "f": of.words[0] if scene.chance(0.7) else of.header,
        "state": scene.view.instance.style.flags[holds],
        "fadj": adjective if holds else scene.any_of(spec.all("not")),
        "did": did,
        "rate": scene.any_of(spec.all("rate")) if holds else None,
        "fnouns": scene.any_of(spec.all("nouns")) if holds else None,
    }


def date_slots(scene: Scene, of: ViewColumn) -> Slots:
    """`done` is passive ("orders placed"), `acted` is active ("customers who joined")."""
    return {
        "d": scene.word(of),
        "done": scene.any_of(of.spec.all("done")),
        **verb_slots(scene, act := scene.any_of(of.spec.all("act")), "act"),
        "acted": act and conjugate(act, "past"),
        "default": marker(of is scene.view.main_date),
    }
