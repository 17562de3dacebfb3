"""The ranker, the confidence model and their trained weights."""
