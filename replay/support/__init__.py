"""What all layers use: containers, packing, mapped files and the cache of imports."""
