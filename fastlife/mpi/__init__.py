"""Boards larger than one machine, shared out among MPI ranks. Needs the extra `mpi`."""

from fastlife.mpi._grid import DistributedGrid

__all__ = ["DistributedGrid"]
