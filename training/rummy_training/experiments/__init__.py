"""Methods compared over several seeds of training."""
