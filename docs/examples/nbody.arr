# Leapfrog steps of bodies under gravity. Changes `position` and `velocity`, and returns the kinetic
# energy after each step.
#   arrjit run nbody.arr --entry simulate position=p.npy velocity=v.npy mass=m.npy dt=0.01 steps=100


def acceleration(position, mass, softening=0.1):
    apart = position[None, :, :] - position[:, None, :]
    squared = (apart**2).sum(axis=-1) + softening**2
    pull = mass / (squared * np.sqrt(squared))
    return (apart * pull[:, :, None]).sum(axis=1)


def simulate(position, velocity, mass, dt, steps):
    energy = np.empty(steps)
    pull = acceleration(position, mass)
    for step in range(steps):
        velocity += 0.5 * dt * pull
        position += dt * velocity
        pull = acceleration(position, mass)
        velocity += 0.5 * dt * pull
        energy[step] = 0.5 * (mass[:, None] * velocity**2).sum()
    return energy
