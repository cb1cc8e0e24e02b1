"""`rummy play --web`: the table in a browser, from a server on this machine."""
