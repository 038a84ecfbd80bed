"""Forms a cluster, and checks that shards agree."""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from orrery.access import Access
from orrery.servers import split_addresses
from orrery.spark.copies import Copies
from orrery.spark.shard import Shard, side_by_side


def open_shards(
    addresses: Sequence[str | Sequence[str]], access: Access, read_own_writes: bool
) -> list[Copies]:
    """Servers without tables become a cluster, or finish becoming one."""
    if isinstance(addresses, str) or not addresses:
        raise ValueError("Give the shards as a list of one or more HOST:PORT.")
    lists = [split_addresses(listed) for listed in addresses]
    if repeated := [address for address, count in Counter(chain(*lists)).items() if count > 1]:
        raise ValueError(f"The shard {repeated[0]} is listed twice.")
    copies = [
        Copies(Shard(",".join(listed), position, len(lists), access), read_own_writes)
        for position, listed in enumerate(lists)
    ]
    try:
        cluster_id = _form_cluster(side_by_side(lambda one: one.primary(or_replica=True), copies))
        side_by_side(Copies.note_writes, copies)
    finally:
        side_by_side(Copies.close, copies)
    for one in copies:
        one.shard = replace(one.shard, cluster_id=cluster_id)
    return copies


def _form_cluster(shards: Sequence[Shard]) -> str:
    responses = side_by_side(lambda shard: shard.ask("Place"), shards)
    ids = Counter(response["place"]["cluster_id"] for response in responses if "place" in response)
    cluster_id = ids.most_common(1)[0][0] if ids else uuid.uuid4().hex
    shards = [replace(shard, cluster_id=cluster_id) for shard in shards]

    is_in_use = any(response["has_tables"] for response in responses)
    newcomers = []
    for shard, response in zip(shards, responses, strict=True):
        if "place" in response or response["has_tables"] or (is_in_use and ids):
            shard.check_place(response)
        else:
            newcomers.append(shard)
    for shard in newcomers:
        shard.ask("TakePlace", place=shard.place)
    return str(cluster_id)


def check_agreement(shards: Sequence[Shard], values: Sequence[str], what: str, remedy: str) -> None:
    """Blames a shard whose value is not the commonest."""
    usual = Counter(values).most_common(1)[0][0]
    for shard, value in zip(shards, values, strict=True):
        if value != usual:
            raise shard.error(
                f"{what} differs from that on {shards[values.index(usual)]}. {remedy}"
            )
