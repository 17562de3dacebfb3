"""Ties the words of a question to columns, cells and tables."""
