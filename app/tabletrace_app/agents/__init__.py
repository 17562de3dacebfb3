"""The MCP server. Its tools call the gateway's own routes, so every rule of access and every limit holds for them."""
