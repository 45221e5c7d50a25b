"""A result as a folder of parquet parts.

    part-….parquet     the rows, so that pandas and Dask read the folder as it is
    _pages/ _errors/ _links/ _table-N/    the other tables, which those readers pass over
    _order/            each part's place in the result's order
    _nbcrawl.json      the format, the report and the files that belong to the result
    _work/             parts of a crawl that has not finished

The manifest is replaced last, so a write that fails leaves the earlier result whole.
"""

import dataclasses
import json
import os
import uuid
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import CrawlError, InputError
from . import sheets
from .columns import without_null_types
from .conversion import Conversion, Evidence, Miss
from .parts import ORDER, Part, common_evidence, common_schema, conform, describe, in_order
from .report import Report

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT = 1
SMALL = 64 * 2**20
_MANIFEST = "_nbcrawl.json"

type Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]


@dataclasses.dataclass(frozen=True, slots=True)
class _Finish:
    """The work that turns one staged part into a final one."""

    part: Part
    name: str
    errors_name: str
    schema: pa.Schema
    evidence: dict[str, Evidence]
    conversion: Conversion


class Folder:
    def __init__(self, location: str | os.PathLike[str], work: str = "") -> None:
        """`work` names the subfolder for staged parts. By default it is a new one."""
        import fsspec

        self.location = os.fspath(location)
        try:
            self.fs, self.root = fsspec.url_to_fs(self.location)
        except (ValueError, ImportError) as error:
            raise InputError(f"Cannot use the folder {self.location!r}: {error}") from None
        self.work = f"{self.root}/_work/{work or uuid.uuid4().hex[:12]}"

    def prepare(self) -> None:
        """Fail now, not after the crawl, if nothing can be written here."""
        try:
            self.write_bytes(f"{self.work}/begun", b"")
        except OSError as error:
            raise InputError(f"Cannot write to the folder {self.location!r}: {error}") from None

    def write_bytes(self, path: str, data: bytes) -> None:
        """Write a file that readers see whole or not at all."""
        self.fs.makedirs(path.rpartition("/")[0], exist_ok=True)
        draft = f"{path}.{uuid.uuid4().hex[:8]}.draft"
        self.fs.pipe_file(draft, data)
        if "local" in self.fs.protocol:
            Path(draft).replace(path)
        else:
            self.fs.mv(draft, path)

    def _write(self, path: str, table: pa.Table) -> None:
        import pyarrow.parquet as pq

        self.fs.makedirs(path.rpartition("/")[0], exist_ok=True)
        with self.fs.open(path, "wb") as file:
            pq.write_table(table, file, compression="zstd")

    def _read(self, path: str) -> pa.Table:
        import pyarrow.parquet as pq

        with self.fs.open(path, "rb") as file:
            return pq.ParquetFile(file).read(use_threads=False)

    def stage(self, sheet: str, table: pa.Table, evidence: dict[str, Evidence]) -> Part:
        path = f"{self.work}/{uuid.uuid4().hex}.parquet"
        self._write(path, table)
        return describe(sheet, path, table, evidence)

    def gather(self, parts: Sequence[Part], rest: pa.Table) -> pa.Table:
        """Return staged parts as one table, with some entries that were still in memory."""
        import pyarrow as pa

        schema = common_schema([*parts, describe("", "", rest, {})] if len(rest) else parts)
        tables = [*(self._read(part.path) for part in parts), *[rest] * bool(len(rest))]
        return pa.concat_tables(conform(table, schema) for table in tables)

    def publish(
        self, parts: Sequence[Part], conversion: Conversion, report: Report, each: Mapper = map
    ) -> Saved:
        """Make staged parts the folder's result. `each` may spread the work over a cluster."""
        run = uuid.uuid4().hex[:8]
        jobs, doubts = self._plan(parts, conversion, run)
        files: dict[str, list[str]] = {}
        size, misses, examples = 0, 0, []
        try:
            for job, (nbytes, missed, example) in zip(jobs, each(self._finish, jobs), strict=True):
                files.setdefault(job.part.sheet, []).append(job.name)
                size += nbytes
                if missed:
                    files.setdefault(sheets.ERRORS, []).append(job.errors_name)
                    misses += missed
                    examples.append(example)
            columns = {
                n for job in jobs if sheets.holds_rows(job.part.sheet) for n in job.schema.names
            }
            report.add_conversion(conversion.kinds, columns, doubts, misses, examples)
            earlier = self._files_of_earlier_result()
            manifest = {
                "format": FORMAT,
                "report": dataclasses.asdict(report),
                "files": files,
                "bytes": size,
            }
            self.write_bytes(f"{self.root}/{_MANIFEST}", json.dumps(manifest).encode())
        except BaseException:
            self._remove(name for job in jobs for name in (job.name, job.errors_name))
            raise
        self._remove(earlier)
        return Saved(self, manifest)

    def _plan(
        self, parts: Sequence[Part], conversion: Conversion, run: str
    ) -> tuple[list[_Finish], list[str]]:
        by_sheet: dict[str, list[Part]] = {}
        for part in parts:
            by_sheet.setdefault(part.sheet, []).append(part)
        jobs: list[_Finish] = []
        doubts: list[str] = []
        for number, (sheet, own) in enumerate(by_sheet.items()):
            schema, evidence = common_schema(own), common_evidence(own)
            doubts += conversion.doubts(evidence)
            place = f"_table-{number}/" if sheet.startswith(sheets.TABLE) else f"_{sheet}/"
            for part in own:
                stem = f"part-{run}-{len(jobs):06}"
                # Dask would take a ".parquet" in any subfolder for more rows.
                name = f"{stem}.parquet" if sheet == sheets.ROWS else f"{place}{stem}.pqt"
                jobs.append(
                    _Finish(part, name, f"_errors/{stem}-types.pqt", schema, evidence, conversion)
                )
        return jobs, doubts

    def _finish(self, job: _Finish) -> tuple[int, int, str]:
        """Write a final part. Return its size in memory, its misses and an example of them."""
        table = conform(self._read(job.part.path), job.schema)
        self._write(f"{self.root}/{_order_of(job.name)}", table.select([ORDER]))
        table, example = table.drop_columns([ORDER]), ""
        misses: list[Miss] = []
        if sheets.holds_rows(job.part.sheet):
            converted, misses = job.conversion.convert(table, job.evidence)
            if misses:
                self._write(f"{self.root}/{job.errors_name}", sheets.missed(table, misses))
                example = misses[0].reason
            table = without_null_types(converted)
        self._write(f"{self.root}/{job.name}", _with_nullable_dtypes(table))
        return table.nbytes, len(misses), example

    def _files_of_earlier_result(self) -> list[str]:
        try:
            files = self.manifest()["files"]
        except CrawlError:
            return []
        return [name for names in files.values() for name in names]

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            for path in (f"{self.root}/{name}", f"{self.root}/{_order_of(name)}"):
                if self.fs.exists(path):
                    self.fs.rm_file(path)

    def clear_work(self, *, everyones: bool = False) -> None:
        parent = self.work.rpartition("/")[0]
        if self.fs.exists(self.work):
            self.fs.rm(self.work, recursive=True)
        if self.fs.exists(parent) and (everyones or not self.fs.ls(parent)):
            self.fs.rm(parent, recursive=True)

    def holds_complete_result(self) -> bool:
        try:
            return bool(self.manifest()["report"]["complete"])
        except CrawlError:
            return False

    def manifest(self) -> dict[str, Any]:
        try:
            manifest: dict[str, Any] = json.loads(self.fs.cat_file(f"{self.root}/{_MANIFEST}"))
            version = manifest["format"]
        except FileNotFoundError, NotADirectoryError:
            raise InputError(
                f"{self.location} holds no result. load() reads a folder that Result.to_parquet "
                "or out= wrote; for a single file use pandas.read_parquet"
            ) from None
        except ValueError, KeyError, TypeError:
            raise CrawlError(f"{self.location}/{_MANIFEST} is damaged") from None
        if version > FORMAT:
            raise CrawlError(
                f"{self.location} was written by a newer version of nbcrawl: upgrade it"
            )
        if any(".." in name for names in manifest["files"].values() for name in names):
            raise CrawlError(f"{self.location}/{_MANIFEST} names files outside the folder")
        return manifest


