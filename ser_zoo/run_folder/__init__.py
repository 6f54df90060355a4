"""A run's folder, and the settings that it records."""
