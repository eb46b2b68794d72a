"""Prints gumbel.json: what mctx's Gumbel MuZero search makes of some fixed, endless trees.

Needs mctx. The tests read only the JSON, and `search/tests/search/mctx.rs` has the same trees.
"""

import functools
import json
from typing import Any

import jax
import jax.numpy as jnp
import mctx

MOVES = 8
TREES = 8
# Simulations, and the most moves that the root considers.
BUDGETS = [(4, 4), (16, 2), (16, 8), (32, 4), (48, 8)]


def noise(node: jax.Array, salt: jax.Array | int) -> jax.Array:
    """From -1 to 1."""
    bits = (node * jnp.uint32(31) + jnp.uint32(salt)) * jnp.uint32(2654435761)
    bits = (bits ^ (bits >> 15)) * jnp.uint32(2246822519)
    return (bits >> 12).astype(jnp.float32) / 2**19 - 1


def network(nodes: jax.Array) -> dict[str, jax.Array]:
    logits = 2 * noise(nodes[:, None], jnp.arange(MOVES, dtype=jnp.uint32))
    return {"prior_logits": logits, "value": 0.9 * noise(nodes, MOVES)}


def play(_params: None, _key: jax.Array, move: jax.Array, nodes: jax.Array) -> tuple[Any, Any]:
    nodes = nodes * jnp.uint32(MOVES + 1) + move.astype(jnp.uint32) + 1
    zeros = jnp.zeros(len(nodes))
    return mctx.RecurrentFnOutput(reward=zeros, discount=zeros - 1, **network(nodes)), nodes


def rounded(numbers: jax.Array) -> list[float]:
    return [round(number, 7) for number in numbers.tolist()]


def search(simulations: int, width: int) -> list[dict[str, Any]]:
    roots = jnp.arange(1, TREES + 1, dtype=jnp.uint32) * 1000
    found = mctx.gumbel_muzero_policy(
        None,
        jax.random.key(0),
        mctx.RootFnOutput(embedding=roots, **network(roots)),
        play,
        simulations,
        # Sparring does not stretch values that are within 0.1 of each other.
        qtransform=functools.partial(mctx.qtransform_completed_by_mix_value, epsilon=0.1),
        max_num_considered_actions=width,
        gumbel_scale=0.0,
    )
    summary = found.search_tree.summary()
    root = network(roots)
    return [
        {
            "root": int(roots[tree]),
            "simulations": simulations,
            "width": width,
            "move": int(found.action[tree]),
            "visits": found.search_tree.children_visits[tree, 0].tolist(),
            "value": round(float(root["value"][tree]), 7),
            "priors": rounded(jax.nn.softmax(root["prior_logits"][tree])),
            "q": rounded(summary.qvalues[tree]),
            "policy": rounded(found.action_weights[tree]),
        }
        for tree in range(TREES)
    ]


if __name__ == "__main__":
    cases = [json.dumps(case) for budget in BUDGETS for case in search(*budget)]
    print("[\n" + ",\n".join(cases) + "\n]")
