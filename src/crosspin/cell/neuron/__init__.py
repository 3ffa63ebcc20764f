"""What the optimum-neuron probes share."""
