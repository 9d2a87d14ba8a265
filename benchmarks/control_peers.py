"""Other ways to run a population's episodes. The policies have one hidden layer of tanh units."""

from functools import partial

import gymnasium
import numpy as np


def numpy_actor(policy, space):
    (W1, b1), (W2, b2) = policy.layers
    if isinstance(space, gymnasium.spaces.Box):
        reach = space.high
        return lambda observation: reach * np.tanh(np.tanh(observation.dot(W1) + b1).dot(W2) + b2)
    if space.n == 2:
        weights, threshold = W2[:, 0].copy(), -b2[0]
        return lambda observation: int(np.tanh(observation.dot(W1) + b1).dot(weights) > threshold)
    return lambda observation: int((np.tanh(observation.dot(W1) + b1).dot(W2) + b2).argmax())


def episode(environment, act, seed):
    observation, _ = environment.reset(seed=seed)
    total, has_ended = 0.0, False
    while not has_ended:
        observation, reward, terminated, truncated, _ = environment.step(act(observation))
        total += reward
        has_ended = terminated or truncated
    return total


def seeds(episodes):
    """Those that `task.evaluate` uses, so that all do the same work."""
    return (np.random.SeedSequence(0).generate_state(episodes) >> 1).tolist()


def numpy_loop(environment, policies, episodes):
    actors, starts = [numpy_actor(policy, environment.action_space) for policy in policies], seeds(episodes)
    return [np.mean([episode(environment, act, seed) for seed in starts]) for act in actors]


def replay(identifier, policy, episodes):
    environment = gymnasium.make(identifier)
    return np.mean([episode(environment, policy.act, seed) for seed in range(episodes)])


def steps_alone(environment, policies, episodes):
    """The same episodes from recorded actions, with no network at all."""
    recordings = []
    for policy in policies:
        for seed in seeds(episodes):
            actions = []
            episode(environment, partial(_recording, policy, actions), seed)
            recordings.append((seed, actions))

    def play():
        for seed, actions in recordings:
            environment.reset(seed=seed)
            for action in actions:
                environment.step(action)

    return play


def _recording(policy, actions, observation):
    actions.append(policy.act(observation))
    return actions[-1]


def evotorch(make, policies, episodes):
    import logging

    import torch
    from evotorch.neuroevolution import GymNE

    logging.getLogger("evotorch").setLevel(logging.ERROR)
    torch.set_num_threads(1)
    is_box = isinstance(make().action_space, gymnasium.spaces.Box)
    network = f"Linear(obs_length, {policies[0].architecture.sizes[1]}) >> Tanh() >> Linear(8, act_length)"
    problem = GymNE(make, network + (" >> Tanh()" if is_box else ""), num_episodes=episodes)
    batch = problem.generate_batch(len(policies))
    for solution, policy in zip(batch, policies, strict=True):
        (W1, b1), (W2, b2) = policy.layers
        if not is_box and len(b2) == 1:
            W2, b2 = np.hstack([0 * W2, W2]), np.append(0, b2)
        solution.set_values(np.concatenate([W1.T.ravel(), b1, W2.T.ravel(), b2]))
    return partial(problem.evaluate, batch)


def jax_formulations(identifier, task):
    """Functions from flat weights to mean returns. None pays for gymnax's automatic resets."""
    import gymnax
    import jax
    import jax.numpy as jnp

    environment, physics = gymnax.make(identifier)
    shape, episodes, limit = task.architecture, task.episodes, physics.max_steps_in_episode
    keys = jax.random.split(jax.random.key(0), episodes)

    def choose(outputs):
        if shape.output == "tanh":
            return environment.action_space(physics).high * jnp.tanh(outputs)
        return (outputs[..., 0] > 0).astype(int) if shape.sizes[-1] == 1 else outputs.argmax(axis=-1)

    def by_matmul(layer, values):
        return values @ layer[:, :-1] + layer[:, -1:]

    def by_broadcast(layer, values):
        return (
            sum(values[..., index, None] * layer[:, None, index] for index in range(values.shape[-1])) + layer[:, -1:]
        )

    def forward_by(dense):
        def prepare(weights):
            first, second = shape.layers(weights)
            return lambda observations: dense(second, jnp.tanh(dense(first, observations)))

        return prepare

    def forward_by_unit(weights):
        """Every array has one number for each episode, as in our kernel."""
        first, second = (jnp.moveaxis(layer, 0, -1)[..., None] for layer in shape.layers(weights))

        def dense(layer, values):
            return [sum(w * x for w, x in zip(unit, [*values, 1], strict=True)) for unit in layer.swapaxes(0, 1)]

        return lambda seen: jnp.stack(dense(second, [*map(jnp.tanh, dense(first, jnp.moveaxis(seen, -1, 0)))]), -1)

    def run(prepare, stops_early, weights):
        forward = prepare(weights)
        step = jax.vmap(jax.vmap(lambda state, action: environment.step_env(keys[0], state, action, physics)))
        started = jax.vmap(lambda key: environment.reset_env(key, physics))(keys)
        observations, states = jax.tree.map(lambda x: jnp.broadcast_to(x, (len(weights), *x.shape)), started)

        def advance(carry):
            observations, states, returns, running = carry
            observations, states, rewards, ended, _ = step(states, choose(forward(observations)))
            return observations, states, returns + running * rewards, running & ~ended

        carry = observations, states, jnp.zeros((len(weights), episodes)), jnp.ones((len(weights), episodes), bool)
        if stops_early:
            return jax.lax.while_loop(lambda carry: carry[-1].any(), advance, carry)[2].mean(axis=1)
        return jax.lax.fori_loop(0, limit, lambda _, carry: advance(carry), carry)[2].mean(axis=1)

    forwards = {"matmul": forward_by(by_matmul), "broadcast": forward_by(by_broadcast), "by unit": forward_by_unit}
    compiled = {
        f"jax ({name}, {'while' if stops_early else 'fixed length'})": jax.jit(partial(run, prepare, stops_early))
        for name, prepare in forwards.items()
        for stops_early in (True, False)
    }
    return {name: lambda weights, run=run: np.asarray(run(weights)) for name, run in compiled.items()}
