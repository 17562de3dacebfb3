"""Conditions on text: named cells, parts of cells, yes/no columns and blanks."""

from collections.abc import Iterator
from itertools import permutations

from tabletrace.builtin.grammar.condition import Condition
from tabletrace.builtin.grammar.scope import Scope
from tabletrace.builtin.grammar.support import Support
from tabletrace.builtin.grammar.uses import support_by_mention, support_for
from tabletrace.language.linking.cells import CellLink
from tabletrace.language.linking.mentions import header_words
from tabletrace.language.linking.tokens import bucket
from tabletrace.language.positions import NOWHERE, Positions
from tabletrace.lexicon.opposites import are_opposed
from tabletrace.lexicon.words import fold, stems
from tabletrace.query.building import call, one_of
from tabletrace.query.tree import Expression, IsBlank, Not
from tabletrace.views.attributes import Attribute
from tabletrace.views.meant import usual_spelling
from tabletrace.views.profile import as_floats

_LISTED_CELLS = 8
_MOST_LISTED_CELLS = 100
_ENDINGS = frozenset(stems("close closed resolved resolution completed completion"))


def _holding(scope: Scope, attribute: Attribute, link: CellLink, said: str) -> Expression | None:
    nodes = link.nodes
    if len(link.cells) > _LISTED_CELLS:
        needle = fold(said)
        if tuple(cell for cell, text in enumerate(attribute.profile.folded) if needle in text) == link.cells:
            return call("has", attribute.expression, said)
    if len(link.cells) > _MOST_LISTED_CELLS:
        return None
    values = [nodes.values[cell] for cell in link.cells]
    if not all(isinstance(value, str | float | bool) for value in values):
        return one_of(call("text", attribute.expression), link.texts)
    dimension = scope.view.model.models[attribute.expression.table].dimension(attribute.name)
    unheld = (usual_spelling(text, dimension.spellings) if dimension else text for text in link.unheld)
    return one_of(attribute.expression, [*values, *unheld])


def named_cells(scope: Scope) -> Iterator[Condition]:
    """ "orders to Germany"."""
    linking, sentence = scope.linking, scope.sentence
    for attribute in scope.attributes:
        for link in linking.cells.get(attribute.profile.nodes, ()):
            said, strength = sentence.quote(link.positions), linking.strength(link)
            if not (predicate := _holding(scope, attribute, link, said)):
                continue
            mask = link.nodes.rows(link.cells, attribute.edges)
            rival = max(linking.strength(linking.best_cells[at]) for at in range(link.start, link.end)) > strength
            how, many = f"{link.extent} {link.spelling}", len(link.texts) > 1
            capital = link.positions.overlaps(sentence.capitalised)
            is_cue, is_name, in_caption = (
                link.positions.within(words) for words in (sentence.cued, linking.named, linking.captioned)
            )
            support = support_for(scope, "cell", attribute.value, link.positions, unnamed_cost=0.0).adding(
                f"cell|{how}|many={many}|rival={rival}",
                f"cell|{link.extent}|share={bucket(link.share, 0.2, 0.4, 0.6)}|words={min(link.end - link.start, 3)}",
                f"cell|{link.extent}|{attribute.kind}",
                f"cell|{link.extent}|cue={is_cue}|name={is_name}",
                f"cell|{link.extent}|caption={in_caption}|all={bool(mask.all())}",
                f"cell|strength={bucket(strength, 0.2, 0.4, 0.6, 0.8)}|capital={capital}",
                f"cell|word={scope.form(link.start)}",
                *scope.context("cell value", link.positions),
                *(
                    f"cell|header={stem}|before={scope.form(sentence.before(link.start))}"
                    for stem in attribute.profile.stems[:2]
                ),
                anchors=link.positions,
                cost=0.5 * (1 - strength) + (0.15 if link.extent == "whole" else 0.4) * rival,
            )
            if link.spelling != "exact" or link.extent != "whole":
                shown = ", ".join(link.texts[:3]) + (f" and {len(link.texts) - 3} more" if len(link.texts) > 3 else "")
                support = support.assuming(f'Took "{said}" as {attribute.name} {shown}.')
            yield Condition("cell", predicate, mask, attribute, support, said if many else link.texts[0])


