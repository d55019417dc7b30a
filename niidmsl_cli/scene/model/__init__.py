"""What is known about a scene, and the pictures that follow from it."""
