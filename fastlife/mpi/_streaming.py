"""Lets rank 0 read the whole board piece by piece, so that any writer can save it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from fastlife._cells import Bitmap, Box, Cells
from fastlife.mpi._slabs import SlabEngine
from fastlife.mpi._team import portable

Result = TypeVar("Result")


def on_leader(board: SlabEngine, reader: Callable[[Cells], Result]) -> Result:
    """Run `reader` on rank 0 while the other ranks serve it. All get its result or its error."""
    team = board.team

    def lead() -> Result:
        try:
            return reader(_RemoteBoard(board))
        finally:
            for rank in range(1, team.size):
                team.comm.send(None, rank)

    while team.rank and (box := team.receive(0)) is not None:
        reply: Bitmap | Exception
        try:
            reply = board.read_own(box)
        except Exception as error:
            reply = portable(error)
        team.comm.send(reply, 0)
    return team.once(lead)


class _RemoteBoard(Cells):
    """A board that fetches rows from the ranks that own them."""

    def __init__(self, board: SlabEngine) -> None:
        self._board = board
        self.shape, self.layers = board.shape, board.layers

    def read(self, box: Box) -> Bitmap:
        window = Bitmap.empty(box.shape, self.layers)
        for owner, rows, _ in self._board.layout.pieces(box.top, box.bottom):
            window.write(
                rows.start - box.top, 0, self._fetch(owner, box._replace(top=rows.start, bottom=rows.stop))
            )
        return window

    def _fetch(self, owner: int, box: Box) -> Bitmap:
        if owner == 0:
            return self._board.read_own(box)
        self._board.team.comm.send(box, owner)
        reply: Bitmap | Exception = self._board.team.receive(owner)
        if isinstance(reply, Exception):
            reply.add_note(f"on rank {owner}")
            raise reply
        return reply
