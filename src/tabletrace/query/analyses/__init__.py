"""An analysis: what a manager asks of a declared model. It is compiled to a plan, and put into words."""
