"""The commands that analyze and explore bundles."""
