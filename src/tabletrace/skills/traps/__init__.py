"""Traps: the ways in which a model goes wrong that can be foreseen from a question and its tables."""
