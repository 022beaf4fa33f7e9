"""Thirty more programs with loops, in the styles of textbooks and of scientists' scripts.

As in loop_workloads.py, `prange` is a hint for Numba alone. None changes its arguments, which
loop_arguments.py makes.
"""

import math

import numpy as np

prange = range


# ---- Dense linear algebra


def doolittle(a):
    n = len(a)
    lu = a.copy()
    for i in range(n):
        for j in range(i):
            for k in range(j):
                lu[i, j] -= lu[i, k] * lu[k, j]
            lu[i, j] /= lu[j, j]
        for j in range(i, n):
            for k in range(i):
                lu[i, j] -= lu[i, k] * lu[k, j]
    return lu


def cholesky(a):
    n = len(a)
    low = np.zeros_like(a)
    for j in range(n):
        low[j, j] = math.sqrt(a[j, j] - np.dot(low[j, :j], low[j, :j]))
        for i in range(j + 1, n):
            low[i, j] = (a[i, j] - np.dot(low[i, :j], low[j, :j])) / low[j, j]
    return low


def gram_schmidt(vectors):
    q = vectors.copy()
    n = len(q)
    r = np.zeros((n, n))
    for k in range(n):
        r[k, k] = np.sqrt(np.sum(q[k] ** 2))
        q[k] /= r[k, k]
        for j in range(k + 1, n):
            r[k, j] = q[k] @ q[j]
            q[j] -= r[k, j] * q[k]
    return q, r


def naive_product(a, b):
    c = np.zeros((a.shape[0], b.shape[1]))
    for i in prange(a.shape[0]):
        for j in range(b.shape[1]):
            for k in range(a.shape[1]):
                c[i, j] += a[i, k] * b[k, j]
    return c


def triangular_product(upper, b):
    n, m = b.shape
    c = np.empty((n, m))
    for i in prange(n):
        for j in range(m):
            total = 0.0
            for k in range(i, n):
                total += upper[i, k] * b[k, j]
            c[i, j] = total
    return c


def forward_substitution(low, b):
    x = np.zeros_like(b)
    for i in range(len(b)):
        rest = b[i]
        for j in range(i):
            rest -= low[i, j] * x[j]
        x[i] = rest / low[i, i]
    return x


# ---- Images and signals


def convolve_windows(image, weights):
    kh, kw = weights.shape
    out = np.zeros((image.shape[0] - kh + 1, image.shape[1] - kw + 1))
    for y in prange(out.shape[0]):
        for x in range(out.shape[1]):
            out[y, x] = np.sum(image[y : y + kh, x : x + kw] * weights)
    return out


def fir_filter(signal, taps):
    out = np.zeros(len(signal))
    for t in prange(len(signal)):
        for k in range(len(taps)):
            if t - k >= 0:
                out[t] += taps[k] * signal[t - k]
    return out


def median_filter(image):
    out = image.copy()
    for y in prange(1, image.shape[0] - 1):
        for x in range(1, image.shape[1] - 1):
            out[y, x] = np.median(image[y - 1 : y + 2, x - 1 : x + 2])
    return out


def summed_areas(image):
    h, w = image.shape
    table = np.zeros((h + 1, w + 1), np.int64)
    for y in range(h):
        row = 0
        for x in range(w):
            row += image[y, x]
            table[y + 1, x + 1] = table[y, x + 1] + row
    return table


def moving_scores(prices, window):
    scores = np.zeros(len(prices))
    for t in prange(window, len(prices)):
        recent = prices[t - window : t]
        scores[t] = (prices[t] - recent.mean()) / recent.std()
    return scores


def spectra(events, bins):
    counts = np.zeros((len(events), bins), np.int64)
    for channel in range(len(events)):
        counts[channel] = np.histogram(events[channel], bins, (0.0, 1.0))[0]
    return counts


# ---- Particles and points


def gravity(position, mass):
    n = len(mass)
    pull = np.zeros((n, 3))
    for i in prange(n):
        for j in range(n):
            if i == j:
                continue
            dx = position[j, 0] - position[i, 0]
            dy = position[j, 1] - position[i, 1]
            dz = position[j, 2] - position[i, 2]
            squared = dx * dx + dy * dy + dz * dz + 1e-4
            strength = mass[j] / (squared * math.sqrt(squared))
            pull[i, 0] += strength * dx
            pull[i, 1] += strength * dy
            pull[i, 2] += strength * dz
    return pull


