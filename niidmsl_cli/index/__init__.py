"""index.sqlite: the records of a run, from which its events and tables can be made again."""
