"""BLIMO: the association matrix of a bitext, and its greedy and exact matchings."""
