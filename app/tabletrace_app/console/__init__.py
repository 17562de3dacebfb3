"""The console, and the reference at /docs: static pages that call the public API."""
