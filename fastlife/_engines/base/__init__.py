"""The interface that every engine implements."""
