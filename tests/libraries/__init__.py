"""Tests on what the real libraries write and return. `.ci/libraries` installs them and runs these."""
