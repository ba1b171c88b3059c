"""What becomes of a board: when it starts to repeat, and with what period."""
