"""What every widget shares: its traits, the blocks of a section, the transport and the HTML export."""
