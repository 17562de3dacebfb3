"""Taught definitions: laying them over tables, and telling which one a corrected query stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tabletrace.language.linking.names import definition_of
from tabletrace.language.positions import Positions
from tabletrace.language.sentence import Sentence
from tabletrace.lexicon.words import stems
from tabletrace.plans.definitions import check_definitions
from tabletrace.plans.errors import DefinitionError
from tabletrace.plans.sql import quoted
from tabletrace.query import tree
from tabletrace.query.building import all_of
from tabletrace.query.meaning import in_its_unit, is_converted, with_taught_measures
from tabletrace.query.sql import operand, sql_of
from tabletrace.query.walking import columns_in, find, restricted
from tabletrace.semantics.model import SemanticModel
from tabletrace.skills.corrections.correction import TaughtTable, Term
from tabletrace.skills.corrections.template import Slotted
from tabletrace.skills.corrections.wording import Parsed
from tabletrace.tables.definitions import ColumnDefinition, Definitions, Measure
from tabletrace.tables.table import Table

_LONGEST_PHRASE = 4
_LONGEST_QUOTED_CELL = 32


def is_overruled(term: Term, table: Table) -> bool:
    """Whether the table's own columns or definitions say what the phrase means."""
    definitions = table.definitions
    if not term.phrase:
        return definitions.default_date_column is not None
    names = [column.name for column in table.columns]
    names += [name for measure in definitions.measures for name in (measure.name, *measure.synonyms)]
    names += [name for column in definitions.columns.values() for name in (*column.synonyms, *column.labels.values())]
    return stems(term.phrase) in map(stems, names)


def with_term(table: Table, term: Term) -> Table:
    """Raises DefinitionError if the term does not fit this version of the table."""
    defined = table.definitions
    if not term.phrase:
        check_definitions(table, Definitions(default_date_column=term.column))
        changes: dict[str, object] = {"default_date_column": term.column}
    elif term.column:
        check_definitions(table, Definitions(columns={term.column: ColumnDefinition()}))
        column = definition_of(table, term.column)
        column = column.model_copy(update={"synonyms": [*column.synonyms, term.phrase]})
        others = {name: found for name, found in defined.columns.items() if name.lower() != term.column.lower()}
        changes = {"columns": {**others, term.column: column}}
    else:
        measure = Measure(name=term.phrase, expression=term.meaning, origin="taught")
        named = any(each.name.lower() in term.meaning.lower() for each in defined.measures)
        check_definitions(table, Definitions(measures=[*(defined.measures if named else ()), measure]))
        changes = {"measures": [*defined.measures, measure]}
    return replace(table, definitions=defined.model_copy(update=changes))


def is_used(term: Term, query: tree.Query) -> bool:
    if term.column is None:
        return any(metric.name == term.phrase for metric in find(query, tree.Metric, nested=True))
    within = query if term.phrase else (*find(query, tree.During, nested=True), *find(query, tree.DatePart))
    return any(column.name.lower() == term.column.lower() for column in find(within, tree.Column, nested=True))


def is_aggregated_again(term: Term, text: str, query: tree.Query, model: SemanticModel) -> bool:
    """Whether it asks for "the total basket", say, where "basket" stands for an average."""
    metrics = tuple(metric for metric in find(query, tree.Metric) if metric.name == term.phrase and metric.is_aggregate)
    own = {each.function for each in find(with_taught_measures(model, metrics), tree.Aggregate)}
    cues = {"average", "median", "deviation", "sum", *(() if query.top or query.dimensions else ("max", "min"))}
    asked = {cue for cue in cues if Sentence(text).at(cue) and not Sentence(term.phrase).at(cue)}
    return bool(metrics and asked - own - ({"sum"} if own <= {"count", "distinct"} else set()))


def is_fit_for_a_prompt(term: Term) -> bool:
    """A condition may quote a cell, and a cell of more than a few words could be read as an instruction."""
    texts = (term.expression or "").replace("''", "").split("'")[1::2]
    return all(len(text) <= _LONGEST_QUOTED_CELL and len(stems(text)) <= 3 for text in texts)


def _named(parsed: Parsed) -> tuple[Positions, Positions]:
    """The words that name tables, and those that spell out columns."""
    linking = parsed.linking
    tables = Positions.union(m.positions for found in linking.table_mentions.values() for m in found if m.score >= 0.7)
    return tables, Positions.union(m.positions for m in linking.all_mentions if m.how == "exact" and m.extent != "part")


def leaves_unknown_words(term: Term, parsed: Parsed) -> bool:
    sentence = parsed.linking.sentence
    unknown = parsed.open_words - Positions.union((sentence.cued, *_named(parsed)))
    return any(sentence.words[at].stem not in stems(term.phrase) for at in unknown)


