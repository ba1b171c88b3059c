"""The compiled parts that engines share: vectors, pointers, threads, edges and the stencil."""
