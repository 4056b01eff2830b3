"""Typed Parquet tables. Writing again adds a revision: no file is ever replaced."""

import types
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Literal, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, ConfigDict

from tthe.errors import CheckFailed
from tthe.store.files import Files
from tthe.util.values import Json, sha256

R = TypeVar("R", bound=BaseModel)

_SCALARS = {str: pa.string(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class Row(BaseModel):
    model_config = ConfigDict(frozen=True)


@dataclass(frozen=True)
class Table(Generic[R]):
    name: str
    row: type[R]
    area: str = "tables"

    def encode(self, items: Sequence[R]) -> bytes:
        schema = pa.schema(_arrow_type(self.row))
        table = pa.Table.from_pylist([item.model_dump() for item in items], schema)
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, compression="zstd")
        return bytes(sink.getvalue())

    def decode(self, data: bytes) -> list[R]:
        return list(map(self.row.model_validate, plain_rows(data)))


def plain_rows(data: bytes) -> list[Json]:
    rows: list[Json] = pq.ParquetFile(pa.BufferReader(data)).read(use_threads=False).to_pylist()
    return rows


@cache
def _arrow_type(kind: Any) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is list:
        return pa.list_(_arrow_type(arguments[0]))
    if origin is Literal:
        return pa.string()
    if origin in (types.UnionType, typing.Union):
        return _arrow_type(arguments[0])
    if issubclass(kind, BaseModel):
        return pa.struct([(k, _arrow_type(f.annotation)) for k, f in kind.model_fields.items()])
    return _SCALARS[kind]


class Revisions:
    """A folder of files named `<number>-<hash of the content><suffix>`."""

    def __init__(self, files: Files, folder: str, suffix: str) -> None:
        self.files, self.folder, self.suffix = files, folder, suffix

    def names(self) -> list[str]:
        return self.files.names(self.folder)

    def latest(self) -> str | None:
        return next(reversed(self.names()), None)

    def locate(self, name: str) -> str:
        return self.files.locate(f"{self.folder}/{name}")

    def add(self, data: bytes) -> str:
        """Adds nothing where the latest revision already holds `data`."""
        latest, ending = self.latest(), self._ending(data)
        if latest and latest.endswith(ending):
            return latest
        name = f"{int(latest.partition('-')[0]) + 1 if latest else 0:08}{ending}"
        self.files.write(f"{self.folder}/{name}", data)
        return name

    def get(self, name: str) -> bytes:
        data = self.files.read(f"{self.folder}/{name}")
        if data is None:
            raise CheckFailed(f"{self.locate(name)} is missing.")
        if not name.endswith(self._ending(data)):
            raise CheckFailed(f"{self.locate(name)} was edited: it no longer has its hash.")
        return data

    def _ending(self, data: bytes) -> str:
        return f"-{sha256(data)[:32]}{self.suffix}"
