"""The page's building blocks: small Panel components of plain HTML.

One Bokeh model stands for a whole form, and changing a text lays nothing out again, which keeps
loading and repainting quick. Every text reaches the page as a text node, never as markup.
"""

from knothe_app.components.base import Box, Component
from knothe_app.components.card import Card
from knothe_app.components.controls import Controls
from knothe_app.components.text import Block, Text

__all__ = ["Block", "Box", "Card", "Component", "Controls", "Text"]
