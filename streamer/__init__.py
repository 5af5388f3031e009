"""Live Bayesian beliefs for every coin and die in an event stream."""
