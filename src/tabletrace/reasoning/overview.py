"""The tables as a prompt shows them: in full what may matter to the question, and the rest by name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz import fuzz

from tabletrace.language.linking.cells import LinkedCell, linked_cells
from tabletrace.lexicon.lists import runs
from tabletrace.lexicon.words import name_words, stem
from tabletrace.llm.tokens import estimate_tokens
from tabletrace.plans.engine import Run
from tabletrace.reasoning.coverage import is_a_header, names_any
from tabletrace.reasoning.omissions import PLAIN
from tabletrace.reasoning.quoting import inert, literal, name
from tabletrace.reasoning.subject import column_words, title_words, words_of
from tabletrace.reasoning.table_text import (
    WHOLE_TABLE_CELLS,
    WHOLE_TABLE_ROWS,
    TableView,
    as_typed,
    describe_columns,
    describe_table,
    fitting,
    rows_text,
)
from tabletrace.reasoning.tabrouge import tokenize
from tabletrace.semantics.resolving import semantic_model
from tabletrace.tables.formats import TableFormat
from tabletrace.tables.table import Column, Table

_MOST_TABLES = 5
_MOST_CELLS = 10
_MOST_NEAR_CELLS = 4
_LEAST_TABLE_TOKENS = 150
_SMALL_TABLE_TOKENS = 250
_LISTED_TOKENS = 900
_CELL_CHARACTERS = 120
_ALIKE = 75
_CODE_LETTERS = 3


@dataclass(frozen=True)
class Overview:
    text: str
    is_partial: bool
    """Whether some columns are shown by name alone, or not at all."""


def view_tables(run: Run, question: str, tables: Sequence[Table]) -> list[TableView]:
    views, model = [], semantic_model(tables)
    asked = {word for word in tokenize(question) if word not in PLAIN}
    headers = {stem(word) for word in title_words(tables) | column_words(tables)}
    for place, table in enumerate(tables):
        window = max(3, min(WHOLE_TABLE_ROWS, WHOLE_TABLE_CELLS // len(table.columns)))
        first_rows = as_typed(run.state([], window, table=place), [table])
        cells = [cell for cell in linked_cells(question, table) if _is_named(cell, question, headers)]
        scores = {column.name: _relevance(table, column, asked, cells, question) for column in table.columns}
        views.append(TableView(table, first_rows, cells, list(model.parents_of(table.name)), scores))
    return views


def overview(views: Sequence[TableView], question: str, format: TableFormat, tokens: int, most: int) -> Overview:
    """Takes about `tokens`, and up to `most` to show a lone table whole or to list the columns of many."""
    ranked = _by_need(views, question)
    count = max(1, min(_MOST_TABLES, tokens // _LEAST_TABLE_TOKENS))
    shown, others = ranked[:count], ranked[count:]
    listed = list(_listed(others, min(_LISTED_TOKENS, max(most - tokens, tokens // 5))))
    tokens = min(tokens, most - estimate_tokens("\n".join(listed)))
    texts: dict[str, str] = {}
    is_partial = bool(others)
    # The narrow ones come first, and leave what they do not use to the wide ones.
    for place, view in enumerate(sorted(shown, key=lambda view: len(view.table.columns))):
        share = tokens // (len(shown) - place)
        whole = most if len(views) == 1 else min(share, _SMALL_TABLE_TOKENS)
        texts[view.table.name], is_cut = describe_table(view, question, format, share, whole, len(views) == 1)
        tokens -= estimate_tokens(texts[view.table.name])
        is_partial |= is_cut
    first = [] if views[0] in shown else [f'The first table is "{inert(views[0].table.name)}".']
    parts = [*(texts[view.table.name] for view in views if view in shown), "\n".join([*listed, *first])]
    return Overview("\n\n".join(filter(None, parts)), is_partial)


def described(views: Sequence[TableView], names: Sequence[str], question: str, format: TableFormat, tokens: int) -> str:
    """The tables and columns that the model has asked to see."""
    wanted = {each.strip('`"').casefold() for each in names}
    whole = [view for view in views if view.table.name.casefold() in wanted]
    share = tokens // (len(whole) + 1)
    parts = [describe_table(view, question, format, share, share, False)[0] for view in whole]
    for table in (view.table for view in views):
        columns = [c for c in table.columns if wanted & {c.name.casefold(), f"{table.name}.{c.name}".casefold()}]
        parts += [f'In "{inert(table.name)}":', *describe_columns(table, columns)] if columns else []
    return "\n".join(fitting(parts, tokens))


def describe_links(views: Sequence[TableView], question: str, tokens: int) -> list[str]:
    """The cells that the question has in full, and then a few that are near its other words."""
    cells = [(view, cell) for view in views for cell in view.linked]
    exact = [(view, cell) for view, cell in cells if _is_exact(cell, question)]
    taken = words_of(cell.text for _, cell in exact)
    asked = set(tokenize(question)) - PLAIN
    near = [pair for pair in cells if pair not in exact and not set() < words_of([pair[1].text]) & asked <= taken]
    exact.sort(key=lambda pair: -len(tokenize(pair[1].text)))
    lines = (
        f"{name(cell.column)} = {literal(cell.text, _CELL_CHARACTERS)} ({rows_text(cell.row_count)}"
        + (f" of {inert(view.table.name)})" if len(views) > 1 else ")")
        for view, cell in [*exact, *near[:_MOST_NEAR_CELLS]][:_MOST_CELLS]
    )
    return fitting(lines, tokens)


def _is_exact(cell: LinkedCell, question: str) -> bool:
    return set(map(stem, tokenize(cell.text))) <= set(map(stem, tokenize(question)))


def _is_named(cell: LinkedCell, question: str, headers: set[str]) -> bool:
    """A stop word, or a word of a header, is no part of a cell's name unless the question has all of that name."""
    asked, own = tokenize(question), tokenize(cell.text)
    if set(own) <= PLAIN:
        return cell.text in question and not cell.text.islower() and not question.startswith(cell.text + " ")
    if cell.text.isupper() and len(cell.text) <= _CODE_LETTERS and {stem(word) for word in own} <= headers:
        # The ID of "its ID" is no code for Idaho, unless the question also names the column that holds it.
        return any(word.text in asked and word.text not in own for word in name_words(cell.column)[-1:])
    if _is_exact(cell, question) or "".join(own) in ("".join(run) for _, _, run in runs(asked)):
        return True
    telling = [word for word in asked if word.isalpha() and word not in PLAIN and stem(word) not in headers]
    initials = "".join(word[0] for word in own if word not in PLAIN)
    capitalised = words_of(word for word in question.split()[1:] if not word.islower())
    return initials in asked or any(_is_near(said, own, said in capitalised) for said in telling)


