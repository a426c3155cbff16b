"""One file a command. Each imports its heavy libraries late, so that `--help` is quick."""
