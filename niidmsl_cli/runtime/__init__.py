"""Running work within the machine's means: cores, memory, threads, progress and Ctrl-C."""
