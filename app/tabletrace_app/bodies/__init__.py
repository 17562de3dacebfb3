"""Reading a request's body: uploads, and the limit on any body."""
