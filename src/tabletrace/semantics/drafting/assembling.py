"""A declared model, drafted from the tables' definitions, their source's catalogue and what was inferred."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from tabletrace.semantics.declared import (
    MAX_METRICS,
    DeclaredModel,
    DerivedMetric,
    Dimension,
    Measure,
    Metric,
    Model,
    SimpleMetric,
)
from tabletrace.semantics.drafting.defined import defined_metrics
from tabletrace.semantics.drafting.dimensions import dimension_columns, dimension_words, draft_dimension
from tabletrace.semantics.drafting.entities import Entities, TableEntities
from tabletrace.semantics.drafting.flags import Flag, flag_of
from tabletrace.semantics.drafting.guesses import with_guesses
from tabletrace.semantics.drafting.measures import ColumnMetrics, Priority, ProposedMetric, counts
from tabletrace.semantics.drafting.naming import (
    UniqueNames,
    as_label,
    as_name,
    other_names,
    row_words,
    sentences,
    table_words,
    words_of,
)
from tabletrace.semantics.drafting.times import borrowed_time, fiscal_year_start, is_document
from tabletrace.semantics.model import SemanticModel
from tabletrace.semantics.resolving import semantic_model
from tabletrace.semantics.scanning import identifier
from tabletrace.tables.table import Table

_MOST_DIMENSIONS = 50_000
"""Of all the tables together. Each has an equal share."""
_MOST_NOTES = 100


@dataclass
class _Drafted:
    """One table's part of the model."""

    table: Table
    keys: TableEntities
    dimensions: dict[str, Dimension] = field(default_factory=dict)
    time: str | None = None
    flags: dict[str, Flag] = field(default_factory=dict)
    """By their dimensions."""
    proposals: list[ProposedMetric] = field(default_factory=list)
    measures: dict[str, Measure] = field(default_factory=dict)


def draft_model(tables: Sequence[Table], *, row_filters: bool = True) -> DeclaredModel:
    """Each guess says why in its description, and `notes` says what was left out.

    Without `row_filters`, rows that are flagged as deleted or as tests count like any others. Cells are read only to
    match the keys of several tables, and for a table that has no stored inference.
    """
    semantics, notes = with_guesses(semantic_model(tables)), list[str]()
    columns = (column for table in tables for column in dimension_columns(table, semantics.models[table.name]))
    taken = {as_name(words_of(column.name)) for column in columns if column.profile.type != "integer"}
    entities = Entities(semantics, taken, notes)
    drafts = {table.name: _drafted(semantics, table, entities.of[table.name], notes) for table in tables}
    metrics = _named_metrics(list(drafts.values()), notes)
    names, models = UniqueNames(), {}
    for draft in drafts.values():
        name = names.fresh(table_words(draft.table), words_of(draft.table.name) or ("table",), ("table",))
        models[name] = _model(draft, _filters(semantics, draft, drafts) if row_filters else {})
    for draft in drafts.values():
        foreign = {name: each for name, each in draft.keys.entities.items() if each.type == "foreign"}
        for role, entity in draft.keys.roles.items():
            models[names.fresh([role], [role, "role"])] = Model(
                table=draft.table.name,
                label=entity.label,
                entities={role: entity, **foreign},
                dimensions=draft.dimensions,
            )
    more = [f"And {len(notes) - _MOST_NOTES:,} more."] * (len(notes) > _MOST_NOTES)
    return DeclaredModel(
        notes="\n".join([*notes[:_MOST_NOTES], *more]) or None,
        fiscal_year_start=fiscal_year_start(semantics),
        models=models,
        metrics=metrics,
    )


