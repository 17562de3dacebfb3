"""Inflection of the schemas' nouns, verbs and adjectives, and the ways people write numbers."""

import math
import re
from random import Random

from training.synthetic.schema import pairs, pools


def _with_s(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if re.search(r"(s|x|ch|sh|[dg]o)$", word) else "s")


def plural(noun: str) -> str:
    first, of, rest = noun.partition(" of ")
    *before, last = first.split(" ")
    is_plural = re.search(r"[^su]s$", last) is not None
    return " ".join([*before, pairs("plurals").get(last, last if is_plural else _with_s(last))]) + of + rest


def conjugate(verb: str, form: str) -> str:
    """`form` is base, present (third person), past, participle or gerund; a particle ("bring in") stays as it is."""
    word, space, particle = verb.partition(" ")
    stem = word + word[-1] if word in pools()["doubling"] else word.removesuffix("e")
    if form == "present":
        word = "has" if word == "have" else _with_s(word)
    elif form == "gerund":
        word = (word if word.endswith("ee") else stem) + "ing"
    elif form != "base":
        forms = pairs("irregular verbs").get(word, re.sub(r"(?<=[^aeiou])y$", "i", stem) + "ed").split(",")
        word = forms[0] if form == "past" else forms[-1]
    return word + space + particle


def degrees(adjective: str) -> tuple[str, str]:
    """The comparative and the superlative; "-popular" is the low end of "popular"."""
    if adjective.startswith("-"):
        return f"less {adjective[1:]}", f"least {adjective[1:]}"
    comparative, _, superlative = pairs("degrees").get(adjective, f"more {adjective},most {adjective}").partition(",")
    return comparative, superlative


def rounded(value: float, digits: int) -> float:
    """To so many significant digits, as people choose thresholds."""
    return round(value, digits - 1 - math.floor(math.log10(abs(value)))) if value else 0


def digits_of(value: float) -> str:
    return f"{value:.12g}"


def small_number(rng: Random, value: int) -> str:
    words = pools()["number words"]
    return words[value] if 0 <= value < len(words) and rng.random() < 0.3 else str(value)


def spell_number(rng: Random, value: float) -> str:
    if value != int(value):
        return digits_of(value)
    spellings = [str(int(value)), f"{int(value):,}"]
    if value >= 1e9 and value % 1e8 == 0:
        spellings = [f"{value / 1e9:g}{suffix}" for suffix in ("B", "bn", " billion", " billion")]
    elif value >= 1e6 and value % 1e5 == 0:
        spellings += [f"{value / 1e6:g}{suffix}" for suffix in ("M", "m", " million", " million")]
    elif value >= 1000 and value % 500 == 0:
        spellings += [f"{value / 1000:g}{rng.choice(['k', 'k', 'k', 'K', ' thousand'])}"]
    elif value < 13 and rng.random() < 0.5:
        return small_number(rng, int(value))
    return rng.choice(spellings)
