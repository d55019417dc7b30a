"""The experiments of the paper, under each noise model. Run with `make paper`."""