def _needles(scope: Scope) -> Iterator[tuple[str, Positions]]:
    sentence = scope.sentence
    if sentence.quoted:
        yield from ((text, words) for words, text in sentence.quotations.items())
        return
    for cue in sentence.named("contains", "starts", "ends"):
        at = cue.start - 1 if sentence.word(cue.start) == "in" else cue.end
        while sentence.word(at) in ("the", "letter", "word", "an") or (
            sentence.word(at) == "a" and sentence.word(at + 1) and at not in sentence.capitalised
        ):
            at += 1
        if sentence.word(at):
            end = at + 1
            while sentence.word(end) and len(sentence.gap(end)) < 2 and not sentence.gap(end).isspace():
                end += 1
            yield sentence.quote(Positions.span(at, end)), Positions.span(at, end)


def text_matches(scope: Scope) -> Iterator[Condition]:
    """ "names that contain 'tea'", "codes starting with B"."""
    cues = scope.at("contains", "starts", "ends")
    texts = [
        a for a in scope.attributes if a.profile.nodes.column.type == "text" and (a in scope.mentioned or a.is_label)
    ]
    test = "starts" if scope.at("starts") else "ends" if scope.at("ends") else "contains"
    for needle, positions in (
        _needles(scope) if cues or "in" in scope.sentence.texts or "with" in scope.sentence.texts else ()
    ):
        plain, quoted = fold(needle), bool(scope.sentence.quoted)
        for attribute in texts:
            predicate = call("has", attribute.expression, needle)
            if test != "contains":
                predicate = call(f"{test}_with", call("folded", attribute.expression), plain)
            matches = {"starts": str.startswith, "ends": str.endswith, "contains": str.__contains__}[test]
            cells = [cell for cell, text in enumerate(attribute.profile.folded) if matches(text, plain)]
            support = support_for(scope, "matched", attribute.value, positions, unnamed_cost=0.1).adding(
                f"*text|{test}",
                f"text|found={bool(cells)}|quoted={quoted}",
                covered=cues,
                anchors=positions,
                cost=0.4 * (not cells),
            )
            yield Condition("text", predicate, attribute.profile.nodes.rows(cells, attribute.edges), attribute, support)


def _names_its_opposite(scope: Scope, attribute: Attribute, mention: Positions) -> bool:
    """As "unpaid" does Paid, "on time" does Late, and "still with us" does Churned."""
    texts = scope.sentence.texts
    prefixes = tuple(prefix + stem for stem in attribute.profile.stems for prefix in ("un", "non", "in", "dis"))
    is_opposed = any(are_opposed("".join(texts[at] for at in mention), word) for word in header_words(attribute.name))
    is_staying = "leaving" in attribute.profile.roles and mention.within(scope.at("staying"))
    return texts[mention.start].startswith(prefixes) or is_opposed or is_staying


def _flag(scope: Scope, attribute: Attribute, support: Support) -> Iterator[Condition]:
    """Its two values, by the words that `support` takes as its name."""
    truth, sentence, mention = attribute.profile.truth, scope.sentence, support.named
    assert truth
    by_row, predicate = as_floats(truth.values)[attribute.edges], truth.read(attribute.expression)
    support = support._replace(named=NOWHERE).adding(anchors=mention)
    answer = sentence.word(mention.end + (sentence.word(mention.end) in ("is", "=")))
    said = Positions.of(
        at for at, text in enumerate(sentence.texts) if text == answer in ("yes", "true", "no", "false")
    )
    # The "no" of "have no balcony" stands inside the name Has Balcony.
    negation = sentence.cue_before(mention.end - 1, ("not",), 4 + mention.end - 1 - mention.start)
    negation = sentence.cue_before(mention.start, ("not",), 4) if negation and negation.start in mention else negation
    negation = negation or sentence.cue_before(mention.start, ("zero",), 0)
    negation = negation or sentence.cue_after(mention.end, ("not", "switched_off"), 2)
    if negation and negation.end in scope.denials and negation.end not in mention:
        negation = None
    is_inside = bool(negation and mention.start < negation.start < mention.end)
    gap = bucket(0 if is_inside else mention.start - negation.end, -1, 0, 1, 2) if negation else None
    is_opposite = _names_its_opposite(scope, attribute, mention)
    if not (is_opposite or is_inside):
        affirmed = support.adding(f"flag true|negation={gap}", covered=said.when(answer in ("yes", "true")))
        yield Condition("flag", predicate, by_row == 1, attribute, affirmed, "yes")
    elif negation and is_opposite:
        # What is not on time is late.
        twice = support.adding("flag true|negation=None", f"flag twice|{gap}", anchors=negation.positions)
        yield Condition("flag", predicate, by_row == 1, attribute, twice, "yes")
    denied = support.adding(
        f"flag false|negation={0 if is_opposite else gap}",
        *(f"flag false|{stem}|{scope.form(mention.end - 1)}" for stem in attribute.profile.stems[:2]),
        covered=said,
        anchors=negation.positions if negation and not is_opposite else NOWHERE,
        cost=0.0 if negation or is_opposite else 0.3,
    )
    yield Condition("flag", Not(predicate, keeps_blanks=False), by_row == 0, attribute, denied, "no")