class Saved:
    """The tables of a result in a folder, each read when asked for unless all are small."""

    def __init__(self, folder: Folder, manifest: dict[str, Any]) -> None:
        self._folder = folder
        self._files: dict[str, list[str]] = manifest["files"]
        self.names = [name for name in self._files if name.startswith(sheets.TABLE)]
        self.report = Report(**manifest["report"])
        self.bytes: int = manifest["bytes"]
        self._held: dict[str, pa.Table] = {}
        if self.bytes <= SMALL:  # Then it outlives the next crawl into the same folder.
            self._held = {name: self.read(name) for name in self._files}

    def read(self, name: str) -> pa.Table:
        import pyarrow as pa

        if name in self._held:
            return self._held[name]
        if name not in self._files:
            return sheets.log_table(name, [])
        return in_order(pa.concat_tables(map(self._part, self._files[name])))

    def columns(self) -> pa.Table:
        return self._part(self._files[sheets.ROWS][0]).drop_columns([ORDER]).slice(0, 0)

    def _part(self, name: str) -> pa.Table:
        import pyarrow as pa

        folder = self._folder
        table = folder._read(f"{folder.root}/{name}").replace_schema_metadata()
        if name.endswith("-types.pqt"):
            return table.append_column(ORDER, pa.repeat(2**62, len(table)))
        return table.append_column(ORDER, folder._read(f"{folder.root}/{_order_of(name)}")[ORDER])


def _order_of(name: str) -> str:
    return f"_order/{name.rpartition('/')[2].partition('.')[0]}.pqt"


def _with_nullable_dtypes(table: pa.Table) -> pa.Table:
    """Tell pandas to read integers as Int64. Beside a gap it would round them through float."""
    import pandas as pd
    import pyarrow as pa

    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    sample = table.slice(0, 0).to_pandas(types_mapper=nullable.get)
    metadata = pa.Table.from_pandas(sample, preserve_index=False).schema.metadata
    return table.replace_schema_metadata(metadata)
