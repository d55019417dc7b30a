"""model.npz, in every format that has been released."""
