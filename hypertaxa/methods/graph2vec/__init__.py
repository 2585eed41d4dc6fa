"""Graph2Vec: its labels, training, inference and parameter search."""
