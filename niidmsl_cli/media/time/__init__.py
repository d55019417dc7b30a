"""Times of day: what names and tags state, and a camera's clock."""
