"""What the planner tells a user about a reading: what it assumed, what it left out, and what the tables lack."""

from collections.abc import Iterator

from tabletrace.builtin.doubts import denials, doubts, notations
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.support import Use
from tabletrace.builtin.loose_ends import LooseEnds, missing_ratio
from tabletrace.builtin.qualifiers import dropped_qualifiers, opposite_figure
from tabletrace.language.linking.grounding import Grounding
from tabletrace.lexicon.words import first_of, span, union
from tabletrace.tables.table import Note

_LISTED_COLUMNS = 25
_CHOSEN_FOR = {
    "measured": "the figure",
    "sorted": "the order",
    "dated": "the date",
    "read": "the answer",
    "key": "the grouping",
    "ranked key": "the grouping",
    "compared": "the comparison",
    "equal": "the comparison",
    "than row": "the comparison",
    "left": "the comparison",
    "right": "the comparison",
    "contrasted": "the date",
    "matched": "the text match",
    "blank": "what is missing",
}


def _column_choice(candidate: Candidate, use: Use) -> str | None:
    scope, attribute, mention = candidate.scope, use.attribute, use.mention
    if use.role == "cell":
        others = {
            id(link.nodes.column)
            for links in scope.grounding.cells.values()
            for link in links
            if link.extent == "whole"
            and any(link.positions == c.support.anchors for c in candidate.rows.conditions if c.attribute is attribute)
        }
        return (
            f"Several columns hold that value; filtered on {attribute.name}."
            if len(others) > 1 and not mention
            else None
        )
    if mention:
        is_plain = mention.how == "exact" and mention.extent != "part"
        return None if is_plain else f'Took "{scope.sentence.quote(mention.positions)}" as the column {attribute.name}.'
    if attribute in scope.dates and len(scope.dates) == 1:
        return None
    purpose = "the date" if attribute in scope.dates and use.role != "read" else _CHOSEN_FOR.get(use.role)
    return (
        f"Used {attribute.name} for {purpose}." if purpose and not (attribute.is_label and use.role == "read") else None
    )


def assumptions(candidate: Candidate) -> tuple[Note, ...]:
    support, frame = candidate.support, candidate.rows.frame
    messages = [*(_column_choice(candidate, use) for use in support.uses), *support.assumptions, *doubts(candidate)]
    messages += [note for note, _ in (*notations(candidate), *denials(candidate))]
    grounding = candidate.scope.grounding
    messages += [f"Took {_quoted(grounding, grounding.waived)} as no filter."] if grounding.waived else []
    for link in (link for use in support.uses for link in use.attribute.path if not link.declared):
        messages.append(f"Matched {link.child.name} to {link.parent.name} of {link.parent_graph.table.name}.")
    if len(grounding.tables) > 1 and not candidate.scope.table_mention:
        messages.append(f"Used the rows of {frame.source}.")
    return tuple(Note(code="assumed", message=message) for message in dict.fromkeys(messages) if message)


def _quoted(grounding: Grounding, positions: int) -> str:
    return ", ".join(f'"{grounding.sentence.quote(phrase)}"' for phrase in grounding.sentence.phrases(positions))


def warnings(grounding: Grounding, ends: LooseEnds, qualifiers: int, doubts_the_unknown: bool) -> Iterator[Note]:
    if qualifiers:
        yield Note(code="unused_qualifier", message=f"The answer takes no account of {_quoted(grounding, qualifiers)}.")
    if ends.values:
        yield Note(
            code="unused_value", message=f"The plan does not use {_quoted(grounding, ends.values)} from the question."
        )
    if ends.negations:
        yield Note(
            code="unused_negation", message=f"The plan does not use the negation {_quoted(grounding, ends.negations)}."
        )
    if columns := ends.columns & ~qualifiers:
        yield Note(
            code="unused_column",
            message=f"The question names {_quoted(grounding, columns)}, which the plan does not use.",
        )
    if (unknown := ends.unknown & ~qualifiers) and doubts_the_unknown:
        yield Note(
            code="unknown_words",
            message=f"No column or value matches {_quoted(grounding, unknown)}, so the plan does not use it.",
        )


def no_change(grounding: Grounding, positions: int) -> str:
    said = _quoted(grounding, positions)
    return f'It is not clear what {said} compares. Name a figure and two periods, as in "sales from 2023 to 2024".'