def neighbour_lists(position, cutoff):
    n = len(position)
    count = np.zeros(n, np.int64)
    neighbours = np.full((n, 32), -1, np.int64)
    for i in prange(n):
        for j in range(n):
            gap = position[i] - position[j]
            gap -= np.rint(gap)
            if j != i and (gap * gap).sum() < cutoff**2 and count[i] < 32:
                neighbours[i, count[i]] = j
                count[i] += 1
    return count, neighbours


def deposit_charge(x, y, charge, cells):
    density = np.zeros((cells + 1, cells + 1))
    for p in range(len(charge)):
        i, j = int(x[p] * cells), int(y[p] * cells)
        fx, fy = x[p] * cells - i, y[p] * cells - j
        density[i, j] += charge[p] * (1 - fx) * (1 - fy)
        density[i + 1, j] += charge[p] * fx * (1 - fy)
        density[i, j + 1] += charge[p] * (1 - fx) * fy
        density[i + 1, j + 1] += charge[p] * fx * fy
    return density


def k_means(points, k, rounds):
    centres = points[:k].copy()
    label = np.zeros(len(points), np.int64)
    for _ in range(rounds):
        for i in prange(len(points)):
            label[i] = np.argmin(((centres - points[i]) ** 2).sum(axis=1))
        for c in range(k):
            members = points[label == c]
            if len(members) > 0:
                centres[c] = members.sum(axis=0) / len(members)
    return centres, label


# ---- Graphs and tables


def sparse_product(starts, columns, values, x):
    y = np.zeros(len(starts) - 1)
    for row in prange(len(y)):
        for at in range(starts[row], starts[row + 1]):
            y[row] += values[at] * x[columns[at]]
    return y


def floyd_warshall(lengths):
    d = lengths.copy()
    n = len(d)
    for k in range(n):
        for i in range(n):
            for j in range(n):
                if d[i, k] + d[k, j] < d[i, j]:
                    d[i, j] = d[i, k] + d[k, j]
    return d


def knapsack(weights, values, capacity):
    best = np.zeros(capacity + 1, np.int64)
    for item in range(len(weights)):
        for room in range(capacity, weights[item] - 1, -1):
            best[room] = max(best[room], best[room - weights[item]] + values[item])
    return best


def local_alignment(a, b):
    score = np.zeros((len(a) + 1, len(b) + 1), np.int64)
    best, end = 0, 0
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            match = 2 if a[i - 1] == b[j - 1] else -1
            score[i, j] = max(
                0, score[i - 1, j - 1] + match, score[i - 1, j] - 2, score[i, j - 1] - 2
            )
            if score[i, j] > best:
                best, end = score[i, j], i
    return best, end


def viterbi(transition, emission, seen):
    states = len(transition)
    score = np.zeros((len(seen), states))
    source = np.zeros((len(seen), states), np.int64)
    for t in range(1, len(seen)):
        for s in range(states):
            ways = score[t - 1] + transition[:, s]
            source[t, s] = np.argmax(ways)
            score[t, s] = ways[source[t, s]] + emission[s, seen[t]]
    path = np.empty(len(seen), np.int64)
    path[-1] = np.argmax(score[-1])
    for t in range(len(seen) - 1, 0, -1):
        path[t - 1] = source[t, path[t]]
    return path


# ---- Grids


def tridiagonal(below, diagonal, above, right):
    systems, n = right.shape
    x = np.empty((systems, n))
    for s in prange(systems):
        factor = np.empty(n)
        factor[0] = above[0] / diagonal[s, 0]
        x[s, 0] = right[s, 0] / diagonal[s, 0]
        for i in range(1, n):
            pivot = diagonal[s, i] - below[i] * factor[i - 1]
            factor[i] = above[i] / pivot
            x[s, i] = (right[s, i] - below[i] * x[s, i - 1]) / pivot
        for i in range(n - 2, -1, -1):
            x[s, i] -= factor[i] * x[s, i + 1]
    return x


