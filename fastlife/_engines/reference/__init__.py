"""The reference behind the engine interface, for `backend="reference"`."""
