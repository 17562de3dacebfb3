"""What a new version or a rollback did to each sheet, and what no longer works."""

from collections.abc import Iterator, Sequence

from tabletrace.caveats.taught import broken_terms
from tabletrace.plans.errors import shown
from tabletrace.query.metrics.reading import read_model
from tabletrace.saved.changes import as_defined, check_columns
from tabletrace.saved.template import SavedError
from tabletrace.semantics.declared import ModelError
from tabletrace.store.sheet_matching import general_type
from tabletrace.store.store import Store
from tabletrace.store.tables import Renewal, StoredTable, TableVersion
from tabletrace.tables.table import Column
from tabletrace_app.changes.misfits import described, misfits_of
from tabletrace_app.jobs.corrections import corrections_of
from tabletrace_app.schemas.tables import Table
from tabletrace_app.schemas.versions import Breakage, ColumnChange, SheetChange, SheetStatus


def reported(store: Store, workspace: str, stored: StoredTable, renewals: Sequence[Renewal]) -> Table:
    changes = [_change(store, workspace, stored, each) for each in renewals]
    return described(store, workspace, stored).model_copy(update={"changes": changes})


def _change(store: Store, workspace: str, target: StoredTable, renewal: Renewal) -> SheetChange:
    before, after = renewal.before, renewal.after
    columns = list(_column_changes(before.schema.columns, after.schema.columns)) if before else []
    siblings = [each for each in (target.content.id, *target.siblings) if each != after.id]
    stored = StoredTable(after, siblings, target.revision, target.created_at, target.updated_at)
    broken = [
        Breakage(kind="definition", id=after.id, name=misfit.name or misfit.field, detail=misfit.detail)
        for misfit in misfits_of(store, workspace, stored)
    ]
    if columns:
        broken += [*_keys(store, workspace, stored), *_saved_questions(store, workspace, after)]
        broken += [*_corrections(store, workspace, after), *_datasets(store, workspace, after)]
    return SheetChange(
        table_id=after.id,
        name=after.schema.name,
        status=_status(before, after, has_other_columns=bool(columns)),
        version=after.version,
        row_count=after.schema.whole_row_count,
        previous_name=before.schema.name if before else None,
        previous_version=before.version if before else None,
        previous_row_count=before.schema.whole_row_count if before else None,
        columns=columns,
        broken=broken,
    )


def _status(before: TableVersion | None, after: TableVersion, *, has_other_columns: bool) -> SheetStatus:
    if before is None:
        return "added"
    if after.age.left_behind and after.version == before.version:
        return "left_behind"
    if before.schema.name != after.schema.name:
        return "renamed"
    return "updated" if has_other_columns or before.file.content_hash != after.file.content_hash else "unchanged"


def _column_changes(old: Sequence[Column], new: Sequence[Column]) -> Iterator[ColumnChange]:
    """A column counts as renamed where a new one of its type stands in its place."""
    was, now = ({column.name.casefold(): column for column in each} for each in (old, new))
    # A place is what comes after a column that both have, so that it holds when others are added before it.
    lost = dict(zip(_places(old, now), (each for name, each in was.items() if name not in now), strict=True))
    places = iter(_places(new, was))
    for name, column in now.items():
        if earlier := was.get(name):
            if (general_type(earlier.type), earlier.unit) != (general_type(column.type), column.unit):
                detail = f"It was {_kind(earlier)}, and is {_kind(column)}."
                yield ColumnChange(name=column.name, change="retyped", detail=detail)
        elif (earlier := lost.get(place := next(places))) and general_type(earlier.type) == general_type(column.type):
            yield ColumnChange(name=column.name, change="renamed", previous_name=lost.pop(place).name)
        else:
            yield ColumnChange(name=column.name, change="added")
    yield from (ColumnChange(name=column.name, change="removed") for column in lost.values())


def _places(columns: Sequence[Column], shared: dict[str, Column]) -> Iterator[tuple[str, int]]:
    """For each column that is not shared, the last shared one before it, and how far it is from that."""
    anchor, distance = "", 0
    for column in columns:
        if column.name.casefold() in shared:
            anchor, distance = column.name.casefold(), 0
        else:
            yield anchor, (distance := distance + 1)


def _kind(column: Column) -> str:
    return f"{column.type} in {column.unit}" if column.unit else column.type


def _keys(store: Store, workspace: str, stored: StoredTable) -> Iterator[Breakage]:
    """Those of other workbooks' tables. A sibling's are among its own definitions."""
    present = {column.name.casefold() for column in stored.content.schema.columns}
    for key in store.tables.keys_to(workspace, stored.content.id):
        if key.references.casefold() not in present and key.table_id not in stored.siblings:
            detail = f"The key {shown(key.column)} refers to the column {shown(key.references)}, which has gone."
            yield Breakage(kind="key", id=key.table_id, name=key.table_name, detail=detail)


def _saved_questions(store: Store, workspace: str, version: TableVersion) -> Iterator[Breakage]:
    (table,) = tables = store.cache.described([version])
    for saved in store.saved_questions.page(workspace, None, table_id=version.id):
        own = [as_defined(each, table) for each in saved.template.read_tables if each.id == version.id]
        try:
            # A version changes columns and no measures.
            check_columns([each.model_copy(update={"measures": []}) for each in own], tables)
        except SavedError as error:
            yield Breakage(kind="saved_question", id=saved.id, name=saved.name, detail=error.detail)


def _corrections(store: Store, workspace: str, version: TableVersion) -> Iterator[Breakage]:
    tables = store.cache.described([version])
    for each in broken_terms(tables, corrections_of(store, workspace, tables)):
        yield Breakage(kind="correction", id=each.skill_id, name=each.term.subject, detail=each.cause)


def _datasets(store: Store, workspace: str, version: TableVersion) -> Iterator[Breakage]:
    for dataset in store.tables.dependents(workspace, version.id).datasets:
        contents = store.datasets.contents(workspace, dataset.id)
        own = (store.cache.described([version.called(t.name)])[0] if t.id == version.id else t for t in contents.tables)
        try:
            read_model(contents.model.document(), list(own))
        except ModelError as error:
            yield Breakage(kind="dataset", id=dataset.id, name=dataset.name, detail=str(error))
