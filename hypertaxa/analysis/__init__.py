"""What a study finds besides its scores. Each module that defines `ANALYSIS` is part of every study."""
