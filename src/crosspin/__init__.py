"""crosspin tests which library versions work together, by running them."""

__version__ = "0.1.0"
