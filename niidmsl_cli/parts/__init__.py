"""One long job as parts in time, which can be kept, run side by side and joined."""
