# NumPy's and Python's sources of random numbers. They run on the host, in order, so all that is
# needed here is the shape and the dtype of each draw. Each function is given a method, which takes
# its generator first unless it is bound to one already.

def drawn(function, like, quick=None):
    def draw(*args, **kwargs):
        own = args if hasattr(function, "__self__") else args[1:]
        if quick is not None and "seed" in kwargs:
            return quick(*own, **kwargs)
        return _on_host(function, like(*own, **kwargs), args, kwargs)
    return draw

def shaped(size, dtype, *parameters):
    """A draw without a size is a Python number, unless a parameter is an array."""
    if size is not None:
        return np.empty(size, dtype)
    shape = np.broadcast_shapes(*[np.shape(each) for each in parameters])
    return np.empty(shape, dtype) if len(shape) else 0 if dtype == int else 0.0

def with_core(size, core, dtype):
    return np.empty((() if size is None else np.empty(size).shape) + (core,), dtype)

def standard(size=None, dtype=np.float64, *, method=None):
    return shaped(size, dtype)

def located(loc=0.0, scale=1.0, size=None):
    return shaped(size, float, loc, scale)

def random(f): return drawn(f, standard)
def random_sample(f): return drawn(f, standard)
def standard_normal(f): return drawn(f, standard)
def standard_exponential(f): return drawn(f, standard)
def standard_cauchy(f): return drawn(f, standard)
def rand(f): return drawn(f, lambda *shape: shaped(shape or None, float))
def randn(f): return rand(f)
def normal(f): return drawn(f, located, np.random.normal)
def laplace(f): return drawn(f, located)
def logistic(f): return drawn(f, located)
def gumbel(f): return drawn(f, located)
def uniform(f): return drawn(f, lambda low=0.0, high=1.0, size=None: shaped(size, float, low, high), np.random.uniform)
def lognormal(f): return drawn(f, lambda mean=0.0, sigma=1.0, size=None: shaped(size, float, mean, sigma))
def exponential(f): return drawn(f, lambda scale=1.0, size=None: shaped(size, float, scale))
def rayleigh(f): return exponential(f)
def gamma(f): return drawn(f, lambda shape, scale=1.0, size=None: shaped(size, float, shape, scale))
def standard_gamma(f): return drawn(f, lambda shape, size=None, dtype=np.float64: shaped(size, dtype, shape))
def beta(f): return drawn(f, lambda a, b, size=None: shaped(size, float, a, b))
def chisquare(f): return drawn(f, lambda df, size=None: shaped(size, float, df))
def standard_t(f): return chisquare(f)
def noncentral_chisquare(f): return drawn(f, lambda df, nonc, size=None: shaped(size, float, df, nonc))
def f(f): return drawn(f, lambda dfnum, dfden, size=None: shaped(size, float, dfnum, dfden))
def pareto(f): return drawn(f, lambda a, size=None: shaped(size, float, a))
def weibull(f): return pareto(f)
def power(f): return pareto(f)
def vonmises(f): return drawn(f, lambda mu, kappa, size=None: shaped(size, float, mu, kappa))
def wald(f): return drawn(f, lambda mean, scale, size=None: shaped(size, float, mean, scale))
def triangular(f): return drawn(f, lambda left, mode, right, size=None: shaped(size, float, left, mode, right))
def poisson(f): return drawn(f, lambda lam=1.0, size=None: shaped(size, int, lam))
def binomial(f): return drawn(f, lambda n, p, size=None: shaped(size, int, n, p))
def negative_binomial(f): return binomial(f)
def geometric(f): return drawn(f, lambda p, size=None: shaped(size, int, p))
def logseries(f): return geometric(f)
def zipf(f): return drawn(f, lambda a, size=None: shaped(size, int, a))
def hypergeometric(f): return drawn(f, lambda ngood, nbad, nsample, size=None: shaped(size, int, ngood, nbad, nsample))
def dirichlet(f): return drawn(f, lambda alpha, size=None: with_core(size, len(alpha), float))
def multinomial(f): return drawn(f, lambda n, pvals, size=None: with_core(size, len(pvals), int))
def multivariate_normal(f): return drawn(f, lambda mean, cov, size=None, *args, **kwargs: with_core(size, len(mean), float))

