from tthe.assets.partitions import PARTITIONS
from tthe.evolution import steps
from tthe.pipelines.definitions import EVOLUTION, defs

PARENTS = {
    "batch_tasks": set(),
    "incoming_harness": {"batch_tasks"},
    "traces": {"incoming_harness"},
    "proxy_signals": {"traces"},
    "cases": {"proxy_signals"},
    "candidate_harnesses": {"cases"},
    "judge_verdicts": {"candidate_harnesses"},
    "committed_harness": {"judge_verdicts"},
    "seed_traces": {"batch_tasks"},
    "gold_labels": set(),
    "gold_scores": {"committed_harness", "seed_traces", "gold_labels"},
}


def nodes():
    return {node.key.to_user_string(): node for node in defs.resolve_asset_graph().asset_nodes}


def names(keys):
    return {key.to_user_string() for key in keys}


def test_the_asset_graph():
    evolving = names(defs.resolve_job_def("evolve").asset_layer.executable_asset_keys)
    assert {name: names(nodes()[name].parent_keys) for name in evolving} == PARENTS
    assert all(node.partitions_def == PARTITIONS for node in nodes().values())


def test_only_scores_lie_downstream_of_gold():
    graph = nodes()
    gold = {"gold_labels", "gold_scores", "arm_scores", "study_verdict"}
    assert {name for source in gold for name in names(graph[source].child_keys)} <= gold


def test_the_assets_run_every_step_of_evolution_in_its_order():
    assert tuple(stage.step for stage in EVOLUTION) == steps.EVOLUTION
