"""The workloads that numexpr can express, with constants that keep float32 from being widened.

Each has the name of the NumPy function that it stands for. Reductions are NumPy's, since
numexpr's own run on one thread and are slower.
"""

from typing import Any

import numpy as np
from catalogue import Array
from numexpr import evaluate


def run(expression: str, **variables: Any) -> Any:
    return evaluate(expression, variables)


def triad(a: Array, b: Array, c: Array) -> Any:
    return run("2*a + b*c", a=a, b=b, c=c)


def polynomial(x: Array) -> Any:
    return run("0.25*x**3 + 0.75*x**2 - 1.5*x - 2", x=x)


def haversine(lat1: Array, lon1: Array, lat2: Array, lon2: Array) -> Any:
    h = "sin((lat2 - lat1)/2)**2 + cos(lat1)*cos(lat2)*sin((lon2 - lon1)/2)**2"
    return run(f"12742.0*arcsin(sqrt({h}))", lat1=lat1, lon1=lon1, lat2=lat2, lon2=lon2)


def black_scholes(spot: Array, strike: Array, years: Array) -> Any:
    f = np.float32
    known = {"spot": spot, "strike": strike, "years": years, "sigma": f(0.3), "drift": f(0.065)}
    known |= {"rate": f(-0.02), "half": f(0.5), "p": f(0.7978846), "q": f(0.044715)}
    d1 = run("(log(spot/strike) + drift*years)/(sigma*sqrt(years))", **known)
    cdf = "half + half*tanh(p*({0} + q*{0}*{0}*{0}))"
    known["n1"] = run(cdf.format("d1"), d1=d1, **known)
    known["n2"] = run(cdf.format("(d1 - sigma*sqrt(years))"), d1=d1, **known)
    known["discounted"] = run("strike*exp(rate*years)", **known)
    put = run("discounted*(1 - n2) - spot*(1 - n1)", **known)
    return run("spot*n1 - discounted*n2", **known), put


def bias_silu(x: Array, bias: Array) -> Any:
    return run("(x + bias)/(1 + exp(-(x + bias)))", x=x, bias=bias)


def softmax(x: Array) -> Any:
    e = run("exp(x - top)", x=x, top=x.max(axis=-1, keepdims=True))
    return evaluate("e/total", {"e": e, "total": e.sum(axis=-1, keepdims=True)}, out=e)


def layer_norm(x: Array, gain: Array, bias: Array) -> Any:
    mean = x.mean(axis=-1, keepdims=True)
    variance = run("(x - mean)**2", x=x, mean=mean).mean(axis=-1, keepdims=True)
    deviation = np.sqrt(variance + 1e-5)
    return run("(x - mean)/d*gain + bias", x=x, mean=mean, d=deviation, gain=gain, bias=bias)


def squared_error(a: Array, b: Array) -> Any:
    return run("(a - b)**2", a=a, b=b).sum()


def transpose_add(a: Array, b: Array) -> Any:
    return run("a + b", a=a, b=b.T)


def laplacian(u: Array) -> Any:
    up, down, left, right = u[:-2, 1:-1], u[2:, 1:-1], u[1:-1, :-2], u[1:-1, 2:]
    return run("a + b + c + d - 4*u", a=up, b=down, c=left, d=right, u=u[1:-1, 1:-1])
