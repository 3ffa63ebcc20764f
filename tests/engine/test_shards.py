from crosspin.engine.shards import Shard, take_shard
from crosspin.specs.model import Cell


def test_shards_balance_cost_and_keep_shared_work_together():
    costs = {"1": 4, "2": 2, "3": 1, "4": 1}
    cells = [Cell(name=a + b, request=None, probes=(), axes={"a": a, "b": b}) for a in costs for b in "xy"]
    shards = [take_shard(cells, Shard(number, 2), lambda cell: costs[cell.axes["a"]]) for number in (1, 2)]
    assert [[cell.name for cell in shard] for shard in shards] == [["1x", "1y"], ["2x", "2y", "3x", "3y", "4x", "4y"]]
