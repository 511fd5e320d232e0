"""Speed and memory. docs/speed.md has the figures and the method."""
