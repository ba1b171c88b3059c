"""Parsers that turn the text of a rule into a Counts, and back."""
