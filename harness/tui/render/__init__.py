"""Styled lines, themes, and the widgets that draw them."""
