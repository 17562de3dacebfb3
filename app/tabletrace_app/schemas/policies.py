"""Policies and tokens in requests and replies."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StringConstraints

from tabletrace.policies.policy import Attributes, Name, Policies
from tabletrace.policies.restrictions import Restriction
from tabletrace.store.policies import StoredPolicies
from tabletrace_app.schemas.jobs import NULL_IS_EMPTY, Id

_Value = Annotated[str, StringConstraints(max_length=200)] | StrictBool | StrictInt
_Values = _Value | Annotated[list[_Value], Field(max_length=1_000)] | None


class TableAccess(BaseModel):
    name: str
    rows: Literal["all", "some", "none"] = Field(description="With `none` it is closed: a token has no such table.")
    confined_by: dict[str, list[str]] = Field(description="By attribute, the columns and keys that choose its rows.")
    hidden_columns: list[str] = Field(description="Those named or new, and those that mean nothing without them.")
    new_columns: list[str] = Field(description="Hidden until the policies are set again, as they came after them.")
    reason: str | None = Field(description="Why it is closed.")

    @classmethod
    def of(cls, name: str, restriction: Restriction) -> Self:
        return cls(
            name=name,
            rows="none" if restriction.closed else "some" if restriction.conditions else "all",
            confined_by={
                attribute: [*condition.columns, *(link.column for link in condition.links)]
                for attribute, condition in restriction.conditions.items()
            },
            hidden_columns=list(restriction.hidden),
            new_columns=list(restriction.new),
            reason=restriction.closed,
        )


class PolicyRequest(Policies):
    version: int | None = Field(None, exclude=True, description="Ignored, so that what GET gives can be sent back.")
    tables: list[TableAccess] | None = Field(None, exclude=True, description="Ignored likewise.")

    def policies(self) -> Policies:
        return Policies.model_validate(self.model_dump())


class PolicyReport(Policies):
    model_config = ConfigDict(json_schema_extra=None)

    version: int = Field(description="0 until policies have been set.")
    tables: list[TableAccess] = Field(description="What they now mean for each table.")

    @classmethod
    def of(cls, stored: StoredPolicies, restrictions: Mapping[str, Restriction]) -> Self:
        tables = [TableAccess.of(*each) for each in restrictions.items()]
        return cls(**dict(stored.policies), version=stored.version, tables=tables)


class TokenRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"dataset_id": "ds_…", "subject": "user-17", "attributes": {"region": ["EMEA"]}}]
        },
    )

    dataset_id: Id
    subject: Name = Field(description="Your own id for the person. It is in their jobs and in the audit log.")
    attributes: Annotated[dict[Name, _Values], NULL_IS_EMPTY] = Field(
        {}, max_length=50, description="For each attribute of the row rules, the values whose rows they may see."
    )
    expires_in: int = Field(900, ge=1, le=86_400, description="In seconds.")

    def attribute_lists(self) -> Attributes:
        """As text and in order, so that the same values always make the same viewer."""
        given = ((name, each if isinstance(each, list) else [each]) for name, each in self.attributes.items())
        lists = {name: sorted({_text(value) for value in values if value is not None}) for name, values in given}
        return {name: values for name, values in lists.items() if values}


def _text(value: str | int) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Token(BaseModel):
    token: str = Field(description="What to send as `Authorization: Bearer`. It is not stored, and not shown again.")
    dataset_id: str
    subject: str
    attributes: Attributes
    expires_at: datetime
