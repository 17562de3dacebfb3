"""Who may do what: keys, roles, tokens, the keyless mode, rate limits and the audit log."""
