"""What was asked, as a typed value: compiled to a plan, lifted from one, and put into plain words."""
