"""Guards a paid search in the agent's own process: no server and no fee."""

from agent_preflight import Guard

guard = Guard(budget_usd=0.02, refusals="return")


@guard.tool(price_usd=0.008, read_only=True, reuse="5m")
def search(query: str, max_results: int = 5) -> str:
    """Stands for a call to a provider."""
    return f"{max_results} pages about {query}."


# A model would choose these calls, and read each answer.
for query in ["rust", "rust", "lambda", "x402"]:
    print(search(query))
print(guard.report())
