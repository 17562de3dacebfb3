"""Tables in requests and replies."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, JsonValue, StringConstraints, Tag, model_validator

from tabletrace.plans.definitions import DefinitionField, Misfit
from tabletrace.resources import Resource
from tabletrace.semantics.model import Relationship, TableModel
from tabletrace.store.sheet_matching import Trust
from tabletrace.store.tables import StoredTable
from tabletrace.tables.definitions import (
    Additivity,
    Definitions,
    EntityDefinition,
    Factor,
    GrainDefinition,
    Key,
    Measure,
    RatioParts,
    SignColumn,
    UnitColumn,
)
from tabletrace.tables.options import Hints
from tabletrace.tables.table import MAX_CAPTION, ColumnType, Note
from tabletrace_app.schemas.pages import Page
from tabletrace_app.schemas.versions import DRY_RUN, SheetChange

TableName = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\r\n]*$")
]
Caption = Annotated[str, StringConstraints(max_length=MAX_CAPTION)]

_BY_SHAPE = Discriminator(lambda value: "object" if isinstance(value, dict) else "list")
_OUTDATED = "definitions_outdated"
_ENTRY_NAMES = {"measures": "name", "keys": "column"}


class UploadQuery(Hints):
    name: TableName | None = Field(None, description=Hints.model_fields["name"].description)
    caption: Caption | None = Field(None, description=Hints.model_fields["caption"].description)
    filename: str | None = Field(None, max_length=1000, description="Tells a raw body's format, and names the table.")

    def hints(self) -> Hints:
        return Hints.model_validate(self.model_dump(include=set(Hints.model_fields)))


class VersionQuery(UploadQuery):
    force: bool = Field(False, description="Replaces the rows even if the file looks like another table.")
    dry_run: bool = Field(False, description=DRY_RUN)

    def trust(self) -> Trust:
        """A file that is sent again with a hint about its layout is meant to come out with other columns."""
        hints = (self.header_row, self.transpose, self.flatten, self.delimiter, self.encoding)
        is_reread = any(hint is not None for hint in hints)
        return "caller" if self.force else "names" if is_reread else "columns"


class JsonTable(BaseModel):
    """A table as JSON: either `columns` with `rows`, or `records`."""

    model_config = ConfigDict(extra="forbid")

    name: str | None = None
    caption: Caption | None = None
    columns: list[Any] | None = Field(None, examples=[["country", "freight"]])
    rows: list[list[Any]] | None = Field(None, examples=[[["Germany", 11.61], ["France", 32.38]]])
    records: list[dict[str, Any]] | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = (self.columns is not None, self.rows is not None, self.records is not None)
        if given not in ((True, True, False), (False, False, True)):
            raise ValueError("Give either `columns` with `rows`, or `records`")
        return self


class TableColumn(BaseModel):
    name: str
    type: ColumnType
    unit: str | None
    null_count: int
    header: str = Field(description="The header as it was written.")
    odd_count: int = Field(description="Cells that hold something which does not fit the type.")


class BrokenDefinition(BaseModel):
    field: DefinitionField
    name: str | None = Field(description="The column, the measure or the entity, or for a key its column.")
    detail: str


class Table(Resource):
    name: str
    caption: str | None
    workbook: str | None = Field(None, description="For a sheet, the name of the file that it came in.")
    version: int
    row_count: int = Field(description="For a live table, as of `read_at`, like its `null_count`s.")
    live: bool = Field(False, description="Whether its rows stay in a source, which runs the plans on it.")
    set_aside_row_count: int = Field(description="Total and subtotal rows, which are not in `row_count`.")
    siblings: list[str] = Field(description="The other sheets of its workbook. A job on one of them can use them all.")
    columns: list[TableColumn]
    notes: list[Note]
    definitions: Definitions
    broken_definitions: list[BrokenDefinition] = Field(
        description="Those that do not fit this version. An answer that depends on one is withheld."
    )
    revision: int = Field(description="Counts its edits and versions. In quotes, it is the table's `ETag`.")
    read_at: datetime = Field(description="When its rows were uploaded, or last read from their source.")
    left_behind: bool = Field(description="Whether it is a sheet that the latest upload of its workbook lacked.")
    created_at: datetime
    updated_at: datetime
    changes: list[SheetChange] = Field(
        default=[],
        description="In the reply to a new version or a rollback, what it did to each sheet of the workbook.",
    )

    @classmethod
    def of(cls, stored: StoredTable, misfits: Sequence[Misfit] = ()) -> Self:
        content, schema = stored.content, stored.content.schema
        units = {name.casefold(): column.unit for name, column in content.definitions.columns.items()}
        columns = [
            TableColumn(
                name=column.name,
                type=column.type,
                unit=units.get(column.name.casefold()) or column.unit,
                null_count=schema.null_count(index),
                header=column.header,
                odd_count=column.odd_count,
            )
            for index, column in enumerate(schema.columns)
        ]
        # A refresh once stored this note with its version, where it outlived the repair.
        notes = [note for note in schema.notes if note.code != _OUTDATED]
        if misfits:
            message = f"The table's definitions do not fit this version: {misfits[0].detail}"
            notes.append(Note(code=_OUTDATED, message=message))
        return cls(
            id=content.id,
            name=schema.name,
            caption=schema.caption,
            workbook=schema.workbook,
            version=content.version,
            row_count=schema.whole_row_count,
            live=schema.live is not None,
            set_aside_row_count=schema.total_row_count,
            siblings=stored.siblings,
            columns=columns,
            notes=notes,
            definitions=content.definitions,
            broken_definitions=[BrokenDefinition.model_validate(each, from_attributes=True) for each in misfits],
            revision=stored.revision,
            read_at=content.age.read_at,
            left_behind=content.age.left_behind,
            created_at=stored.created_at,
            updated_at=stored.updated_at,
        )


class TablePage(Page[Table]):
    pass


class TableSemantics(TableModel):
    """What a table means: what was inferred from its cells, overruled by its definitions."""

    table_id: str
    version: int
    tables: dict[str, str] = Field(description="The id of each table that keys were looked for in, by its name.")
    relationships: list[Relationship] = Field(
        description="To it and from it. Of several roles, the first is the default."
    )


class RowPage(BaseModel):
    items: list[list[JsonValue]] = Field(description="Typed values, or text with `written`, in the order of `columns`.")
    next_cursor: str | None = Field(description="Null on the last page. A cursor stays on its version.")
    columns: list[str]
    version: int
    offset: int = Field(description="The number of the page's first row, from zero.")
    row_count: int = Field(description="Total rows are not counted.")


class ColumnPatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    description: str | None = None
    synonyms: list[str] | None = None
    labels: dict[str, str | None] | None = Field(None, description="What coded values mean, by the value as written.")
    unit: str | None = None
    is_measure: bool | None = None
    additivity: Additivity | None = None
    date: str | None = None
    per: list[str] | Literal[False] | None = None
    newest_first: bool | None = None
    is_opening: bool | None = None
    entity: str | None = None
    parts: RatioParts | None = None
    scale: Factor | None = None
    is_money: bool | None = None
    unit_column: UnitColumn | Literal[False] | None = None
    sign_column: SignColumn | Literal[False] | None = None
    spellings: dict[str, str | None] | bool | None = None


class MeasurePatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str | None = Field(None, description="To rename it.")
    expression: str | None = None
    description: str | None = None
    synonyms: list[str] | None = None
    unit: str | None = None


class KeyPatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    column: str | None = Field(None, description="To move it to another column.")
    table: str | None = None
    references: str | None = None


class TablePatch(BaseModel):
    """A JSON merge patch (RFC 7396): what is left out stays, null removes, objects merge, and lists are replaced."""

    model_config = ConfigDict(extra="forbid")

    name: TableName | None = None
    caption: Caption | None = None
    description: str | None = None
    synonyms: list[str] | None = Field(None, description="What a row is called, such as 'deal'.")
    columns: dict[str, ColumnPatch | None] | None = None
    measures: (
        Annotated[
            Annotated[list[Measure], Tag("list")] | Annotated[dict[str, MeasurePatch | None], Tag("object")], _BY_SHAPE
        ]
        | None
    ) = Field(None, description="A list replaces them all. An object by name changes just those that it names.")
    keys: (
        Annotated[Annotated[list[Key], Tag("list")] | Annotated[dict[str, KeyPatch | None], Tag("object")], _BY_SHAPE]
        | None
    ) = Field(None, description="A list replaces them all. An object by column changes just those that it names.")
    default_date_column: str | None = None
    fiscal_year_start: int | None = Field(None, ge=1, le=12, description="The month that opens the fiscal year.")
    use_fiscal_columns: bool | None = None
    grain: GrainDefinition | None = None
    entities: list[EntityDefinition] | None = None
    quantity_column: str | Literal[False] | None = None
    item_column: str | Literal[False] | None = None
    unrelated_tables: list[str] | None = None

    @model_validator(mode="after")
    def _keeps_a_name(self) -> Self:
        if self.name is None and "name" in self.model_fields_set:
            raise ValueError("A table's name cannot be removed")
        return self

    def applied_to(self, definitions: Definitions) -> Definitions:
        """Raises ValidationError if a new measure or key lacks a part."""
        patch = self.model_dump(exclude_unset=True, exclude={"name", "caption"})
        if columns := patch.get("columns"):
            # Columns are matched whatever their case, so a second spelling would be a rival definition.
            spellings = {name.casefold(): name for name in definitions.columns}
            patch["columns"] = {spellings.setdefault(name.casefold(), name): each for name, each in columns.items()}
        stored = definitions.model_dump()
        for field, name in _ENTRY_NAMES.items():
            if isinstance(patch.get(field), dict):
                patch[field] = _merged_entries(stored[field], name, patch[field])
        return Definitions.model_validate(_merged(stored, patch))


def _merged_entries(entries: list[dict[str, Any]], name: str, patches: dict[str, Any]) -> list[object]:
    """A list of objects, patched as though it were an object by each one's `name`."""
    by_name = {key.casefold(): patch for key, patch in patches.items()}
    known = {entry[name].casefold() for entry in entries}
    entries = [*entries, *({name: key} for key in patches if key.casefold() not in known)]
    patched = ((entry, by_name.get(entry[name].casefold(), {})) for entry in entries)
    return [_merged(entry, patch) for entry, patch in patched if patch is not None]


def _merged(target: object, patch: object) -> object:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        else:
            merged[name] = _merged(merged.get(name), value)
    return merged