def own_phrases(parsed: Parsed) -> list[Positions]:
    """The runs of words that could be the user's own, the likeliest first."""
    sentence, (tables, spelt) = parsed.linking.sentence, _named(parsed)
    unknown = parsed.open_words - (sentence.cued | spelt | tables)
    whole = sentence.phrases(parsed.open_words - sentence.at("wh", "count") - tables)
    # Jargon may be made of everyday words, which the planner knows as something else.
    everyday = sentence.phrases(parsed.open_words & sentence.at("filler", "verb", "rows", "figure_name") - tables)
    unnamed = [phrase for phrase in (*everyday, *whole) if not phrase.overlaps(spelt)]
    found = [*(phrase for phrase in whole if phrase.overlaps(unknown)), *sentence.phrases(unknown), *unnamed]
    # "Net revenue" is a name of its own, though a column is called Revenue.
    found += [phrase for phrase in whole if phrase.overlaps(spelt) and phrase.overlaps(sentence.at("net", "gross"))]
    return [phrase for phrase in dict.fromkeys(found) if len(phrase) <= _LONGEST_PHRASE]


def possible_terms(parsed: Parsed, slotted: Slotted, model: SemanticModel) -> Iterator[Term]:
    """What a phrase of the question may have stood for in a query, the most general meaning first."""
    query, sentence = with_taught_measures(model, slotted.query), parsed.linking.sentence
    linking, phrases = parsed.linking, own_phrases(parsed)
    if len(slotted.used) < len(parsed.wording.slots):
        return  # What that slot did for the query would become a part of the definition.
    measure = query.measures[0].expression if len(query.measures) == 1 else None
    aggregates = list(find(measure, tree.Aggregate))
    amounts = list(dict.fromkeys(each.of for each in aggregates if each.of))
    named = {profile.name for profile, found in linking.columns.items() if any(m.score >= 1 for m in found)}
    clear = [(profile.name, m) for profile, found in linking.columns.items() for m in found if m.score >= 0.7]
    cells = {
        nodes.column.name for nodes, found in linking.cells.items() if any(linking.strength(c) >= 0.7 for c in found)
    }

    def is_unsaid(test: tree.Expression | None) -> bool:
        """Whether no other words of the question could have given it."""
        columns = {column.name for column in columns_in(test)}
        is_said = columns and columns <= cells.union(name for name, _ in clear)
        return bool(test) and not slotted.is_from_a_slot(test) and not is_said

    tests = list(filter(is_unsaid, query.predicates))
    marks = [each.where for each in aggregates if is_unsaid(each.where)]
    dates = [test.subject for test in find(query, tree.During)]

    def is_named_elsewhere(meaning: tree.Expression, phrase: Positions) -> bool:
        """In "lines per order" the column Order ID has a word of its own, and "lines" does not mean it."""
        columns = {column.name for column in columns_in(meaning)}
        return bool(phrase and columns) and columns <= {name for name, m in clear if not m.positions.overlaps(phrase)}

    def terms(meanings: Sequence[tree.Expression | None], said: Sequence[Positions]) -> Iterator[Term]:
        for meaning in filter(None, meanings):
            tables = {each.table for each in columns_in(meaning)} or {query.source.table}
            if len(tables) == 1 and not any(find(meaning, tree.Query, nested=True)):
                table_id = TaughtTable.of(model.tables[tables.pop()]).id
                is_a_name = isinstance(meaning, tree.Column) and meaning not in (*tests, *marks)
                means = {"column": meaning.name} if isinstance(meaning, tree.Column) and is_a_name else {}
                means = means or {"expression": _sql(meaning, model)}
                own = (each for each in said if not is_named_elsewhere(meaning, each))
                yield from (
                    Term(phrase=sentence.quote(each) if each else "", table_id=table_id, **means) for each in own
                )

    if tests:
        condition = all_of(tests)
        # In "firm freight" the condition is "firm". Where no part of the phrase names the amount, it is both.
        yield from terms([condition], sorted(phrases, key=len))
        cases = [tree.Case((tree.Branch(condition, amount),)) for amount in amounts[:1]]
        yield from terms([*cases, measure and restricted(measure, condition)], phrases)
        return
    shown = [output.expression for output in (*query.dimensions, *query.columns)]
    others = [column for column in find((*shown, *dates), tree.Column) if column.name not in named]
    yield from terms([*marks[:1], *amounts[: len(amounts) == 1], *others, measure], phrases)
    if not phrases:
        yield from terms([date for date in dates if date in others], [Positions()])


def _sql(expression: tree.Expression, model: SemanticModel) -> str:
    def resolve(node: tree.Expression) -> str | None:
        if isinstance(node, tree.Column) and is_converted(model, node):
            return operand(in_its_unit(model, node), resolve)
        return quoted(node.name) if isinstance(node, tree.Column | tree.Metric) else None

    return sql_of(expression, resolve)


def with_terms(tables: Sequence[Table], terms: Sequence[Term]) -> tuple[list[Table], list[Term]]:
    """The tables with the terms that fit them and that nothing overrules, and those terms. The first has precedence."""
    found, applied = {TaughtTable.of(table).id: table for table in tables}, []
    for term in terms:
        rivals = found.values() if term.phrase else [found[term.table_id]]
        if not any(is_overruled(term, table) for table in rivals):
            try:
                found[term.table_id] = with_term(found[term.table_id], term)
            except DefinitionError:
                continue
            applied.append(term)
    return list(found.values()), applied
