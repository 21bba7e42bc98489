"""Each command's options. The work is imported only when a command runs, so that --help is quick."""