def _drafted(semantics: SemanticModel, table: Table, keys: TableEntities, notes: list[str]) -> _Drafted:
    model, draft = semantics.models[table.name], _Drafted(table, keys)
    names, times = UniqueNames([keys.row, *keys.entities, *keys.roles]), dict[str, str]()
    columns = [c for c in dimension_columns(table, model) if c.name not in keys.columns or c.profile.type != "integer"]
    most = _MOST_DIMENSIONS // len(semantics.tables)
    if len(columns) > most:
        notes.append(f"Of the columns of {table.name}, only the dates, the flags and the first {most} are dimensions.")
    for place, column in enumerate(columns):
        flag = flag_of(table, column)
        if place < most or flag or column.is_date:
            words = dimension_words(table, column, is_alone=len(semantics.tables) == 1)
            name = names.fresh(words, (*words, "column", str(column.index + 1)))
            draft.dimensions[name] = draft_dimension(table, model, column, words)
            times |= {column.name: name} if draft.dimensions[name].grain else {}
            draft.flags |= {name: flag} if flag else {}
    draft.time = times.get(model.time.default_date or "")
    if borrowed := borrowed_time(semantics, table, keys.links):
        words = words_of(borrowed.label or "")
        draft.time = names.fresh(words, (*words, "date"))
        draft.dimensions[draft.time] = borrowed
    draft.proposals = [
        *defined_metrics(table, model, notes),
        *ColumnMetrics(table, model, times, notes).proposals(),
        *counts(table, model, keys.links),
    ]
    return draft


def _named_metrics(drafts: Sequence[_Drafted], notes: list[str]) -> dict[str, Metric]:
    """Also gives each table its measures. A name that several tables want goes to none, unless one has defined it."""
    everything = [(draft, each) for draft in drafts for each in draft.proposals]
    places = {each: place for draft in drafts for place, each in enumerate(draft.proposals)}
    ranked = sorted(everything, key=lambda pair: (pair[1].priority, places[pair[1]]))
    if len(ranked) > MAX_METRICS:
        notes.insert(0, f"{len(ranked) - MAX_METRICS:,} metrics were left out, since a model has {MAX_METRICS:,}.")
    wanted = Counter(words for draft in drafts for words in {each.words for each in draft.proposals})
    defined = {words_of(each.name) for draft in drafts for each in draft.table.definitions.measures}
    unique, names = UniqueNames(), dict[ProposedMetric, str]()
    metrics: dict[ProposedMetric, Metric] = {}
    for draft, each in ranked[:MAX_METRICS]:
        own = row_words(draft.table)
        qualified = (*(word for word in own if word not in each.words), *each.words)
        is_shared = wanted[each.words] > 1 or (each.words in defined and each.priority != Priority.DEFINED)
        if each.priority == Priority.DEFINED or not is_shared:
            name, label, synonyms = unique.fresh(each.words, qualified), each.label, each.synonyms
        else:
            name, label = unique.fresh(qualified), as_label(qualified)
            synonyms = () if each.words in defined else (each.label, *each.synonyms)
        names[each] = name
        said = {"label": label, "synonyms": other_names(label, *synonyms), "description": each.description}
        if each.measure:
            draft.measures[name] = each.measure
            metrics[each] = SimpleMetric.model_validate({"measure": name, "unit": each.unit, **said})
        else:
            expr = each.formula.format(*(identifier(names[part]) for part in each.inputs))
            metrics[each] = DerivedMetric.model_validate({"expr": expr, "unit": each.unit, **said})
    return {names[each]: metrics[each] for _, each in everything if each in names}


def _filters(semantics: SemanticModel, draft: _Drafted, drafts: dict[str, _Drafted]) -> dict[str, str]:
    """By the columns that they test: its own flags, and those of a document that its rows belong to."""
    found = {flag.column: flag.filter(f"{draft.keys.row}__{name}") for name, flag in draft.flags.items()}
    for link in draft.keys.links:
        if link.is_default and is_document(semantics, parent := link.key.parent):
            flags = drafts[parent].flags.items()
            found |= {f"{parent}.{flag.column}": flag.filter(f"{link.entity}__{name}") for name, flag in flags}
    return found


def _model(draft: _Drafted, filters: dict[str, str]) -> Model:
    table, keys, label = draft.table, draft.keys, as_label(table_words(draft.table))
    why = f"Rows that {' or '.join(filters)} marks are left out, going by the name." if filters else None
    dates = [each.label or name for name, each in draft.dimensions.items() if each.grain and name != draft.time]
    is_guessed = draft.time and dates and not table.definitions.default_date_column
    when = f"Dated by {draft.time} rather than by {' or '.join(dates[:5]).lower()}." if is_guessed else None
    return Model(
        table=table.name,
        label=label or None,
        synonyms=other_names(label, *table.definitions.synonyms),
        description=sentences(table.definitions.description or table.schema.caption, why, when),
        filter=tuple(filters.values()),
        time=draft.time,
        primary_entity=None if keys.row in keys.entities else keys.row,
        entities=keys.entities,
        dimensions=draft.dimensions,
        measures=draft.measures,
    )
