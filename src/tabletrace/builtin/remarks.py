"""What the planner tells a user about a reading: what it assumed, what it left out, and what the tables lack."""

from collections.abc import Iterator

from tabletrace.builtin.doubts import denials, notations
from tabletrace.builtin.grammar.candidates import Candidate
from tabletrace.builtin.grammar.support import Use
from tabletrace.builtin.qualifiers import opposite_measure
from tabletrace.builtin.unmatched import UnmatchedWords, missing_ratio
from tabletrace.language.linking.schema import SchemaLinking
from tabletrace.language.positions import NOWHERE, Positions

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
            for links in scope.linking.cells.values()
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


def assumptions(candidate: Candidate) -> list[str]:
    support, view = candidate.support, candidate.rows.view
    messages = [*(_column_choice(candidate, use) for use in support.uses), *support.assumptions]
    messages += candidate.notes_on_grain
    messages += [note for note, is_unclear in (*notations(candidate), *denials(candidate)) if not is_unclear]
    linking = candidate.scope.linking
    messages += [f"Took {_quoted(linking, linking.waived)} as no filter."] if linking.waived else []
    for link in (link for use in support.uses for link in use.attribute.path if link.relationship.origin == "inferred"):
        messages.append(f"Matched {link.child.name} to {link.parent.name} of {link.parent_graph.table.name}.")
    if len(linking.tables) > 1 and not candidate.scope.table_mention:
        messages.append(f"Used the rows of {view.source.table}.")
    return [message for message in dict.fromkeys(messages) if message]


def _quoted(linking: SchemaLinking, positions: Positions) -> str:
    return ", ".join(f'"{linking.sentence.quote(phrase)}"' for phrase in linking.sentence.phrases(positions))


def left_out(linking: SchemaLinking, unmatched: UnmatchedWords, qualifiers: Positions) -> Iterator[str]:
    """The parts of the question that change its answer, and that a reading does without."""
    if qualifiers:
        yield f"The answer takes no account of {_quoted(linking, qualifiers)}."
    if unmatched.values:
        yield f"The plan does not use {_quoted(linking, unmatched.values)} from the question."
    if unmatched.negations:
        yield f"The plan does not use the negation {_quoted(linking, unmatched.negations)}."
    if measures := unmatched.measures - qualifiers:
        yield f"The question names {_quoted(linking, measures)}, which the plan does not use."


def passed_over(
    linking: SchemaLinking, unmatched: UnmatchedWords, qualifiers: Positions, doubts_the_unknown: bool
) -> list[str]:
    """The words that a reading does without, and that most often only describe what it gives."""
    found = []
    if columns := unmatched.columns - unmatched.measures - qualifiers:
        found.append(f"The question names {_quoted(linking, columns)}, which the plan does not use.")
    if (unknown := unmatched.unknown - qualifiers) and doubts_the_unknown:
        found.append(f"No column or value matches {_quoted(linking, unknown)}, so the plan does not use it.")
    return found


def no_change(linking: SchemaLinking, positions: Positions) -> str:
    said = _quoted(linking, positions)
    return f'It is not clear what {said} compares. Name a figure and two periods, as in "sales from 2023 to 2024".'


def cannot_work_out(linking: SchemaLinking, positions: Positions) -> str:
    said = _quoted(linking, positions)
    return f"The built-in planner cannot work out {said} here. A model or a plan of your own may be able to."


def _columns(linking: SchemaLinking) -> str:
    names = list(dict.fromkeys(column.name for table in linking.tables for column in table.columns))
    more = f" and {len(names) - _LISTED_COLUMNS} more" if len(names) > _LISTED_COLUMNS else ""
    return f"The columns are: {', '.join(names[:_LISTED_COLUMNS])}{more}."


