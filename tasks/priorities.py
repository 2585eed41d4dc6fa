"""Which of a study's jobs Dask takes first.

Long jobs, and those that others wait for, go first. The many short ones fill the gaps, so that no worker is left alone
at the end.
"""

TRAINING = 40
FEATURES = 30
TILES = 20
GATHERING = 16
SCORES = 15
ANALYSES = 12
SUBSAMPLES = 10
EMBEDDING = -10
