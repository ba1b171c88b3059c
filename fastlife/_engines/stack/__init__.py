"""The engines that step frames: many small boards at once, or one large board in bands."""
