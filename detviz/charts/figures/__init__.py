"""Charts as matplotlib figures. Importing a module here needs the `figures` extra."""
