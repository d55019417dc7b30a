"""From masks to plain records of objects. Nothing after this looks at pixels for events."""
