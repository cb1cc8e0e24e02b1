"""One report for any view: in the terminal, as a page, as JSON and as files."""
