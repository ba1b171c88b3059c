"""Formats that hold a whole board: arrays, images, tables and checkpoints."""