def flags(scope: Scope) -> Iterator[Condition]:
    """ "discontinued products". In "insured and uninsured", each word is a condition of its own."""
    for attribute in (a for a in scope.mentioned if a.profile.truth):
        sides = [m for m in scope.mentions[attribute] if m.extent != "part" and m.how == "exact"][:2]
        if len({m.start - 1 in scope.at("not") for m in sides}) < 2:
            yield from _flag(scope, attribute, support_for(scope, "flag", attribute.value))
            continue
        for side, other in permutations(sides):
            support = support_by_mention(scope, "flag", attribute.value, side)
            yield from _flag(scope, attribute, support._replace(covered=support.covered - other.positions))


def still_open(scope: Scope) -> Iterator[Condition]:
    """ "open tickets", where no status says so and a date of closing is blank."""
    sentence = scope.sentence
    endings = [a for a in scope.own if a.day and a.profile.nodes.column.null_count and _ENDINGS & set(a.profile.stems)]
    for at in (at for at, text in enumerate(sentence.texts) if text == "open" and len(endings) == 1):
        nouns = scope.support.covered | Positions.union(
            m.positions for a in scope.own if a.profile.unique and (not a.day) for m in scope.mentions[a]
        )
        is_a_state = at + 1 in nouns or sentence.word(at - 1) in ("are", "is", "still", "currently")
        is_a_verb = any(text in ("did", "do", "does") for text in sentence.texts[:at])
        is_a_flag = any(a.profile.truth and at in m.positions for a in scope.own for m in scope.mentions[a])
        is_a_name = any(m.start == at and m.end > at + 1 and m.score >= 0.7 for m in scope.linking.all_mentions)
        if is_a_state and not (is_a_verb or is_a_flag or is_a_name or at in scope.linking.best_cells):
            ending = endings[0]
            support = support_for(scope, "blank", ending.value, unnamed_cost=0).settling(Positions.at(at))
            support = support.adding("*blank|any=True", covered=scope.at("missing"))
            yield Condition.of(scope, "blank", IsBlank(ending.expression), ending, support)


def blanks(scope: Scope) -> Iterator[Condition]:
    """ "orders with no ship date", "customers that have an email"."""
    gappy = [a for a in scope.own if a.profile.nodes.column.null_count and a not in scope.mentioned]
    for attribute in (*scope.mentioned, *(gappy[:4] if scope.at("missing") - scope.linking.named else ())):
        blank = IsBlank(attribute.expression)
        lacks = attribute.profile.nodes.column.null_count > 0
        undone = scope.undone(attribute)
        cue = scope.at("missing") or scope.at("not") or undone
        # "skip the ungraded" asks for the rows that have a grade.
        denial = scope.sentence.cue_before(undone.start, ("not",), 1) if undone else None
        if cue and (lacks or scope.at("missing")) and not denial:
            support = support_for(scope, "blank", attribute.value, unnamed_cost=0.3)
            mention = support.uses[0].mention
            near = scope.distance(mention, cue | scope.at("not")) if mention else scope.form(cue.start)
            support = support._replace(named=NOWHERE).adding(
                f"*blank|any={lacks}",
                f"blank|cue {near}",
                covered=scope.at("missing", "not", "filled"),
                anchors=mention.positions if mention else cue,
            )
            yield Condition.of(scope, "blank", blank, attribute, support)
        if lacks and scope.score(attribute) > 0.3 and (denial or not undone):
            support = support_for(scope, "filled", attribute.value)
            support = support._replace(named=NOWHERE).adding(
                "*filled",
                covered=scope.at("filled") | (denial.positions if denial else NOWHERE),
                anchors=support.named,
                cost=0.2,
            )
            yield Condition.of(scope, "filled", Not(blank), attribute, support)
