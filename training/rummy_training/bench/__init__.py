"""What `rummy bench` measures, and how it reports it."""
