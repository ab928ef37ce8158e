"""The world that scenarios, the simulation and benchmarks are played in."""
