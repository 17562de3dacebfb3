"""Reads what managers ask as an analysis of a declared model, with no language model."""
