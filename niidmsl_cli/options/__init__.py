"""What a user can ask for: settings, their values, output files and addresses."""
