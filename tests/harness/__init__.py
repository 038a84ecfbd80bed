"""What the Python tests and the benchmark share: servers to run and ways to talk to them."""
