"""The `target` fixture, and the closing report of which targets the tests executed on."""

import collections
import os
import zlib

import pytest

import arrjit

TARGETS = ("cpu", "cuda", "opencl")


def pytest_addoption(parser):
    parser.addoption(
        "--targets",
        default=os.environ.get("ARRJIT_TEST_TARGETS", ",".join(TARGETS)),
        help="comma-separated targets to run on (default: $ARRJIT_TEST_TARGETS, or all)",
    )
    parser.addoption(
        "--require-targets",
        default=os.environ.get("ARRJIT_REQUIRED_TARGETS", "cpu"),
        help="targets whose absence is a failure (default: $ARRJIT_REQUIRED_TARGETS, or cpu)",
    )
    parser.addoption(
        "--large", action="store_true", help="also run the tests that take 9 GB, or fill a GPU"
    )
    parser.addoption(
        "--one-in",
        type=int,
        metavar="N",
        help="run only a fixed share of the tests that take a target, and those marked `always`",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config):
    # The test that fills a GPU would starve any that ran beside it.
    if config.getoption("--large"):
        config.option.numprocesses = 0


def listed(config, option):
    names = [name for name in config.getoption(option).split(",") if name]
    for name in names:
        if name not in TARGETS:
            raise pytest.UsageError(f"{option}: '{name}' is not one of {', '.join(TARGETS)}")
    return names


def pytest_configure(config):
    os.environ["ARRJIT_CACHE_DIR"] = ""  # Tests neither fill nor read the user's disk cache.
    listed(config, "--targets")
    listed(config, "--require-targets")
    config.addinivalue_line("markers", "targets(*names): run this test or case on only these")
    config.addinivalue_line("markers", "large: runs only with --large")
    config.addinivalue_line("markers", "always: is in every share that --one-in takes")
    config.pluginmanager.register(TargetReport())


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        marker = metafunc.definition.get_closest_marker("targets")
        metafunc.parametrize("target", marker.args if marker else TARGETS, indirect=True)


def is_in_share(item, target):
    one_in = item.config.getoption("--one-in")
    if not one_in or item.get_closest_marker("always"):
        return True
    return target is not None and zlib.crc32(item.name.encode()) % one_in == 0


def pytest_collection_modifyitems(config, items):
    chosen = [None, *listed(config, "--targets")]
    kept, dropped = [], []
    for item in items:
        target = item.callspec.params.get("target") if hasattr(item, "callspec") else None
        fits = config.getoption("--large") or not item.get_closest_marker("large")
        if target and any(target not in marker.args for marker in item.iter_markers("targets")):
            continue
        (kept if target in chosen and fits and is_in_share(item, target) else dropped).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


@pytest.fixture
def target(request):
    """The name of each target in turn."""
    name = request.param
    try:
        device = arrjit.device(name)
    except arrjit.UnavailableError as error:
        request.node.user_properties.append(("absent", (name, str(error))))
        if name in listed(request.config, "--require-targets"):
            pytest.fail(f"the {name} target is required: {error}", pytrace=False)
        pytest.skip(f"not run on {name}: {error}")
    request.node.user_properties.append(("present", (name, device.name)))
    return name


class TargetReport:
    """Learns from the tests' reports, which is all that xdist's controller sees."""

    def __init__(self):
        self.outcomes = {name: collections.Counter() for name in TARGETS}
        self.notes = dict.fromkeys(TARGETS, "no test selected")

    def pytest_runtest_logreport(self, report):
        for key, value in report.user_properties:
            if key in ("absent", "present"):
                name, self.notes[name] = value
                if report.when == "call" and not report.skipped:
                    self.outcomes[name][report.outcome] += 1

    def pytest_terminal_summary(self, terminalreporter):
        terminalreporter.section("targets")
        for name, outcomes in self.outcomes.items():
            counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
            state = f"executed, {counts}" if counts else "not run"
            terminalreporter.line(f"{name}: {state} ({self.notes[name]})")
