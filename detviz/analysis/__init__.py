"""One module per question, each a function of the matches."""
