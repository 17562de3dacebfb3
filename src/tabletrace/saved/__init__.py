"""Saved questions: a query or a plan with parameters, run again on new data with no planner and no model."""
