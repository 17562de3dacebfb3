"""How people really type: fillers, contractions, typos, and no care for case or question marks."""

import re

from training.synthetic.scene import Scene
from training.synthetic.schema import pairs

_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")


def _misspelt(scene: Scene, word: str) -> str:
    at = scene.rng.randrange(2, len(word) - 1)
    row = next(row for row in _KEYBOARD if word[at] in row)
    neighbour = row[row.index(word[at]) - 1] if word[at] != row[0] else row[1]
    swapped, dropped = word[:at] + word[at + 1] + word[at] + word[at + 2 :], word[:at] + word[at + 1 :]
    doubled, slipped = word[:at] + word[at] + word[at:], word[:at] + neighbour + word[at + 1 :]
    return scene.rng.choice([swapped, swapped, dropped, dropped, doubled, slipped])


def _with_typo(scene: Scene, text: str) -> str:
    """A quoted search term is left alone, and so is the bait of a trap: a typo there changes the question."""
    words = list(re.finditer(r"\b[A-Za-z][a-z]{5,}\b", text))
    if not words or scene.bait or "contains" in scene.tags:
        return text
    found = scene.rng.choice(words)
    scene.tags.add("typo")
    return text[: found.start()] + _misspelt(scene, found[0]) + text[found.end() :]


def roughen(scene: Scene, text: str, *, is_claim: bool) -> str:
    for long, short in pairs("contractions").items():
        if long in text and scene.chance(0.3):
            text = re.sub(rf"\b{long}\b", short if scene.chance(0.65) else short.replace("'", ""), text)
    if scene.chance(0.06):
        text = _with_typo(scene, text)
    if not is_claim and scene.chance(0.06):
        text = f"{scene.say('filler.before')} {text}"
    elif not is_claim and scene.chance(0.03):
        text = f"{text} {scene.say('filler.after')}" if text[-1] in "?." else f"{text}{scene.say('filler.please')}"
    if scene.chance(0.25):
        text = text.removesuffix("?")
    draw = scene.rng.random()
    return text.lower() if draw < 0.17 else text if draw < 0.3 else text[0].upper() + text[1:]
