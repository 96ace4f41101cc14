"""Asks extlock about each of Raven's tool calls. Written by `extlock hook install`."""

import asyncio
import json

PROGRAM = "@PROGRAM@"
WORKSPACE = "@WORKSPACE@"


class Gate:
    name = "extlock"

    # Raven refuses the call if this raises, as it does when extlock is gone.
    async def adjudicate(self, name, params, *, session_workdir=None):
        event = {
            "hook_event_name": "PreToolUse",
            "cwd": str(session_workdir or WORKSPACE),
            "tool_name": name,
            "tool_input": dict(params),
        }
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(PROGRAM, "hook", "raven", stdin=pipe, stdout=pipe, stderr=pipe)
        _, reason = await child.communicate(json.dumps(event, default=str).encode())
        if child.returncode == 0:
            return None
        return "Error: " + (reason.decode(errors="replace").strip() or "extlock failed")


def make(context):
    return Gate()
