"""Forms a cluster, and checks that shards agree."""

import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from orrery.access import Access
from orrery.spark.shard import Shard, side_by_side


def open_shards(addresses: Sequence[str], access: Access) -> list[Shard]:
    """Servers without tables become a cluster, or finish becoming one."""
    if isinstance(addresses, str) or not addresses:
        raise ValueError("Give the shards as a list of one or more HOST:PORT.")
    if repeated := [address for address, count in Counter(addresses).items() if count > 1]:
        raise ValueError(f"The shard {repeated[0]} is listed twice.")
    shards = [Shard(address, n, len(addresses), access) for n, address in enumerate(addresses)]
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
    return shards


def check_agreement(shards: Sequence[Shard], values: Sequence[str], what: str, remedy: str) -> None:
    """Blames a shard whose value is not the commonest."""
    usual = Counter(values).most_common(1)[0][0]
    for shard, value in zip(shards, values, strict=True):
        if value != usual:
            raise shard.error(
                f"{what} differs from that on {shards[values.index(usual)]}. {remedy}"
            )
