# The decomposition of `array.sort`.

# NaN is last.
def before(a, b):
    return a < b or (b != b and a == a)

# Writes up to `count` outputs, from `start` on, of merging two sorted runs.
@elementwise
def merge(line, start, count, run, old: array, new: array, old_carried, new_carried):
    n = old.shape[1]
    left = start & -(2 * run)
    middle = min(left + run, n)
    end = min(middle + run, n)
    # Finds how much of each run the earlier outputs have taken.
    i, high = max(left, start - (end - middle)), min(start, middle)
    while i < high:
        probe = (i + high) >> 1
        if before(old[line, middle + start - probe - 1], old[line, probe]):
            high = probe
        else:
            i = probe + 1
    j = middle + start - i
    for place in range(start, min(start + count, end)):
        a, b = old[line, min(i, n - 1)], old[line, min(j, n - 1)]
        is_right = i >= middle or (j < end and before(b, a))
        new[line, place] = b if is_right else a
        for source, target in zip(old_carried, new_carried):
            target[line, place] = source[line, j if is_right else i]
        i, j = i + (not is_right), j + is_right

# The first of `arrays` has the keys.
def merge_sort(arrays, lines):
    n = arrays[0].shape[-1]
    old = tuple([a.copy().reshape(lines, n) for a in arrays])
    new = tuple([empty((lines, n), a.dtype) for a in arrays])
    run = 1
    while run < n:
        count = min(2 * run, 64)
        merge(arange(lines)[:, None], arange(0, n, count), count, run,
              old[0], new[0], old[1:], new[1:])
        old, new = new, old
        run *= 2
    return tuple([a.reshape(arrays[0].shape) for a in old])
