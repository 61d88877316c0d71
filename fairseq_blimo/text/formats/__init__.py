"""File formats that hold parallel text or word lists, a module each. `bitext_file` chooses among them."""
