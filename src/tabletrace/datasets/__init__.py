"""Sets of tables with one semantic model: finding a question's tables, and results that follow the model."""
