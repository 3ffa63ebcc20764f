"""crosspin tests which library versions work together, by running them."""
