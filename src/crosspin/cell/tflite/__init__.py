"""What the TFLite probes convert, and how."""
