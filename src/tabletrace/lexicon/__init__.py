"""Words and word lists: splitting text, cues, the thesaurus, units and word vectors."""
