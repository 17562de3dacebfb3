"""Operations on tables, and on the databases that they come from."""

import os
import tempfile
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Protocol

from tabletrace.client import frames
from tabletrace.client.replies import Dataset, Dependents, Import, Source, Table, TableVersion
from tabletrace.client.requesting import Requesting, given, identity, segment
from tabletrace.client.steps import Compute, Operation, Steps

READING_SECONDS = 900
"""The service's default limits for fetching and for reading a table, together."""


class Frame(Protocol):
    """A pandas or a Polars `DataFrame`."""

    @property
    def columns(self) -> Any: ...

    @property
    def dtypes(self) -> Any: ...


Data = str | os.PathLike[str] | Frame
TableRef = str | Table | Import


def table_path(table: TableRef) -> str:
    return f"/v1/tables/{segment(table, 'table_id')}"


class Tables(Requesting):
    @Operation
    def upload(self, /, data: Data, *, replace: TableRef | None = None, **hints: str | int | bool) -> Steps[Table]:
        """Makes a table of a file or a frame, or with `replace` a new version. `hints` are those of POST /v1/tables."""
        return (yield from self._upload(data, replace, hints))

    @Operation
    def table(self, table: TableRef) -> Steps[Table]:
        return Table.model_validate((yield from self._call("GET", table_path(table))))

    @Operation
    def tables(self) -> Steps[list[Table]]:
        return [Table.model_validate(item) for item in (yield from self._all("/v1/tables"))]

    @Operation
    def edit_table(self, /, table: TableRef, *, if_revision: int | None = None, **patch: object) -> Steps[Table]:
        """Edits its `name`, `description`, `synonyms`, `columns`, `measures` or `keys`. None removes.

        A dict of `measures` or `keys` changes just those that it names. With `if_revision`, a table that has gone past
        that `revision` raises `Conflict`.
        """
        tag = None if if_revision is None else f'"{if_revision}"'
        return Table.model_validate((yield from self._call("PATCH", table_path(table), body=patch, if_match=tag)))

    @Operation
    def versions(self, table: TableRef) -> Steps[list[TableVersion]]:
        """Newest first."""
        return [TableVersion.model_validate(item) for item in (yield from self._all(f"{table_path(table)}/versions"))]

    @Operation
    def roll_back(self, table: TableRef, version: int) -> Steps[Table]:
        """Gives the table that version's rows again. The other sheets of its workbook go back with it."""
        path = f"{table_path(table)}/rollback"
        return Table.model_validate((yield from self._call("POST", path, body={"version": version}, repeatable=True)))

    @Operation
    def dependents(self, table: TableRef) -> Steps[Dependents]:
        """What deleting the table would stop, break or take with it."""
        return Dependents.model_validate((yield from self._call("GET", f"{table_path(table)}/dependents")))

    @Operation
    def delete_table(self, table: TableRef, *, jobs: bool = False, force: bool = False) -> Steps[None]:
        """Without `force`, a dataset, a saved question or another table's key that depends on it raises `Conflict`."""
        yield from self._send("DELETE", table_path(table), params=given(jobs=jobs or None, force=force or None))

    @Operation
    def suggested_questions(self, table: TableRef) -> Steps[list[str]]:
        page = yield from self._call("GET", f"{table_path(table)}/suggested-questions")
        return [item["question"] for item in page["items"]]

    @Operation
    def add_source(self, name: str, url: str) -> Steps[Source]:
        """Registers a database. Needs an admin's key."""
        body = {"name": name, "url": url}
        return Source.model_validate((yield from self._call("POST", "/v1/admin/sources", body=body)))

    @Operation
    def delete_source(self, source: str | Source) -> Steps[None]:
        yield from self._send("DELETE", f"/v1/admin/sources/{segment(source)}")

    @Operation
    def import_table(
        self,
        source: str | Source,
        table: str | None = None,
        *,
        schema: str | None = None,
        query: str | None = None,
        name: str | None = None,
        refresh_seconds: int | None = None,
        next_refresh_at: datetime | None = None,
        keep_versions: int | None = None,
    ) -> Steps[Import]:
        """Imports a source's table, or a query with a name. Needs an admin's key."""
        body = given(table=table, schema=schema, query=query, name=name)
        body |= given(refresh_seconds=refresh_seconds, next_refresh_at=next_refresh_at, keep_versions=keep_versions)
        path = f"/v1/admin/sources/{segment(source)}/imports"
        return Import.model_validate((yield from self._call("POST", path, body=body, extra_seconds=READING_SECONDS)))

    @Operation
    def refresh(self, table: TableRef) -> Steps[Table]:
        """Reads an imported table from its source again, as a new version if its rows have changed."""
        path = f"{table_path(table)}/refresh"
        return Table.model_validate(
            (yield from self._call("POST", path, repeatable=True, extra_seconds=READING_SECONDS))
        )

    def _table_id(self, data: Data | TableRef) -> Steps[str]:
        if is_stored(data):
            return identity(data, "table_id")
        return (yield from self._upload(data, None, {})).id

    def _upload(self, data: Any, replace: TableRef | None, hints: Mapping[str, Any]) -> Steps[Table]:
        def send(filename: str, file: IO[bytes], known: Mapping[str, Any]) -> Steps[Table]:
            method, path = ("POST", "/v1/tables") if replace is None else ("PUT", table_path(replace))
            # If only the reply was lost, a retry leaves a spare copy, which changes no answer.
            reply = yield from self._call(
                method,
                path,
                params={**known, **hints},
                file=(filename, file),
                repeatable=True,
                extra_seconds=READING_SECONDS,
            )
            return Table.model_validate(reply)

        if isinstance(data, str | os.PathLike):
            with Path(data).expanduser().open("rb") as file:
                return (yield from send(Path(data).name, file, {}))
        if frames.library_of(data) is None:
            raise TypeError(f"Give a path, or a pandas or Polars DataFrame, and not a {type(data).__name__}.")
        with tempfile.TemporaryFile() as written:
            filename, known = yield Compute(lambda: frames.write(data, written))
            written.flush()
            return (yield from send(filename, written, known))


def is_stored(data: object) -> bool:
    """A file can be called tbl_orders.csv, but an id has no dot and no folder."""
    if isinstance(data, str):
        return data.startswith("tbl_") and data.isidentifier()
    return isinstance(data, Table | Import)


def is_dataset(data: object) -> bool:
    return data.startswith("ds_") and data.isidentifier() if isinstance(data, str) else isinstance(data, Dataset)