def whole(low, high=None, size=None, dtype=np.int64, endpoint=False):
    shape = np.broadcast_shapes(np.shape(low), () if high is None else np.shape(high))
    if size is None and not shape and (dtype is int or dtype is bool):
        return dtype(0)
    return np.empty(size, dtype) if size is not None else np.empty(shape, dtype)[()]

def legacy_whole(low, high=None, size=None, dtype=None):
    if dtype is None:
        return shaped(size, int, low, 0 if high is None else high)
    return whole(low, high, size, dtype)

def integers(f): return drawn(f, whole, np.random.integers)
def randint(f): return drawn(f, legacy_whole, np.random.randint)

def population(a):
    a = np.asarray(a)
    return a if a.ndim else np.empty(a, int)

def chosen(a, size=None, replace=True, p=None, axis=0, shuffle=True):
    if size is None and np.ndim(a) == 0:
        return 0
    items = population(a)
    shape = () if size is None else np.empty(size).shape
    result = np.empty(items.shape[:axis] + shape + items.shape[axis:][1:], items.dtype)
    return result[()] if size is None else result

def choice(f): return drawn(f, chosen)
def permutation(f): return drawn(f, lambda x, axis=0: population(x))
def permuted(f): return drawn(f, lambda x, axis=None: population(x))

def shuffle(function):
    """It draws what `permutation` does."""
    def in_place(*args, **kwargs):
        generator, x = (function.__self__, *args) if hasattr(function, "__self__") else args
        if isinstance(x, list):
            old = x.copy()
            for k, other in enumerate(generator.permutation(len(x))):
                x[k] = old[other]
        elif isinstance(x, np.ndarray):
            x[...] = generator.permutation(x, **kwargs)
        else:
            _refuse("compiled code can shuffle only an array or a list")
    return in_place

def effect(f): return lambda *args, **kwargs: _on_host(f, None, args, kwargs)
def seed(f): return effect(f)

def default_rng(function):
    def make(seed=None):
        generator = _module("numpy.random").Generator
        return seed if isinstance(seed, generator) else _on_host(function, generator, (seed,), {})
    return make

# ---- Python's own module

def Random_random(f): return drawn(f, lambda: 0.0)
def Random_random_bound(f): return Random_random(f)
def Random_uniform(f): return drawn(f, lambda a, b: a + (b - a) * 0.5)
def Random_gauss(f): return drawn(f, lambda mu=0.0, sigma=1.0: 0.0)
def Random_normalvariate(f): return Random_gauss(f)
def Random_expovariate(f): return drawn(f, lambda lambd=1.0: 0.0)
def Random_randint(f): return drawn(f, lambda a, b: 0)
def Random_randrange(f): return drawn(f, lambda start, stop=None, step=1: 0)
def Random_seed(f): return effect(f)

# These draw the same numbers for any items.
def Random_choice(function):
    def choose(generator, seq):
        if len(seq) == 0:
            raise IndexError("Cannot choose from an empty sequence")
        return seq[generator.randrange(len(seq))]
    return choose

def Random_sample(function):
    def sample(generator, population, k):
        if not isinstance(population, (list, tuple, range)):
            raise TypeError("Population must be a sequence")
        places = _on_host(function, np.empty(k, float), (generator, range(len(population)), k), {})
        return _collect(population[int(place)] for place in places)
    return sample

def Random_shuffle(function):
    def shuffle(generator, x):
        for i in range(len(x) - 1, 0, -1):
            j = generator.randrange(i + 1)
            x[i], x[j] = x[j], x[i]
    return shuffle