def cannot_work_out(grounding: Grounding, positions: int) -> str:
    said = _quoted(grounding, positions)
    return f"The built-in planner cannot work out {said} here. A model or a plan of your own may be able to."


def _columns(grounding: Grounding) -> str:
    names = list(dict.fromkeys(column.name for table in grounding.tables for column in table.columns))
    more = f" and {len(names) - _LISTED_COLUMNS} more" if len(names) > _LISTED_COLUMNS else ""
    return f"The columns are: {', '.join(names[:_LISTED_COLUMNS])}{more}."


def lacks(grounding: Grounding, positions: int) -> str:
    """Says that the tables have nothing for these words, or for the question as a whole, and what they do have."""
    columns = _columns(grounding)
    if not positions:
        return f"The question could not be matched to the data. {columns}"
    subject = "The table has" if len(grounding.tables) == 1 else "The tables have"
    return f"{subject} no column or value for {_quoted(grounding, positions)}. {columns}"


def too_unsure(grounding: Grounding) -> str:
    return f"No reading of the question is likely to be right. Try the table's own words. {_columns(grounding)}"


def _held(grounding: Grounding) -> int:
    """The words that the tables do have, as a header or a cell."""
    cells = union(link.positions for link in grounding.best_cells.values() if grounding.strength(link) >= 0.7)
    headers = union(m.positions for m in grounding.all_mentions if m.how == "exact" and m.score >= 0.5)
    return grounding.named | headers | cells


def _with_its_noun(candidate: Candidate, lacking: int) -> int:
    """ "electricity cost" is missing as a whole, even where some other cost is there. A missing name stands alone."""
    sentence = candidate.scope.sentence
    modifiers = lacking & ~sentence.capitalised & sentence.real
    nouns = [use.mention.positions for use in candidate.support.uses if use.mention and use.role != "cell"]
    nouns += [cue.positions for cue in sentence.named("rate", "day")]
    nouns += [1 << at for at, text in enumerate(sentence.texts) if text in ("cost", "costs", "spend", "score")]
    return lacking | union(
        noun for noun in nouns if modifiers << 1 & noun and not sentence.word(first_of(noun)).endswith("ed")
    )


def _absent_values(grounding: Grounding, positions: int) -> int:
    """The whole of a code, such as INV-9004 or FY19, of which the tables have only a part."""
    sentence, found = grounding.sentence, 0
    for at in range(1, len(sentence.words)):
        is_a_code = sentence.word(at - 1).isalpha() and sentence.word(at).isdecimal() and sentence.gap(at) in ("", "-")
        if is_a_code and positions & (code := span(at - 1, at + 1)) and code & ~_held(grounding):
            found |= code
    return found


def refusal(grounding: Grounding, candidate: Candidate | None, ends: LooseEnds | None) -> str:
    if not (candidate and ends):
        return lacks(grounding, 0)
    if whole := missing_ratio(candidate) or opposite_figure(candidate):
        return lacks(grounding, whole)
    sentence, held = grounding.sentence, _held(grounding)
    qualifiers = dropped_qualifiers(candidate, ends.unknown) & ~held
    # A noun is more likely to be missing than the verb beside it.
    verbs = union(1 << at for at, text in enumerate(sentence.texts) if text.endswith(("ed", "ing", "ly")))
    telling = ends.concepts | sentence.capitalised | ~verbs
    unknown = sentence.phrases(ends.unknown & ~held)
    lacking = union(phrase for phrase in unknown if phrase & telling) | qualifiers & ~sentence.at("not", "plus")
    loosely = union(use.mention.positions for use in candidate.support.uses if use.mention and use.mention.score < 0.7)
    unused = sentence.everything & ~candidate.covered & ~sentence.common
    figures = union(q.positions for q in grounding.quantities) | union(p.positions for p in grounding.periods)
    lacking = lacking or union(unknown) or loosely & ~held & ~sentence.at("sum", "count", "wh")
    if lacking := lacking or (0 if ends.values else unused & ~held & ~sentence.cued & ~figures):
        return lacks(grounding, _with_its_noun(candidate, lacking))
    if absent := _absent_values(grounding, ends.values | loosely):
        return lacks(grounding, absent)
    if left := ends.values or unused & (held | ~sentence.cued) or loosely & ~sentence.at("sum", "wh") or unused:
        return f"It is not clear how to use {_quoted(grounding, left)}. {_columns(grounding)}"
    return lacks(grounding, 0)
