"""A seeded generator of business tables and questions, the built-in planner's training data."""
