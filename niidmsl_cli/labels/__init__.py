"""What kind of thing each track is, by a pretrained detector on its stored crops."""
