"""A package, so that its browser and servers end with its last test: Playwright holds the thread's event loop."""