def gauss_seidel(source, sweeps):
    u = np.zeros_like(source)
    for _ in range(sweeps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                u[i, j] = 0.25 * (
                    u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] + source[i, j]
                )
    return u


def driven_cavity(start, steps):
    """Vorticity and stream function, in a box whose lid slides."""
    spin, stream = start.copy(), np.zeros_like(start)
    for _ in range(steps):
        for _ in range(20):
            old = stream.copy()
            stream[1:-1, 1:-1] = 0.25 * (
                old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2] + spin[1:-1, 1:-1]
            )
        spin[0, :] = -2 * stream[1, :]
        spin[-1, :] = -2 * stream[-2, :] - 2
        spin[:, 0] = -2 * stream[:, 1]
        spin[:, -1] = -2 * stream[:, -2]
        u = 0.5 * (stream[2:, 1:-1] - stream[:-2, 1:-1])
        v = 0.5 * (stream[1:-1, :-2] - stream[1:-1, 2:])
        north, south, east, west = spin[2:, 1:-1], spin[:-2, 1:-1], spin[1:-1, 2:], spin[1:-1, :-2]
        spread = north + south + east + west - 4 * spin[1:-1, 1:-1]
        spin[1:-1, 1:-1] += 0.1 * (spread - 0.5 * u * (east - west) - 0.5 * v * (north - south))
    return spin, stream


def shallow_water(start, duration):
    depth, flow = start.copy(), np.zeros_like(start)
    time = 0.0
    while time < duration:
        dt = 0.4 / np.max(np.abs(flow / depth) + np.sqrt(9.81 * depth))
        flux = flow * flow / depth + 0.5 * 9.81 * depth * depth
        depth[1:-1] = 0.5 * (depth[2:] + depth[:-2]) - 0.5 * dt * (flow[2:] - flow[:-2])
        flow[1:-1] = 0.5 * (flow[2:] + flow[:-2]) - 0.5 * dt * (flux[2:] - flux[:-2])
        depth[0], depth[-1] = depth[1], depth[-2]
        flow[0], flow[-1] = -flow[1], -flow[-2]
        time += dt
    return depth, flow


def game_of_life(start, generations):
    board = start.copy()
    h, w = board.shape
    for _ in range(generations):
        after = np.zeros_like(board)
        for y in prange(h):
            for x in range(w):
                alive = -board[y, x]
                for dy in range(-1, 2):
                    for dx in range(-1, 2):
                        alive += board[(y + dy) % h, (x + dx) % w]
                if alive == 3 or (alive == 2 and board[y, x] == 1):
                    after[y, x] = 1
        board = after
    return board


# ---- Iterations and integers


def escape_times(xs, ys, limit):
    times = np.zeros((len(ys), len(xs)), np.int32)
    for row in prange(len(ys)):
        for column in range(len(xs)):
            x, y, n = 0.0, 0.0, 0
            while n < limit and x * x + y * y <= 4:
                x, y = x * x - y * y + xs[column], 2 * x * y + ys[row]
                n += 1
            times[row, column] = n
    return times


def escape_by_masks(real, imaginary, limit):
    times = np.full(len(real), limit, np.int32)
    left = np.arange(len(real))
    cx, cy = real.copy(), imaginary.copy()
    x, y = np.zeros_like(cx), np.zeros_like(cy)
    for n in range(limit):
        x, y = x * x - y * y + cx, 2 * x * y + cy
        stays = x * x + y * y <= 4
        times[left[~stays]] = n
        x, y, cx, cy, left = x[stays], y[stays], cx[stays], cy[stays], left[stays]
        if len(left) == 0:
            break
    return times


def crc32(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= int(byte)
        for _ in range(8):
            if crc & 1:
                crc = (crc >> 1) ^ 0xEDB88320
            else:
                crc >>= 1
    return crc ^ 0xFFFFFFFF


def sieve(numbers):
    is_prime = numbers >= 2
    p = 2
    while p * p < len(is_prime):
        if is_prime[p]:
            for multiple in range(p * p, len(is_prime), p):
                is_prime[multiple] = False
        p += 1
    return numbers[is_prime]
