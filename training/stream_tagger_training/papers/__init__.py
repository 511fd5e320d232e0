"""The models of Khanpour et al. 2016 and Grau et al. 2004, and their tables."""
