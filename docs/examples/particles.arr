# One time step for particles that fall toward the origin and bounce off the floor z = 0.
# The fourth lane of a position is the particle's age.

Particle = dtype([("position", float4), ("velocity", float4)])


@elementwise
def advance(p, dt, pull):
    p.velocity.xyz -= normalize(p.position.xyz) * (pull * dt)
    p.position += float4(p.velocity.xyz, 1) * dt
    if p.position.z < 0:
        p.position.z = -p.position.z
        p.velocity.z *= -0.5
    return p


def step(particles: Particle[:], dt, pull=9.81):
    particles[:] = advance(particles, dt, pull)
