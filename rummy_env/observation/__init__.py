"""What one seat may know, as numbers. Encodings, features and agents read nothing else."""
