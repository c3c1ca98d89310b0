"""Images: their names, where they are kept, and their pixels."""
