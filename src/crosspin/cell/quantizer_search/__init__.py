"""A search for finite weights that coremltools' quantizers make non-finite."""
