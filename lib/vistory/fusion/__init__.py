"""Object-scene fusion (Wu, Fu, Jiang and Sigal, CVPR 2016). Arrays in, arrays out."""
