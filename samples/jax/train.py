"""Trains a small model whose layer is a fused opdock function, with the batch cut over devices."""

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding, PartitionSpec

import opdock
import opdock.jax
from opdock import ops


@opdock.jax.op
@opdock.jit
def layer(x, weight):
    return ops.CusSquare(ops.RmsNorm(x, weight))


@jax.jit
def step(weight, x, target):
    loss, gradient = jax.value_and_grad(lambda w: jnp.mean((layer(x, w) - target) ** 2))(weight)
    return weight - 0.05 * gradient, loss


mesh = jax.make_mesh((jax.device_count(),), ("batch",))
x = jax.random.normal(jax.random.key(0), (64 * jax.device_count(), 4))
x = jax.device_put(x, NamedSharding(mesh, PartitionSpec("batch")))
target = layer(x, jnp.array([0.5, 1.0, 1.5, 2.0]))

weight = jnp.ones(4)
for _ in range(300):
    weight, loss = jax.block_until_ready(step(weight, x, target))
print(f"loss {loss:.4f}, weight", *(f"{value:.2f}" for value in weight.tolist()))