def _is_near(said: str, own: Sequence[str], is_capitalised: bool) -> bool:
    """A word in small letters may misspell or start a name. A kind of thing, such as "company", does not end one."""
    if is_capitalised:
        return any(word.startswith(said) or fuzz.ratio(said, word) >= _ALIKE for word in own)
    if len(said) <= _CODE_LETTERS:
        return any(stem(said) == stem(word) for word in own)
    is_alike = any(fuzz.ratio(said, word) >= _ALIKE for word in (own[:1] if is_a_header(said) else own))
    return is_alike or any(word.startswith(said) for word in own[:1])


def _relevance(table: Table, column: Column, asked: set[str], cells: Sequence[LinkedCell], question: str) -> float:
    """From 1 where the question names the column in full or one of its cells, and under 0.3 where nothing does."""
    defined = table.definitions.columns.get(column.name)
    stems, score = set(map(stem, asked)), 0.0
    for words in (words_of([text]) for text in (column.name, *(defined.synonyms if defined else ()))):
        if said := sum(stem(word) in stems for word in words):
            score = max(score, 0.5 + said / len(words) / 2)
        elif len(table.columns) <= WHOLE_TABLE_CELLS and any(names_any(word, words) for word in asked):
            score = max(score, 0.4)
    score += max((1 if _is_exact(cell, question) else 0.3 for cell in cells if cell.column == column.name), default=0)
    # A name says all that there is to say of most numbers, but not how a label or a date is written.
    has_few_labels = column.type in ("text", "boolean") and column.distinct_count <= len(column.examples)
    return score + (0.2 if has_few_labels or column.type in ("date", "datetime") else 0)


def _by_need(views: Sequence[TableView], question: str) -> list[TableView]:
    """The tables that the question points at, each followed by those that join it to the ones before."""
    scores = {view: _score(view, question) for view in views}
    ranked = sorted(views, key=lambda view: -scores[view])
    chosen: list[TableView] = []
    for view in ranked:
        if view not in chosen:
            chosen += [view, *_between(view, chosen, views)]
    return chosen


def _score(view: TableView, question: str) -> float:
    table, asked = view.table, [word for word in tokenize(question) if word not in PLAIN]
    keys = {key.column for key in view.keys}
    best = sorted((score / (2 if column in keys else 1) for column, score in view.relevance.items()), reverse=True)
    title = words_of([table.name, *table.definitions.synonyms])
    measures = words_of(text for measure in table.definitions.measures for text in (measure.name, *measure.synonyms))
    named = sum(1 if stem(word) in set(map(stem, title | measures)) else 0.3 * names_any(word, title) for word in asked)
    # Most questions are about a table of facts, which is one that has keys to several others.
    return sum(score for score in best[:2] if score >= 0.3) + min(named, 1.5) + 0.2 * min(len(keys), 5)


def _between(view: TableView, chosen: Sequence[TableView], views: Sequence[TableView]) -> list[TableView]:
    """The tables on the shortest chain of keys from one to any that is chosen."""
    paths, seen = [[view]], [view]
    for path in paths:
        for other in views:
            if other not in seen and _are_joined(path[-1], other):
                if other in chosen:
                    return path[1:]
                seen.append(other)
                paths.append([*path, other])
    return []


def _are_joined(one: TableView, other: TableView) -> bool:
    return any(key.parent == b.table.name for a, b in ((one, other), (other, one)) for key in a.keys)


def _listed(views: Sequence[TableView], tokens: int) -> Iterator[str]:
    """The first tables with their columns' names, as far as those fit, and then the names of the rest."""
    names = fitting((f'"{inert(view.table.name)}"' for view in views), tokens)
    columns = (", ".join(inert(column.name) for column in view.table.columns) for view in views)
    lines = [f"Table {table}: {listed}" for table, listed in zip(names, columns, strict=False)]
    lines = fitting(lines, tokens) if len(names) == len(views) else []
    yield from lines
    if rest := names[len(lines) :]:
        yield f"Other tables: {', '.join(rest)}" + (", …" if len(names) < len(views) else "")
