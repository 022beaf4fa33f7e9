# The methods of lists whose length or items only the run can tell, and sorting by such keys.

def equals(a, b):
    # Python takes an array as equal to itself, and a list here holds only copies.
    if (isinstance(a, ndarray) and a.ndim > 0) or (isinstance(b, ndarray) and b.ndim > 0):
        raise NotImplementedError("a list cannot be searched for an array")
    if isscalar(b) and b != b:
        raise NotImplementedError("a list cannot be searched for a NaN")
    return a == b

def index_of(items, item):
    found, at = -1, 0
    for each in items:
        if equals(each, item):
            found = at
            break
        at += 1
    if found < 0:
        raise ValueError("the item is not in the sequence")
    return found

def count(items, item):
    total = 0
    for each in items:
        total += int(equals(each, item))
    return total

def pop(items, index):
    item = items[index]
    for k in range(index + len(items) if index < 0 else index, len(items) - 1):
        items[k] = items[k + 1]
    items.pop()
    return item

def insert_at(items, index, item):
    n = len(items)
    index = max(index + n, 0) if index < 0 else min(index, n)
    items.append(item)
    for k in range(n, index, -1):
        items[k] = items[k - 1]
    items[index] = item

def replace_items(items, others):
    for k in range(len(items)):
        items[k] = others[k]

def reverse(items):
    replace_items(items, items[::-1])

def clear(items):
    for _ in range(len(items)):
        items.pop()

def as_key(key):
    if isinstance(key, (tuple, list)):
        return tuple([exactly(as_key(part)) for part in key])
    if isinstance(key, str) or ndim(key) > 0 or iscomplexobj(key):
        raise TypeError("a key that depends on data must be a real number, or a tuple of them")
    return key

def exactly(number):
    if result_type(number).kind in "iu" and abs(float64(number)) >= 2.0**53:
        raise NotImplementedError("an integer in a tuple that is sorted must be below 2**53")
    return float64(number)

def in_order(items, keys, is_reversed):
    keys = _collect(as_key(key) for key in keys)
    table = array(keys)[:: -1 if is_reversed else 1]
    # Python's order then depends on which comparisons it makes.
    if (table != table).any():
        raise NotImplementedError("a NaN cannot be a key of sorted(); use sort() or argsort()")
    order = argsort(table, kind="stable") if table.ndim == 1 else lexsort(table.T[::-1])
    if is_reversed:
        order = len(order) - 1 - order[::-1]
    return _collect(items[k] for k in order)

def sorted_by(items, key, is_reversed):
    return in_order(items, items if key is None else _collect(key(item) for item in items), is_reversed)

def extreme(is_max, items, key, default):
    if len(items) == 0:
        if not default:
            raise ValueError("min() or max() of an empty sequence")
        return default[0]
    at, best = 0, items[0] if key is None else key(items[0])
    for k, item in enumerate(items[1:], 1):
        own = item if key is None else key(item)
        if own > best if is_max else own < best:
            at, best = k, own
    return items[at]
