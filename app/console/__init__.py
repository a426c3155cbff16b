"""The console: a page of static files, and the few routes that only it needs."""
