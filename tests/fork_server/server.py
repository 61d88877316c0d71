"""Imports third-party libraries once, then forks a child that runs the real entry point for each command.

No module of fairseq_blimo is preloaded, so each command imports and registers the plugin as usual.

usage: server.py NAME LISTENER_DESCRIPTOR
"""

import atexit
import gc
import logging
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import threading
import warnings
from argparse import Namespace
from contextlib import suppress
from importlib import import_module

COMMON_MODULES = ["click", "numpy", "numba", "scipy.sparse", "regex", "xopen", "tqdm", "sacrebleu"]
PRELOADED_MODULES = {
    "blimo": [*COMMON_MODULES, "scipy.optimize", "scipy.sparse.csgraph", "rapidfuzz"],
    "fairseq": [
        *COMMON_MODULES,
        "fairseq",
        "fairseq.trainer",
        "fairseq.binarizer",
        "fairseq.quantization_utils",
        "torch._dynamo",
        "torch.distributed.run",
    ],
}


def preload_modules(server_name):
    gc.disable()
    # Importing fairseq would otherwise configure logging before the command does.
    logging.root.addHandler(logging.NullHandler())
    for module_name in PRELOADED_MODULES[server_name]:
        import_module(module_name)
    import_module("numba").njit(lambda: 0)()  # Imports and initializes the compiler.
    if server_name == "fairseq":  # Fills the caches of Hydra's parser.
        import_module("hydra_speedup")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            import_module("fairseq.dataclass.utils").convert_namespace_to_omegaconf(Namespace())
    logging.root.handlers.clear()
    gc.freeze()
    gc.enable()


def wait_for_connection(listener):
    """Exit when pytest closes this process's standard input."""
    is_finished = sys.stdin in select.select([listener, sys.stdin], [], [])[0]
    # Reaping the children adds their CPU time to that of the test run.
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    if is_finished:
        os._exit(0)


def receive_request(connection):
    """Adopt the client's streams, environment and working directory, and return its arguments."""
    header, descriptors, _, _ = socket.recv_fds(connection, 4, 3)
    request = connection.recv(int.from_bytes(header, "big"), socket.MSG_WAITALL)
    arguments, environment, working_directory = marshal.loads(request)
    for index, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(descriptors[index], index)
        os.close(descriptors[index])
        previous = getattr(sys, name)
        options = {"encoding": previous.encoding, "errors": previous.errors, "newline": "\n"}
        setattr(sys, name, open(index, "w" if index else "r", 1, closefd=False, **options))  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(working_directory)
    return arguments


def forward_signals(connection):
    with suppress(OSError):
        while signal_number := connection.recv(1):
            signal.pthread_kill(threading.main_thread().ident, signal_number[0])
    os.killpg(0, signal.SIGKILL)  # The client has been killed.


def run_entry_point(arguments):
    """Run `python *arguments` and return its exit status."""
    is_module = arguments[0] == "-m"
    if not os.environ.get("PYTHONSAFEPATH"):
        sys.path[0] = os.getcwd() if is_module else os.path.dirname(arguments[0])
    sys.argv = arguments[is_module:]
    try:
        if is_module:
            runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(arguments[0], run_name="__main__")
    except SystemExit as error:
        if isinstance(error.code, int | None):
            return (error.code or 0) % 256
        print(error.code, file=sys.stderr)
        return 1
    except BaseException:
        sys.excepthook(*sys.exc_info())
        return 1
    return 0


def handle_request(connection):
    os.setsid()
    arguments = receive_request(connection)
    threading.Thread(target=forward_signals, args=[connection], daemon=True).start()
    exit_status = run_entry_point(arguments)
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    connection.send(bytes([exit_status]))


def main(server_name, listener_descriptor):
    listener = socket.socket(fileno=int(listener_descriptor))
    sys.dont_write_bytecode = False  # Otherwise every child would compile the package again.
    wait_for_connection(listener)
    preload_modules(server_name)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    while True:
        wait_for_connection(listener)
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                try:
                    listener.close()
                    handle_request(connection)
                finally:
                    os._exit(1)  # Skips the interpreter's finalization, which takes 0.5 s with torch.


if __name__ == "__main__":
    main(*sys.argv[1:])
