# Distinct elements, and membership.

# Gives the order of the rows, by their first elements and then by the next.
def order_of_rows(rows):
    order = arange(len(rows))
    for column in range(rows.shape[1] - 1, -1, -1):
        order = order[argsort(rows[order, column])]
    return order

def unique(ar, return_index, return_inverse, return_counts, axis, equal_nan, sorted):
    ar = asarray(ar)
    if axis is not None and ar.ndim == 1:
        ar, axis = moveaxis(ar, axis, 0), None
    items = ar.ravel() if axis is None else moveaxis(ar, axis, 0)
    is_new = ones(len(items), bool)
    if axis is not None:
        order = order_of_rows(items.reshape(len(items), items[:1].size))
        values = items[order]
        is_new[1:] = (values[1:] != values[:-1]).any(tuple(range(1, ar.ndim)))
    else:
        # The method marks its result as a permutation, for the store below.
        order = items.argsort() if return_index or return_inverse else None
        values = sort(ar, None) if order is None else items[order]
        differs = values[1:] != values[:-1]
        is_new[1:] = differs & (values[:-1] == values[:-1]) if equal_nan else differs
    results = [values[is_new] if axis is None else moveaxis(values[is_new], 0, axis)]
    if return_index:
        results.append(order[is_new])
    if return_inverse:
        inverse = empty(len(values), int64)
        inverse[order] = cumsum(is_new) - 1
        results.append(inverse.reshape(ar.shape) if axis is None else inverse)
    if return_counts:
        results.append(diff(append(flatnonzero(is_new), len(values))))
    return tuple(results) if len(results) > 1 else results[0]

def distinct(a):
    return unique(a, False, False, False, None, True, True)

def unique_values(x):
    return unique(x, False, False, False, None, False, True)

def unique_counts(x):
    return unique(x, False, False, True, None, False, True)

def unique_inverse(x):
    return unique(x, False, True, False, None, False, True)

def unique_all(x):
    return unique(x, True, True, True, None, False, True)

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

def intersect1d(a, b, assume_unique, return_indices):
    common = result_type(asarray(a), asarray(b))
    others = ravel(b).astype(common)
    if not return_indices:
        values = distinct(a).astype(common)
        return values[isin(values, others)]
    values, places = unique(a, True, False, False, None, True, True)
    values = values.astype(common)
    is_shared, order = isin(values, others), argsort(others)
    values = values[is_shared]
    return values, places[is_shared], order[searchsorted(others[order], values)]

def setdiff1d(a, b, assume_unique):
    values = ravel(a) if assume_unique else distinct(a)
    return values[isin(values, b, invert=True)]

def setxor1d(a, b, assume_unique):
    both = sort(concatenate((distinct(a), distinct(b))))
    differs = ones(len(both) + 1, bool)
    differs[1:-1] = both[1:] != both[:-1]
    return both[differs[1:] & differs[:-1]]
