"""Drafting a declared model for tables that have none."""

from tabletrace.semantics.drafting.assembling import draft_model

__all__ = ["draft_model"]
