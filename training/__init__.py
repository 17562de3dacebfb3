"""Makes the built-in planner's weights and word vectors. It is in the repository, and not in the wheel."""
