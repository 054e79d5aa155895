"""Why pods cannot be scheduled."""
