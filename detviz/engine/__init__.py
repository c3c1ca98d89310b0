"""The one pair finder, the one greedy matcher and the one AP routine. Arrays in, arrays out."""
