"""Real brokers, workers and traffic, for the tests and the benchmarks."""
