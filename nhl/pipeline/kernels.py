"""A new kernel for each notebook, in this very interpreter, whatever kernels are registered."""

import asyncio
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from jupyter_client.asynchronous.client import AsyncKernelClient

from nhl.pipeline.forks import PROCESSES


def _be_a_kernel(
    connection_file: str, folder: Path, environment: dict[str, str], caller: socket.socket
) -> None:
    from ipykernel.kernelapp import IPKernelApp

    def end_with_run() -> None:
        wait([caller, multiprocessing.parent_process().sentinel])  # type: ignore[union-attr]
        os.killpg(0, signal.SIGKILL)

    # In a group of its own, with what its cells start. Ctrl-C would pass for an error in a cell.
    os.setsid()
    threading.Thread(target=end_with_run, daemon=True).start()
    os.chdir(folder)
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)  # cells get the usual one, not ours
    sys.modules["debugpy"] = None  # type: ignore[assignment]  # slow to import, and of no use here
    options = [f"--IPKernelApp.parent_handle={os.getppid()}", "--HistoryManager.enabled=False"]
    IPKernelApp.launch_instance(["-f", connection_file, *options])


class Kernel(AsyncKernelClient):
    """A client of a running kernel, and the little that papermill asks of a kernel manager."""

    process: Any
    has_kernel = True

    def client(self) -> "Kernel":
        return self

    def cleanup_resources(self) -> None:
        """`new_kernel` does that."""

    def start_channels(self, *_: bool, **__: bool) -> None:
        super().start_channels(hb=False)  # we watch the process itself

    async def is_alive(self) -> bool:
        return not wait([self.process.sentinel], 0)

    async def wait_for_ready(self, timeout: float | None = None) -> None:
        """Until its output reaches us. The usual method then idles for a fifth of a second."""
        while not await self.iopub_channel.msg_ready():
            if not await self.is_alive():
                raise RuntimeError("its kernel did not start")
            self.kernel_info()
            await asyncio.sleep(0.01)


@contextmanager
def new_kernel(
    folder: Path, environment: dict[str, str], caller: socket.socket
) -> Iterator[tuple[Kernel, Path]]:
    """A kernel that ends if `caller` hangs up, and a scratch folder."""
    with tempfile.TemporaryDirectory() as scratch:
        kernel = Kernel(
            transport="ipc", ip=f"{scratch}/kernel", connection_file=f"{scratch}/kernel.json"
        )
        kernel.write_connection_file()
        kernel.context.reconnect_ivl = 5  # milliseconds
        kernel.process = PROCESSES.Process(
            target=_be_a_kernel, args=(kernel.connection_file, folder, environment, caller)
        )
        kernel.process.start()
        try:
            yield kernel, Path(scratch)
        finally:
            with suppress(OSError):  # it has ended, or has no group yet
                os.killpg(kernel.process.pid, signal.SIGKILL)
            kernel.process.kill()
            kernel.stop_channels()
            kernel.process.join()
