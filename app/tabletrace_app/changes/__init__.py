"""What the routes that change tables and saved questions check beforehand, and report afterwards. Blocking."""
