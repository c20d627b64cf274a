"""Write scikit-learn's boosted trees as one ONNX model."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper
from sklearn.ensemble import HistGradientBoostingClassifier

from ungarble._core import Array


def export(
    classifiers: Sequence[HistGradientBoostingClassifier], path: Path, offsets: Array | float
) -> None:
    """The model takes `rows`, and gives each classifier's log odds plus `offsets` in `odds`."""
    lists: dict[str, list[Any]] = defaultdict(list)
    trees = [(k, tree) for k, each in enumerate(classifiers) for (tree,) in each._predictors]
    for number, (target, tree) in enumerate(trees):
        for index, node in enumerate(tree.nodes):
            entries = {
                "nodes_treeids": number,
                "nodes_nodeids": index,
                "nodes_modes": "LEAF" if node["is_leaf"] else "BRANCH_LEQ",
                "nodes_featureids": int(node["feature_idx"]),
                "nodes_values": float(node["num_threshold"]),
                "nodes_truenodeids": int(node["left"]),
                "nodes_falsenodeids": int(node["right"]),
                "nodes_missing_value_tracks_true": int(node["missing_go_to_left"]),
            }
            if node["is_leaf"]:
                entries |= {"target_treeids": number, "target_nodeids": index}
                entries |= {"target_ids": target, "target_weights": float(node["value"])}
            for name, value in entries.items():
                lists[name].append(value)
    bases = np.add([each._baseline_prediction.item() for each in classifiers], offsets).tolist()
    settings: dict[str, Any] = {"n_targets": len(classifiers), "base_values": bases, **lists}
    ensemble = helper.make_node(
        "TreeEnsembleRegressor", ["rows"], ["odds"], domain="ai.onnx.ml", **settings
    )
    rows, odds = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])
        for name, width in (("rows", classifiers[0].n_features_in_), ("odds", len(classifiers)))
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph([ensemble], path.stem, [rows], [odds])
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
