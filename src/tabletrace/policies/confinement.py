"""Whom a token asks for, and what is stored with its job so that any process confines the job's tables alike."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from tabletrace.policies.hiding import Omissions
from tabletrace.policies.policy import Attributes
from tabletrace.policies.restrictions import Restriction


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Viewer:
    """A subject with its attributes, under one version of a dataset's policies."""

    dataset_id: str
    subject: str
    attributes: Attributes
    policy_version: int

    @property
    def id(self) -> str:
        """Its jobs bear it. So a new token sees the jobs of the last, unless what it may see has changed."""
        return digest(self.dataset_id, self.subject, self.attributes, self.policy_version)


class RestrictedTable(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    version: int
    content_hash: str
    restriction: Restriction


class Confinement(BaseModel):
    model_config = ConfigDict(frozen=True)

    attributes: Attributes
    tables: dict[str, RestrictedTable]
    """By name: those that are read, and those that they are confined through."""
    omissions: Omissions = Omissions()

    def of(self, names: Iterable[str]) -> "Confinement":
        """With no more than those tables need."""
        tables = {name: self.tables[name] for name in _with_parents(names, self.tables)}
        used = {attribute for table in tables.values() for attribute in table.restriction.conditions}
        attributes = {name: values for name, values in self.attributes.items() if name in used}
        return self.model_copy(update={"tables": tables, "attributes": attributes})


def _with_parents(names: Iterable[str], tables: Mapping[str, RestrictedTable]) -> list[str]:
    found = list(dict.fromkeys(names))
    for name in found:
        parents = (link.parent for each in tables[name].restriction.conditions.values() for link in each.links)
        found += [parent for parent in dict.fromkeys(parents) if parent not in found and parent in tables]
    return found
