"""Version spaces."""

linear_width = None
