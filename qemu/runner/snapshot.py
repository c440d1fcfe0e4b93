"""Boards are booted once; every later start goes on from a private copy of that moment."""

import shlex
import time
from pathlib import Path

from .boards import Board
from .cache import cached
from .device_tree import device_tree_source
from .emulator import (KERNEL_COMMAND_LINE, START_TIMEOUT_S, Emulator, hardware_options,
                       memory_options, qemu_program)
from .errors import BoardError
from .image import prepare_image
from .tools import program_identity, run_tool, say


def prepare_snapshot(board: Board) -> Path:
    image, tree = prepare_image(board), device_tree_source(board)

    def boot(folder: Path) -> None:
        say(f"booting {board.name} for the first time")
        run_tool("dtc", "--quiet", "-o", folder / "board.dtb", stdin=tree.encode())
        emulator = Emulator(board, [
            *memory_options(board, folder / "memory", write_through=True),
            "-kernel", str(image.kernel), "-initrd", str(image.initramfs),
            "-dtb", str(folder / "board.dtb"), "-append", KERNEL_COMMAND_LINE])
        try:
            emulator.monitor.execute("qmp_capabilities")
            emulator.agent.wait_for_boot(time.monotonic() + START_TIMEOUT_S)
            emulator.monitor.execute("stop")
            emulator.monitor.migrate("migrate", f"exec:cat >{shlex.quote(str(folder / 'state'))}")
        except (ConnectionError, TimeoutError):
            raise BoardError(f"{board.name} did not boot:\n{emulator.log_tail()}") from None
        finally:
            emulator.stop()

    recipe = [image.folder.name, tree, hardware_options(board), KERNEL_COMMAND_LINE,
              program_identity(qemu_program(board))]
    return cached(f"snapshot-{board.name}", recipe, boot)


def start_from_snapshot(board: Board) -> Emulator:
    folder = prepare_snapshot(board)
    options = [*memory_options(board, folder / "memory", write_through=False), "-incoming", "defer"]
    emulator = Emulator(board, options, on_terminal=board.interactive)
    try:
        emulator.monitor.execute("qmp_capabilities")
        emulator.monitor.migrate("migrate-incoming",
                                 f"exec:cat {shlex.quote(str(folder / 'state'))}")
        emulator.monitor.execute("cont")
    except (ConnectionError, TimeoutError, BoardError):
        log = emulator.log_tail()
        emulator.stop()
        raise BoardError(f"{board.name} did not start from {folder}; "
                         f"delete that folder to boot it again:\n{log}") from None
    return emulator
