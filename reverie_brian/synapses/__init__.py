"""Three ways to run a spike-timing rule: in a network, on given spike times, and by hand."""
