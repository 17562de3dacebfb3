"""What a result must own up to about its stored tables: their age, and definitions that no longer fit them."""
