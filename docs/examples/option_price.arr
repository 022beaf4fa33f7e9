# The Monte Carlo price of a European call, and its standard error.
#   arrjit run option_price.arr spot=100.0 strike=105.0 rate=0.05 volatility=0.2 years=1.0


def option_price(spot, strike, rate, volatility, years, paths=200_000, steps=50, seed=1):
    dt = years / steps
    log_price = np.full(paths, np.log(spot))
    for step in range(steps):
        shock = np.random.normal(size=paths, seed=seed, stream=step)
        log_price += (rate - volatility**2 / 2) * dt + volatility * np.sqrt(dt) * shock
    payoff = np.exp(-rate * years) * np.maximum(np.exp(log_price) - strike, 0)
    return payoff.mean(), payoff.std() / np.sqrt(paths)
