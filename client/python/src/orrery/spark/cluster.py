import time
import uuid
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from typing import Self

from pyspark.sql import DataFrame, SparkSession

from orrery.access import Access, FilePath
from orrery.names import find_table, quoted
from orrery.spark.copies import Copies
from orrery.spark.loading import Load, stored_batch_id
from orrery.spark.membership import check_agreement, open_shards
from orrery.spark.querying import check_splits, result_frame
from orrery.spark.shard import Message, Shard, ShardError, side_by_side
from orrery.spark.staging import StagedRows
from orrery.spark.zones import session_zone

Expressions = Mapping[str, str] | Sequence[str]
"""SQL expressions by the names of their result columns, or each as its own name."""


class Cluster:
    """The shards at `addresses`, always listed in the same order. Empty servers form a new cluster.

    A shard is an address, or a list of those of its primary and its replicas.
    The keywords are those of `orrery.connect`, and `restart_seconds`: how long a load's task waits
    for a shard that is down. `time_zone` is by default that of the Spark session at each call.
    What goes wrong on a shard raises a `ShardError` that names it.
    """

    def __init__(
        self,
        spark: SparkSession,
        addresses: Sequence[str | Sequence[str]],
        *,
        token: str | None = None,
        tls: bool = False,
        tls_ca: FilePath | None = None,
        tls_certificate: FilePath | None = None,
        tls_key: FilePath | None = None,
        time_zone: str | None = None,
        timeout: float | None = None,
        read_own_writes: bool = True,
        restart_seconds: float = 30,
    ) -> None:
        access = Access.read(token, tls, tls_ca, tls_certificate, tls_key, time_zone, timeout)
        self._spark = spark
        self._copies = open_shards(addresses, access, read_own_writes)
        self._restart_seconds = restart_seconds
        self._tickets: defaultdict[Shard, list[str]] = defaultdict(list)
        # The rows of the loads that failed, by stored batch id.
        self._staged: dict[str, StagedRows] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def execute(self, script: str) -> None:
        """Runs each statement on every shard, and stops at the first that fails on any."""
        with self._writing() as shards:
            _execute(shards, script)

    def load(
        self,
        table: str,
        frame: DataFrame,
        *,
        shard_by: str = "",
        batch_id: str = "",
        as_of: date | str = "",
        strict: bool = False,
        round: bool = False,
    ) -> int:
        """Splits the rows by the table's shard key, or copies them if it has none.

        The first load of a table fixes its shard key. Each shard commits by itself, and skips a
        `batch_id` that it has already loaded into this table. Returns how many rows were new.
        After a failure the same `frame` finishes the batch, even if it is not deterministic.
        """
        with self._writing() as shards:
            batch_id = batch_id or uuid.uuid4().hex
            return self._load(shards, table, frame, shard_by, batch_id, as_of, strict, round)

    def _load(
        self,
        shards: list[Shard],
        table: str,
        frame: DataFrame,
        shard_by: str,
        batch_id: str,
        as_of: date | str,
        strict: bool,
        round: bool,
    ) -> int:
        stored_id = stored_batch_id(table, batch_id)
        request = {
            "table": table,
            "shard_by": shard_by,
            "columns": frame.columns,
            "has_as_of": bool(as_of),
            "batch_id": stored_id,
        }
        plans = [shard.ask("PlanLoad", load=request)["load"] for shard in shards]
        loaded = [shard for shard, plan in zip(shards, plans, strict=True) if plan.pop("is_loaded")]
        check_agreement(
            shards,
            [str(plan) for plan in plans],
            f'The definition or shard key of "{table}"',
            "A statement or a first load reached only some shards: run it again.",
        )
        if loaded == shards:
            self._discard_staged(stored_id)
            return 0
        load = Load(
            shards,
            loaded,
            table,
            frame.columns,
            batch_id=batch_id,
            as_of=as_of,
            strict=strict,
            round=round,
            restart_seconds=self._restart_seconds,
        )
        fresh = StagedRows.of(frame, plans[0], len(shards), round=round)
        earlier = self._staged.get(stored_id)
        try:
            staged, digests = load.choose(
                [fresh, earlier] if earlier and earlier.source is frame else [fresh]
            )
        except BaseException:
            fresh.discard()
            raise
        if staged is fresh:
            self._discard_staged(stored_id)
            self._staged[stored_id] = fresh
        else:
            fresh.discard()
        row_count = load.run(staged, digests)
        self._discard_staged(stored_id)
        return row_count

    def aggregate(
        self,
        table: str,
        *,
        group_by: Expressions = (),
        measures: Expressions = (),
        where: str = "",
    ) -> DataFrame:
        """The groups and then the measures of a table or view. Otherwise like `sql`."""
        groups = _select_items(group_by)
        items = groups + _select_items(measures)
        if not items:
            raise ValueError("Give group_by, measures or both.")
        numbers = ", ".join(str(number + 1) for number in range(len(groups)))
        return self.sql(
            f"SELECT {', '.join(items)} FROM {self._sql_name(table)} "
            f"WHERE ({where or 'true'}\n) GROUP BY {numbers or '()'}"
        )

    def _sql_name(self, table: str) -> str:
        if "." not in table:
            return quoted(table)

        def find_on(shard: Shard) -> str:
            with shard.connection() as connection, connection.cursor() as cursor:
                return quoted(*(find_table(cursor, table) or [table]))

        return self._copies[0].read(find_on)

    def sql(self, query: str) -> DataFrame:
        """Pins a snapshot on each shard now. The frame reads those whenever Spark computes it."""
        now = time.time_ns() // 1000

        zone = self._zone()

        def split_on(server: Shard) -> tuple[Shard, Message]:
            shard = _in_zone(server, zone)
            shard.check_place()
            split: Message = shard.ask("Split", sql=query, now_micros=now)["split"]
            self._tickets[server].append(split["ticket"])
            return shard, split

        answers = side_by_side(lambda copies: copies.read(split_on), self._copies)
        shards, splits = zip(*answers, strict=True)
        check_splits(shards, splits)
        pins = [(shard, split["ticket"]) for shard, split in zip(shards, splits, strict=True)]
        return result_frame(self._spark, pins, splits[0])

    def release(self) -> None:
        """Lets go of the snapshots of all frames so far, which can then no longer be computed,
        and of the rows of loads that failed."""
        for stored_id in list(self._staged):
            self._discard_staged(stored_id)

        def release_on(shard: Shard) -> None:
            # A shard drops by itself the snapshots that it is not told of.
            with suppress(ShardError):
                shard.ask("Release", tickets=self._tickets.pop(shard))

        side_by_side(release_on, list(self._tickets))
        side_by_side(Copies.close, self._copies)

    def _zone(self) -> str:
        return self._copies[0].shard.access.time_zone or session_zone(self._spark)

    @contextmanager
    def _writing(self) -> Iterator[list[Shard]]:
        """The primaries, once all are known to be up and in their places."""
        zone = self._zone()
        shards = [_in_zone(shard, zone) for shard in side_by_side(Copies.primary, self._copies)]
        side_by_side(Shard.check_place, shards)
        try:
            yield shards
        except BaseException:
            with suppress(ShardError):
                side_by_side(Copies.note_writes, self._copies)
            raise
        side_by_side(Copies.note_writes, self._copies)

    def _discard_staged(self, stored_id: str) -> None:
        if staged := self._staged.pop(stored_id, None):
            staged.discard()


def _in_zone(shard: Shard, zone: str) -> Shard:
    return replace(shard, access=replace(shard.access, time_zone=zone))


def _execute(shards: Sequence[Shard], script: str) -> None:
    for statement in shards[0].ask("Statements", sql=script)["statements"]:
        for shard in shards:
            try:
                shard.ask("Write", sql=statement)
            except ShardError as error:
                if shard.position == 0:
                    raise
                done = ", ".join(other.address for other in shards[: shard.position])
                raise type(error)(
                    f"{error}\nThis statement has run only on {done}: {statement.strip()}"
                ) from None


def _select_items(expressions: Expressions) -> list[str]:
    if isinstance(expressions, str):
        expressions = [expressions]
    if not isinstance(expressions, Mapping):
        expressions = {expression: expression for expression in expressions}
    # The line break ends any comment.
    return [f"({sql}\n) AS {quoted(name)}" for name, sql in expressions.items()]
