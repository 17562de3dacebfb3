"""Inferring a table's model. A few rows may rule a fact out, but only all rows establish one."""
