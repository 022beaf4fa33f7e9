# Calls of C functions.

# Calls `function` on a block of rows at a time, so that the outputs which are summed are never stored
# for all of the rows.
def call_in_blocks(function, arguments, is_mapped, is_summed, outer, block):
    count = 1
    for extent in outer:
        count *= extent
    rows = [
        each.reshape((count,) + each.shape[len(outer):]) if mapped else each
        for each, mapped in zip(arguments, is_mapped)
    ]

    def call(start, stop):
        return function(*[each[start:stop] if mapped else each for each, mapped in zip(rows, is_mapped)])

    results = [
        zeros((() if summed else (count,)) + part.shape[1:], part.dtype)
        for part, summed in zip(call(0, 0), is_summed)
    ]
    for k in range((count + block - 1) // block):
        start, stop = k * block, k * block + block
        for result, part, summed in zip(results, call(start, stop), is_summed):
            if summed:
                result[...] += part.sum(0, part.dtype)
            else:
                result[start:stop] = part
    return tuple([
        result if summed else result.reshape(outer + result.shape[1:])
        for result, summed in zip(results, is_summed)
    ])
