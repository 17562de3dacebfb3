"""Reading a request's body: JSON, uploads, and the limits on both."""
