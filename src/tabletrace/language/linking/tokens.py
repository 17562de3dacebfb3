"""What each word of a question is, and what it costs a candidate to leave that word unexplained."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.positions import Positions

# The cues that a candidate should account for, with the cost of ignoring each.
_CUE_COSTS = {
    "max": 0.6, "min": 0.6, "extreme": 0.6, "average": 0.8, "median": 0.8, "percent": 0.5, "not": 0.4, "count": 0.4,
    "difference": 0.5, "change": 0.3, "fall": 0.3, "more": 0.3, "less": 0.3, "comparative": 0.3, "distinct": 0.3,
    "first": 0.4, "last": 0.4, "before": 0.4, "after": 0.4, "by": 0.2, "ratio": 0.2, "share": 0.3, "rate": 0.2,
    "streak": 0.8, "deviation": 0.8, "same": 0.2, "sum": 0.1, "missing": 0.2, "negative": 0.3, "net": 0.3,
    "or": 0.2, "at_least": 0.3, "at_most": 0.3, "product": 0.1, "weekend": 0.6, "starts": 0.5, "ends": 0.5,
    "ascending": 0.6, "descending": 0.6, "order": 0.2, "with_figures": 0.8, "all_columns": 0.9,
}  # fmt: skip


@dataclass(frozen=True)
class Token:
    form: str
    """The word, or a stand-in where it is a cell, number or date."""
    shape: str
    """The same, with columns and cues masked too."""
    classes: tuple[str, ...]
    """What it was linked to."""
    cost: float
    opens: bool
    """Whether it is the first word of what it was linked to."""


def bucket(count: float, *limits: float) -> int:
    return sum(count > limit for limit in limits)


def _token(linking: SchemaLinking, at: int) -> Token:
    sentence = linking.sentence
    cues = [cue for cue in sentence.cues if at in cue.positions and cue.name in _CUE_COSTS]
    found: list[tuple[float, str, Positions]] = [(_CUE_COSTS[c.name], f"cue {c.name}", c.positions) for c in cues]
    form = shape = sentence.texts[at] if at in sentence.cued else linking.stems[at]
    if cues:
        shape = f"<{cues[0].name}>"
    if mention := linking.best_mentions.get(at):
        found.append((0.7 * mention.score, f"column {mention.quality}", mention.positions))
        shape = "<column>" if mention.score > 0.4 and not cues and at not in sentence.common else shape
    if table := next((m for named in linking.table_mentions.values() for m in named if at in m.positions), None):
        found.append((0.4 * table.score, "table", table.positions))
    if link := linking.best_cells.get(at):
        strength = linking.strength(link)
        found.append((strength, f"cell {link.extent} {link.spelling} {bucket(strength, 0.3, 0.6)}", link.positions))
        if strength >= 0.5 and (at not in sentence.cued or link.end - link.start > 1):
            form = shape = "<cell>"
    if quantity := next((q for q in linking.quantities if at in q.positions), None):
        found.append(
            (1.0 if sentence.words[quantity.start].is_number else 0.5, f"number {quantity.form}", quantity.positions)
        )
        if at not in sentence.cued:
            form = shape = {"year": "<year>", "ordinal": "<ordinal>"}.get(quantity.form, "<number>")
    if period := next((p for p in linking.periods if at in p.positions and p.grain != "year"), None):
        found.append((1.0, f"period {period.grain}", period.positions))
        form = shape = "<date>"
    if at in sentence.quoted:
        found.append((0.8, "quoted", sentence.quoted))
    if not found:
        return Token(form, shape if at in sentence.cued else "<word>", (), 0.0, True)
    positions = max(found)[2]
    cost = max(cost / len(spread) ** 0.7 for cost, _, spread in found)
    cost *= 0.6 if at in linking.captioned else 1
    if at in sentence.at("aside"):
        return Token(form, shape, ("aside",), 0.1 * cost, True)
    classes = tuple(name for _, name, _ in sorted(found, reverse=True))
    if at in linking.side_remarks:
        return Token(form, shape, tuple(f"remark-{name}" for name in classes), 0.4 * cost, positions.start == at)
    return Token(form, shape, classes, cost, positions.start == at)


def classify(linking: SchemaLinking) -> list[Token]:
    return [_token(linking, at) for at in range(len(linking.sentence.words))]


def _column_kind(linking: SchemaLinking, at: int) -> str:
    mention = linking.best_mentions[at]
    profile = next(profile for profile, found in linking.columns.items() if mention in found)
    return f"{profile.nodes.column.type} clear={mention.score >= 0.7}"


def unused_features(linking: SchemaLinking, tokens: list[Token], at: int) -> tuple[str, ...]:
    """The features of a candidate that does not account for a word."""
    token, sentence = tokens[at], linking.sentence
    if not token.classes:
        if at in sentence.at("filler"):
            return ("unused|filler",)
        return (f"unused|{token.form}",) if at in sentence.cued else (f"unused|{token.shape}",)
    main = token.classes[0]
    family = main if "cue" in main else main.split()[0]
    before, after = sentence.before(at), at + 1
    features = [
        *(f"unused|{name}|opens={token.opens}" for name in token.classes),
        f"unused|{main}|caption={int(at in linking.captioned)}|common={int(at in sentence.common)}",
        f"unused|{family}|word={linking.stems[at]}",
        f"unused|{family}|{_column_kind(linking, at) if family == 'column' else ''}|{sentence.asks}",
        f"unused|{'+'.join(sorted({name.split()[0] for name in token.classes}))}",
        f"unused|{family}|after={tokens[after].shape if after < len(tokens) else ''}",
    ]
    if token.opens:
        features += [f"*unused|{family}", f"unused|{family}|before={tokens[before].form if before >= 0 else ''}"]
    return tuple(features)


def _without_repeats(forms: list[str]) -> Iterator[str]:
    previous = ""
    for form in forms:
        if form not in ("the", "a", "an") and (form != previous or not form.startswith("<")):
            yield form
        previous = form


def question_features(linking: SchemaLinking, tokens: list[Token]) -> list[str]:
    """The words, pairs of words and cues that starred features are crossed with."""
    asking = [token for at, token in enumerate(tokens) if at not in linking.side_remarks]
    forms = list(_without_repeats([token.form for token in asking]))
    shapes = list(_without_repeats([token.shape for token in asking]))
    rows = max(table.schema.row_count for table in linking.tables)
    features = [
        f"task={linking.question.task}",
        f"rows={bucket(rows, 50)}",
        f"opens={' '.join(forms[:1])}",
        f"opens={' '.join(forms[:2])}",
        f"closes={' '.join(shapes[-1:])}",
        *forms,
        *(f"{a} {b}" for a, b in (*pairwise(forms), *pairwise(shapes))),
        *(f"remark={tokens[at].form}" for at in linking.side_remarks),
        *(f"cue={cue.name}" for cue in linking.sentence.cues if cue.name != "filler"),
    ]
    return list(dict.fromkeys(features))
