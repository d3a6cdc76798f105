"""Times `preflight replay` on large logs. From `tests`: `python -m bench.replay [BINARY]`."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

from harness.paths import ROOT

Json = dict[str, object]
MEGABYTE = 1_000_000
RUNS = 3
RESULT = "result " * 70


def tool(at: int) -> str:
    return "write" if at % 7 == 0 else "read"


def turn(conversation: int, at: int) -> list[Json]:
    call_id = f"call_{conversation:012x}{at:012x}"
    call = {"id": call_id, "function": {"name": tool(at), "arguments": json.dumps({"id": at % 4})}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": call_id, "content": RESULT}]


def history(conversation: int, turns: int) -> list[Json]:
    prompt: Json = {"role": "user", "content": f"Task {conversation}"}
    return [prompt, *(message for at in range(turns) for message in turn(conversation, at))]


def saved_conversations() -> Iterator[Json]:
    return ({"messages": history(conversation, 50)} for conversation in count())


def sessions() -> Iterator[Json]:
    for at in count():
        use = {"type": "tool_use", "id": f"toolu_{at:024x}", "name": tool(at), "input": {"id": at % 4}}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": RESULT}
        for role, block in (("assistant", use), ("user", result)):
            stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_800_000_000 + at))
            message = {"role": role, "content": [block]}
            yield {"sessionId": f"s{at // 50}", "uuid": f"{role}-{at:024x}", "timestamp": stamp, "message": message}


def interleaved(conversations: int) -> Iterator[Json]:
    for at in range(10):
        for conversation in range(conversations):
            reply = {"choices": [{"message": turn(conversation, at)[0]}]}
            yield {"request": {"model": "m", "messages": history(conversation, at)}, "response": reply}


def write(path: Path, records: Iterator[Json], megabytes: int) -> None:
    written = 0
    with path.open("w") as file:
        for record in records:
            written += file.write(json.dumps(record) + "\n")
            if written >= megabytes * MEGABYTE:
                return


def measure(binary: Path, log: Path) -> tuple[int, float, float]:
    """The calls that were found, the seconds of CPU, and the peak memory in MB."""
    command = [str(binary), "replay", str(log), "--json", "--read-only", "read"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        peak, folder = 0, Path(f"/proc/{process.pid}")
        # What `wait4` reports would include the memory of this process, from before the exec.
        while lines := [line for line in (folder / "status").read_text().splitlines() if line.startswith("VmHWM")]:
            peak = int(lines[0].split()[1])
            time.sleep(0.005)
        seconds = int((folder / "schedstat").read_text().split()[0]) / 1e9
        return json.load(process.stdout)["total"]["calls"], seconds, peak / 1024


def main() -> None:
    binary = Path(sys.argv[1]) if sys.argv[1:] else ROOT / "target/release/preflight"
    logs: list[tuple[str, Callable[[], Iterator[Json]], int]] = [
        ("Saved conversations of 50 calls", saved_conversations, 20),
        ("Saved conversations of 50 calls", saved_conversations, 200),
        ("Claude Code sessions of 50 calls", sessions, 200),
        ("Requests of 1,000 conversations in turn", partial(interleaved, 1_000), 1_000),
        ("Requests of 10,000 conversations in turn", partial(interleaved, 10_000), 1_000),
    ]
    print("| Log | MB | Calls | CPU s | Peak MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder) / "log.jsonl"
        for name, records, megabytes in logs:
            write(log, records(), megabytes)
            calls, seconds, peak = map(median, zip(*(measure(binary, log) for _ in range(RUNS)), strict=True))
            print(f"| {name} | {log.stat().st_size / MEGABYTE:.0f} | {calls:,} | {seconds:.2f} | {peak:.1f} |")


if __name__ == "__main__":
    main()
