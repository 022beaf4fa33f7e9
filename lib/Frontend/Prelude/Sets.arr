# Distinct elements, and membership.

def unique(ar, return_index, return_inverse, return_counts):
    ar = asarray(ar)
    if return_index or return_inverse:
        # The method marks its result as a permutation, for the store below.
        order = ar.ravel().argsort()
        values = ar.ravel()[order]
    else:
        values = sort(ar, None)
    is_new = ones(len(values), bool)
    is_new[1:] = (values[1:] != values[:-1]) & (values[:-1] == values[:-1])
    results = [values[is_new]]
    if return_index:
        results.append(order[is_new])
    if return_inverse:
        inverse = empty(len(values), int64)
        inverse[order] = cumsum(is_new) - 1
        results.append(inverse.reshape(ar.shape))
    if return_counts:
        results.append(diff(append(flatnonzero(is_new), len(values))))
    return tuple(results) if len(results) > 1 else results[0]

def distinct(a):
    return unique(a, False, False, False)

def found_by_search(values, others):
    others = sort(others)
    return take(others, searchsorted(others, values), mode="clip") == values

# The table has one more entry, for all that is outside it.
def found_in_table(values, others, least, entries):
    table = zeros(entries + 1, bool)
    put(table, (others.astype(uint64) - least).astype(int64), True, mode="clip")
    places = minimum(values.astype(uint64) - least, uint64(entries))
    return take(table, places.astype(int64), mode="clip")

def found_among_integers(values, others):
    least = others.min().astype(uint64)
    # Clearing 16 bytes for each element takes far less than searching for it.
    most = 16 * (values.size + len(others))
    entries = int(minimum(others.max().astype(uint64) - least, uint64(most))) + 1
    if entries > most:
        return found_by_search(values, others)
    return found_in_table(values, others, least, entries)

# `others` has one axis.
def is_among(values, others):
    if len(others) == 0:
        return zeros(values.shape, bool)
    if values.dtype.kind not in ("i", "u") or others.dtype.kind not in ("i", "u"):
        return found_by_search(values, others)
    # Their common type may be a float, which would take neighbours for equal.
    converted = values.astype(others.dtype)
    return found_among_integers(converted, others) & (converted == values)

def union1d(a, b):
    return distinct(concatenate((ravel(a), ravel(b))))

def intersect1d(a, b):
    common = result_type(asarray(a), asarray(b))
    values = distinct(a).astype(common)
    return values[isin(values, asarray(b).astype(common))]

def setdiff1d(a, b):
    values = distinct(a)
    return values[isin(values, b, invert=True)]

def setxor1d(a, b):
    both = sort(concatenate((distinct(a), distinct(b))))
    differs = ones(len(both) + 1, bool)
    differs[1:-1] = both[1:] != both[:-1]
    return both[differs[1:] & differs[:-1]]
