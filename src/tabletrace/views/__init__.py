"""Tables as the planner explores them: profiled columns, views of them, joins and unpivoted forms."""
