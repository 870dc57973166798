"""Result tables, and the one writer that masks their small counts."""
