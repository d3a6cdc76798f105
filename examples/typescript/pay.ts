// Buys one decision through x402, and pays for it once however often it has to ask.
import { setTimeout } from "node:timers/promises";
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { appendPaymentIdentifierToExtensions, generatePaymentId } from "@x402/extensions/payment-identifier";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import type { LocalAccount } from "viem";

/** In millionths of a USDC. */
export const MAX_PRICE = 2_000n;
const ATTEMPTS = 5;

export async function buy(url: string, body: string, wallet: LocalAccount): Promise<unknown> {
  const id = generatePaymentId();
  const client = new x402Client()
    .register("eip155:8453", new ExactEvmScheme(wallet))
    .registerPolicy((_, offers) => offers.filter((offer) => BigInt(offer.amount) <= MAX_PRICE))
    .onBeforePaymentCreation(async ({ paymentRequired }) => {
      appendPaymentIdentifierToExtensions(paymentRequired.extensions ?? {}, id);
    });

  // The client would sign afresh on each retry. Resending the first signature resolves a pending payment sooner.
  let signed: Request | undefined;
  const remember: typeof fetch = (input, init) => {
    const request = new Request(input, init);
    if (request.headers.has("payment-signature")) signed = request.clone();
    return fetch(request);
  };
  const pay = () => wrapFetchWithPayment(remember, client)(url, { method: "POST", body });

  for (let attempt = 1; ; attempt++) {
    const response = await (signed ? fetch(signed.clone()) : pay()).catch((error: Error) => {
      if (signed && attempt < ATTEMPTS) return undefined;
      throw error;
    });
    if (response?.ok) return response.json();
    if (response && (attempt === ATTEMPTS || (response.status < 500 && response.status !== 429))) {
      throw new Error(`HTTP ${response.status}: ${await response.text()}`);
    }
    await setTimeout(1000 * Number(response?.headers.get("retry-after") ?? 2));
  }
}
