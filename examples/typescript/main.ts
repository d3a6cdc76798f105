// Buys a decision before each search, for as long as the budget covers both the fee and the search.
import { privateKeyToAccount } from "viem/accounts";
import { buy, MAX_PRICE } from "./pay.ts";

const { PREFLIGHT_URL = "http://127.0.0.1:8402", PRIVATE_KEY } = process.env;
if (!PRIVATE_KEY) throw new Error("Set PRIVATE_KEY to the key of a wallet that holds USDC on Base.");
const wallet = privateKeyToAccount(PRIVATE_KEY as `0x${string}`);

// In millionths of a dollar, as USDC counts.
const SEARCH_COST = 10_000n;
let remaining = 30_000n;
const usd = (millionths: bigint) => Number(millionths) / 1e6;

for (const [step, query] of ["rust", "", "lambda", "x402", "dynamodb"].entries()) {
  if (remaining < MAX_PRICE + SEARCH_COST) {
    console.log(`stop   $${usd(remaining)} is left`);
    break;
  }
  remaining -= MAX_PRICE;
  const tool = { provider: "search", operation: "web_search", request: { query }, estimatedExternalCostUsd: usd(SEARCH_COST) };
  const call = { runId: "research", stepId: String(step), tool, budget: { remainingUsd: usd(remaining) } };
  const answer = await buy(`${PREFLIGHT_URL}/v0.2/preflight/tool-call`, JSON.stringify(call), wallet);
  const { decision, enforcement } = answer as { decision: string; enforcement: string };
  // The search itself would go here.
  if (enforcement !== "safe_to_skip") remaining -= SEARCH_COST;
  console.log(decision.padEnd(7) + JSON.stringify(query));
}
