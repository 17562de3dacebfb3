"""Keys, the caller and the audit log in requests and replies."""

from datetime import datetime
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from tabletrace.resources import Resource
from tabletrace.store import keys as stored
from tabletrace.store.keys import MAX_NAME_CHARACTERS, Role
from tabletrace_app.schemas.pages import Page

KeyName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_CHARACTERS)]


class Identity(BaseModel):
    workspace: str
    role: Role
    key_id: str | None = Field(description="Null while the service has no keys. For a token, the key that made it.")
    dataset_id: str | None = Field(None, description="For a token, its dataset. It may do less than its `role` says.")
    subject: str | None = Field(None, description="For a token, whom it asks for.")


class ApiKeyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Role
    name: KeyName | None = Field(None, description="Who or what will use it.")


class ApiKey(Resource):
    workspace: str
    name: str | None
    role: Role
    hint: str = Field(description="How the key begins.")
    created_at: datetime
    last_used_at: datetime | None = Field(description="To about a minute.")
    revoked_at: datetime | None

    @classmethod
    def of(cls, key: stored.Key) -> Self:
        return cls(**vars(key), workspace=key.workspace_id)


class NewApiKey(ApiKey):
    key: str = Field(description="What to send as `Authorization: Bearer`. It is not stored, and not shown again.")


class ApiKeyPage(Page[ApiKey]):
    pass


class AuditEntry(Resource):
    key_id: str | None = Field(description="Null for the command line, and while the service had no keys.")
    request: str = Field(examples=["DELETE /v1/admin/keys/key_…"])
    action: str | None = Field(
        description="The operation's id, after `try_` for a dry run. Null if it was refused before it was routed."
    )
    target: str | None = Field(description="The id of what it acted on. For a token, its dataset and its subject.")
    status: int | None = Field(description="Null for the command line, and where no outcome could be recorded.")
    changed: list[str] | None = Field(description="For an edit of a table, the names of the fields that it changed.")
    created_at: datetime


class AuditPage(Page[AuditEntry]):
    pass
