"""Corrects a ranked candidate where its words or its table call for a step that the grammar left out."""
