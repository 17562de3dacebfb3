"""Finds what the words of a question may stand for: names, values, periods, numbers and cues."""
