"""Follow-ups: fragments such as "and for France?", read as edits of the earlier question's query."""
