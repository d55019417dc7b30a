"""Many jobs: find them, run them on local processes or a cluster, and summarise them."""
