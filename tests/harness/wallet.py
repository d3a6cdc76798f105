"""Calls the wallet operations of a running service."""

import asyncio
import json
import resource
import uuid
from collections import Counter
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import httpx

from harness.lambda_host import Function
from harness.paths import load_event


def reserve_call(usd: float, agent: str, label: str = "model") -> dict[str, Any]:
    call = {"capability_id": "wallet.agent_budget.reserve", "params": {"amount_usd": usd, "label": label}}
    return {**call, "agent": agent, "idempotency_key": uuid.uuid4().hex}


def invoke_function(function: Function, token: str, call: object) -> Any:
    event = {**load_event("capabilities-invoke"), "body": json.dumps(call)}
    event["headers"]["authorization"] = f"Bearer {token}"
    return json.loads(function.invoke(event)["body"])


@dataclass
class Wallet:
    http: httpx.Client
    url: str
    token: str

    def invoke(self, call: dict[str, Any]) -> Any:
        answer = self.http.post(f"{self.url}/v1/invoke", json=call, headers={"authorization": f"Bearer {self.token}"})
        return answer.raise_for_status().json()

    def run(self, operation: str, **params: object) -> Any:
        return self.invoke({"capability_id": f"wallet.agent_budget.{operation}", "params": params})["result"]

    def reserve(self, usd: float, agent: str) -> str:
        return str(self.invoke(reserve_call(usd, agent))["reservation_id"])

    def pages(self, operation: str, field: str) -> list[Any]:
        page = self.run(operation)
        items = list(page[field])
        while page["next_cursor"]:
            page = self.run(operation, cursor=page["next_cursor"])
            items += page[field]
        return items

    def crowd(self, clients: int, calls_each: int) -> Counter[str]:
        """Counts the answers to many clients that reserve at once: `cleared`, or an error's code."""
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 16_384), most_files))
        answers: Counter[str] = Counter()

        async def client(number: int) -> None:
            address = urlsplit(self.url)
            reader, writer = await asyncio.open_connection(address.hostname, address.port)
            for _ in range(calls_each):
                body = json.dumps(reserve_call(0.001, f"agent {number % 20}"))
                head = f"host: localhost\r\nauthorization: Bearer {self.token}\r\ncontent-length: {len(body)}"
                writer.write(f"POST /v1/invoke HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
                length = (await reader.readuntil(b"\r\n\r\n")).split(b"content-length: ")[1].split()[0]
                answer = json.loads(await reader.readexactly(int(length)))
                answers[answer.get("status") or answer["error"]["code"]] += 1
            writer.close()

        async def everyone() -> None:
            await asyncio.gather(*map(client, range(clients)))

        asyncio.run(everyone())
        return answers
