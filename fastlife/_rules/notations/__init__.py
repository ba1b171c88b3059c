"""Parsers that turn the text of a rule into a Transition, and back."""
