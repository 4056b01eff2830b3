"""An audit that fails after its batch's tables are written. Without this they would look done."""

from tthe.store.store import GOLD_AREA, Partition
from tthe.store.tables import Row, Table


class Block(Row):
    problem: str


BLOCKS = Table("blocks", Block, GOLD_AREA)


def is_blocked(partition: Partition) -> bool:
    return bool(partition.find(BLOCKS))


def note_block(partition: Partition, problem: str) -> None:
    """No `problem` lifts the block."""
    if problem or is_blocked(partition):
        partition.write(BLOCKS, [Block(problem=problem)] if problem else [])
