"""synopsis.mp4: the tracks of hours, replayed together over their scene."""
