"""The fork server's client. Python imports it at start-up, because conftest.py puts it on PYTHONPATH.

If this process is about to run `blimo` or a fairseq command, a child of the server runs the command instead,
with this process's arguments, environment, working directory, standard streams and signals.
"""

import _signal  # The `signal` and `socket` modules would double the start-up time.
import _socket
import marshal
import os
import resource
import sys

DIRECTORY_VARIABLE, SETTINGS_VARIABLE = "FORK_SERVER_DIRECTORY", "FORK_SERVER_SETTINGS"
IMPORT_TIME_VARIABLES = ("PYTHON", "NUMBA_", "OMP_", "MKL_", "OPENBLAS_", "LC_", "LANG", "TZ", "TMP", "CUDA_")
EMULATED_VARIABLES = {"PYTHONSAFEPATH", "PYTHONUNBUFFERED"}


def describe_process_settings():
    """What a forked child inherits from the server. A process with other settings runs its command itself."""
    names = {name for name in os.environ if name.startswith(IMPORT_TIME_VARIABLES)} - EMULATED_VARIABLES
    variables = [(name, os.environ[name]) for name in sorted(names)]
    limits = [resource.getrlimit(limit) for limit in (resource.RLIMIT_FSIZE, resource.RLIMIT_AS)]
    os.umask(umask := os.umask(0))
    cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    return repr((variables, limits, umask, cores, os.geteuid(), sys.prefix))


def select_server(arguments):
    """The name of the server for `python *arguments`, or None."""
    program = arguments[1] if arguments[:1] == ["-m"] else os.path.basename("".join(arguments[:1]))
    if program.startswith("forked_from_"):  # A script that names its server.
        return program.removeprefix("forked_from_").removesuffix(".py")
    if program in ("blimo", "fairseq_blimo", "sacrebleu"):
        imports_fairseq = any(argument == "run" or argument.endswith(".pt") for argument in arguments)
        return "fairseq" if imports_fairseq else "blimo"
    if program.startswith(("fairseq-", "fairseq_cli.")) or program in ("torchrun", "torch.distributed.run"):
        return "fairseq"
    return None


def run_in_server(server_name, arguments):
    connection = _socket.socket(_socket.AF_UNIX)
    connection.connect(os.path.join(os.environ[DIRECTORY_VARIABLE], server_name))
    descriptors = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in range(3))
    request = marshal.dumps((arguments, dict(os.environ), os.getcwd()))
    header = len(request).to_bytes(4, "big")
    connection.sendmsg([header], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, descriptors)])
    connection.sendall(request)
    for signal_number in (_signal.SIGINT, _signal.SIGTERM):
        _signal.signal(signal_number, lambda number, _: connection.send(bytes([number])))
    if exit_status := connection.recv(1):
        os._exit(exit_status[0])
    os.kill(os.getpid(), _signal.SIGKILL)  # A signal has terminated the command.


def main():
    arguments = sys.orig_argv[2:] if sys.orig_argv[1:2] == ["-u"] else sys.orig_argv[1:]
    server_name = select_server(arguments)
    uses_other_descriptors = any("/fd/" in argument for argument in arguments)
    if (
        server_name
        and not uses_other_descriptors
        and os.environ.get(SETTINGS_VARIABLE) == describe_process_settings()
    ):
        run_in_server(server_name, arguments)


if __name__ == "sitecustomize":
    main()
