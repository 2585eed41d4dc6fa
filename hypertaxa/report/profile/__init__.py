"""The sections that answer a biologist's questions: what genomes can do, how they group, and what sets them apart."""
