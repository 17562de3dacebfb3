"""The critic's template tree, as the API shows it."""

from datetime import datetime
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from tabletrace.reasoning.critic.tree import MOST_DEPTH, MOST_LEAVES, MOST_TEMPLATES, Branch, TemplateTree
from tabletrace.store.critiques import Change

HIGHEST_VERSION = 2**31 - 1


class CritiqueCaps(BaseModel):
    leaves: int = MOST_LEAVES
    depth: int = MOST_DEPTH
    templates_per_leaf: int = MOST_TEMPLATES


class CritiqueTree(BaseModel):
    version: int = Field(description="0 until the tree first changes.")
    leaf_count: int
    template_count: int
    caps: CritiqueCaps = CritiqueCaps()
    branches: list[Branch]

    @classmethod
    def of(cls, tree: TemplateTree) -> Self:
        return cls(
            version=tree.version,
            leaf_count=len(tree.leaves()),
            template_count=len(tree.templates()),
            branches=list(tree.branches),
        )


class CritiqueVersion(BaseModel):
    version: int
    change: Change
    job_id: str | None = Field(description="The job whose repair was added or withdrawn.")
    created_at: datetime


class CritiqueHistory(BaseModel):
    items: list[CritiqueVersion] = Field(description="Newest first.")
    next_cursor: str | None = Field(description="Null on the last page.")


class CritiqueRestore(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int = Field(ge=0, le=HIGHEST_VERSION, description="0 is the tree that every workspace starts with.")
