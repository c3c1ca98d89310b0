"""The widgets: one shell, and for each result the content of its sections."""
