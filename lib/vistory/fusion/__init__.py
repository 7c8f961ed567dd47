"""Object-scene fusion (Wu et al. 2016). Arrays in, arrays out."""
