"""`pose.run`: every metric of a config file, written to a folder of tables and plots."""
