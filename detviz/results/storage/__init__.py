"""The saved report: one ZIP file of JSON documents and columns of numbers."""
