# Heat flows through a plate whose edges are held at their first temperatures.
#   arrjit run heat.arr plate=plate.npy steps=1000 -o warm.npy


def heat(plate, steps, rate=0.2):
    old, new = plate.copy(), plate.copy()
    for _ in range(steps):
        around = old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]
        new[1:-1, 1:-1] = old[1:-1, 1:-1] + rate * (around - 4 * old[1:-1, 1:-1])
        old, new = new, old
    return old
