"""Steps a board in vertical strips, many generations in one pass over memory."""
