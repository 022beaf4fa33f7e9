# Solves a @ x = b for a symmetric, positive definite matrix.
#   arrjit run conjugate_gradients.arr a=a.npy b=b.npy tolerance=1e-10


def solve(a, b, tolerance):
    x = np.zeros_like(b)
    residual = direction = b
    error = residual @ residual
    steps = 0
    while np.sqrt(error) > tolerance:
        assert steps < 10 * len(b), "conjugate gradients did not converge"
        image = a @ direction
        length = error / (direction @ image)
        x += length * direction
        residual = residual - length * image
        error, previous = residual @ residual, error
        direction = residual + error / previous * direction
        steps += 1
    return x, steps
