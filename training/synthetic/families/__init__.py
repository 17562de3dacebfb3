"""Question families: each function words one kind of question and writes the SQL that answers it."""
