"""Planning with a language model, and the review of its plans."""
