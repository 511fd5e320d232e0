"""From a trained run to a bundle that the runtime can serve. Needs the `train` extra."""
