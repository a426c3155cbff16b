"""Reading graphs from the files that people have."""
