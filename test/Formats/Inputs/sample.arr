# Uses every step that needs no external function, and each kind of result.


def sample(x: int32[:], at: int64[:], steps: int, gain: float32):
    assert steps >= 0, "steps is negative"
    for k in range(steps):
        x = x[::-1] + k
    if x[0] > 0:
        gain = -gain
    return x[at], float32(x[1]) * gain, steps + 1
