"""Training in a child process, since CRFsuite holds the interpreter's lock and a server must go on."""

import asyncio
import json
import os
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from ..errors import TrainingError
from .examples import Annotated
from .kinds import Kind

_JOB = TypeAdapter(tuple[list[Annotated], dict[str, Kind], str])


async def train_in_child(
    examples: Sequence[Annotated],
    kinds: Mapping[str, Kind],
    locale: str,
    progress: Callable[[str, int, int], None],
) -> bytes:
    """The model's file. Raises `TrainingError`, also if the process dies."""
    with tempfile.TemporaryDirectory(prefix="pigeonhole-") as name:
        folder = Path(name)
        await asyncio.to_thread(
            (folder / "job").write_bytes, _JOB.dump_json((list(examples), dict(kinds), locale))
        )
        # -P keeps the working directory off the child's import path.
        command = (sys.executable, "-P", "-m", __name__, name)
        child = await asyncio.create_subprocess_exec(
            *command,
            stdout=asyncio.subprocess.PIPE,
            env=os.environ | {"TMPDIR": name},
            start_new_session=True,
        )
        assert child.stdout
        try:
            async for line in child.stdout:
                match json.loads(line):
                    case [stage, done, total]:
                        progress(stage, done, total)
                    case message:
                        raise TrainingError(message)
            if status := await child.wait():
                raise TrainingError(f"The training process died with status {status}.")
        finally:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()
        return (folder / "model").read_bytes()


def _main(folder: Path) -> None:
    from .training import train  # The parent has no use for SciPy.

    def tell(message: object) -> None:
        print(json.dumps(message), flush=True)

    os.nice(15)
    try:
        model = train(*_JOB.validate_json((folder / "job").read_bytes()), progress=lambda *step: tell(step))
        (folder / "model").write_bytes(model.dump())
    except TrainingError as error:
        tell(str(error))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))