def lacks(linking: SchemaLinking, positions: Positions) -> str:
    """Says that the tables have nothing for these words, or for the question as a whole, and what they do have."""
    columns = _columns(linking)
    if not positions:
        return f"The question could not be matched to the data. {columns}"
    subject = "The table has" if len(linking.tables) == 1 else "The tables have"
    return f"{subject} no column or value for {_quoted(linking, positions)}. {columns}"


def too_unsure(linking: SchemaLinking) -> str:
    return f"No reading of the question is likely to be right. Try the table's own words. {_columns(linking)}"


def _held(linking: SchemaLinking) -> Positions:
    """The words that the tables do have, as a header or a cell."""
    cells = Positions.union(link.positions for link in linking.best_cells.values() if linking.strength(link) >= 0.7)
    headers = Positions.union(m.positions for m in linking.all_mentions if m.how == "exact" and m.score >= 0.5)
    return linking.named | headers | cells


def _with_its_noun(candidate: Candidate, lacking: Positions) -> Positions:
    """ "electricity cost" is missing as a whole, even where some other cost is there. A missing name stands alone."""
    sentence = candidate.scope.sentence
    modifiers = lacking - sentence.capitalised & sentence.real
    nouns = [use.mention.positions for use in candidate.support.uses if use.mention and use.role != "cell"]
    nouns += [cue.positions for cue in sentence.named("rate", "day")]
    nouns += [Positions.at(at) for at, text in enumerate(sentence.texts) if text in ("cost", "costs", "spend", "score")]
    return lacking | Positions.union(
        noun for noun in nouns if modifiers.shifted(1).overlaps(noun) and (not sentence.word(noun.start).endswith("ed"))
    )


def _absent_values(linking: SchemaLinking, positions: Positions) -> Positions:
    """The whole of a code, such as INV-9004 or FY19, of which the tables have only a part."""
    sentence, found = linking.sentence, NOWHERE
    for at in range(1, len(sentence.words)):
        is_a_code = sentence.word(at - 1).isalpha() and sentence.word(at).isdecimal() and sentence.gap(at) in ("", "-")
        if is_a_code and positions.overlaps(code := Positions.span(at - 1, at + 1)) and code - _held(linking):
            found |= code
    return found


def refusal(linking: SchemaLinking, candidate: Candidate | None, unmatched: UnmatchedWords | None) -> str:
    if not (candidate and unmatched):
        return lacks(linking, NOWHERE)
    if whole := missing_ratio(candidate) or opposite_measure(candidate):
        return lacks(linking, whole)
    sentence, held = linking.sentence, _held(linking)
    qualifiers = unmatched.qualifiers - held
    # A noun is more likely to be missing than the verb beside it.
    verbs = Positions.of(at for at, text in enumerate(sentence.texts) if text.endswith(("ed", "ing", "ly")))
    telling = unmatched.concepts | sentence.capitalised | (sentence.everything - verbs)
    unknown = sentence.phrases(unmatched.unknown - held)
    lacking = Positions.union(phrase for phrase in unknown if phrase.overlaps(telling)) | qualifiers - sentence.at(
        "not", "plus"
    )
    loosely = Positions.union(
        use.mention.positions for use in candidate.support.uses if use.mention and use.mention.score < 0.7
    )
    unused = sentence.everything - candidate.covered - sentence.common
    figures = Positions.union(q.positions for q in linking.quantities) | Positions.union(
        p.positions for p in linking.periods
    )
    lacking = lacking or Positions.union(unknown) or loosely - held - sentence.at("sum", "count", "wh")
    if lacking := lacking or (NOWHERE if unmatched.values else unused - held - sentence.cued - figures):
        return lacks(linking, _with_its_noun(candidate, lacking))
    if absent := _absent_values(linking, unmatched.values | loosely):
        return lacks(linking, absent)
    if (
        left := unmatched.values
        or unused & (held | (sentence.everything - sentence.cued))
        or loosely - sentence.at("sum", "wh")
        or unused
    ):
        return f"It is not clear how to use {_quoted(linking, left)}. {_columns(linking)}"
    return lacks(linking, NOWHERE)
