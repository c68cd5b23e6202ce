"""Runs a function or the command line in a real process of its own, under caps on memory and time.

The processes are forked from a server that has the imports done, so that each costs milliseconds.
"""

import multiprocessing
import os
import resource
import runpy
import signal
import sys
from dataclasses import dataclass
from multiprocessing.connection import wait

MEMORY_BYTES = 1 << 30
_CPU_SECONDS = 60
_WALL_SECONDS = 300

_processes = multiprocessing.get_context("forkserver")
_processes.set_forkserver_preload(
    [f"cardwright.cli.{name}" for name in ("main", "discover", "doctor", "export", "init", "keys", "pin", "sign")]
    + ["cardwright.cli.migrate", "cardwright.cli.policy", "httpx", "pytest", "uvicorn"]
)


@dataclass
class Ended:
    status: int
    """Negative for the signal that ended it."""
    out: str
    err: str


def in_child(function, *arguments):
    """Call a top-level function of any test file. Its result is printed as Python text."""
    out, err = _processes.Pipe(duplex=False), _processes.Pipe(duplex=False)
    place = (function.__code__.co_filename, function.__name__)
    child = _processes.Process(target=_main, args=(place, arguments, dict(os.environ), out[1], err[1]))
    child.start()
    out[1].close()
    err[1].close()
    received = {out[0]: b"", err[0]: b""}
    while still_open := [each for each in received if not each.closed]:
        for pipe in wait(still_open):
            received[pipe] += (piece := os.read(pipe.fileno(), 1 << 16))
            if not piece:
                pipe.close()
    child.join()
    return Ended(child.exitcode, *(each.decode() for each in received.values()))


def command_line(*arguments):
    """For a child: become `cardwright ARGUMENTS`."""
    from cardwright.cli.main import main

    sys.argv = ["cardwright", *map(str, arguments)]
    main()


def _main(place, arguments, environment, out, err):
    os.dup2(out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    sys.stdout, sys.stderr = (os.fdopen(number, "w", closefd=False) for number in (1, 2))
    os.environ.clear()
    os.environ.update(environment)
    sys.dont_write_bytecode = True
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for kind, most in (
        (resource.RLIMIT_AS, MEMORY_BYTES),
        (resource.RLIMIT_CPU, _CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        resource.setrlimit(kind, (most, most))
    signal.alarm(_WALL_SECONDS)
    file, name = place
    print(repr(runpy.run_path(file)[name](*arguments)))
