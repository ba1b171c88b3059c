"""Pictures of cells: images, animations and text. Pillow is imported only when one is drawn."""

from fastlife._pictures.animation import Animation, animate
from fastlife._pictures.display import html, text
from fastlife._pictures.drawing import image

__all__ = ["Animation", "animate", "html", "image", "text"]
