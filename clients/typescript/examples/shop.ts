// The tools of a made-up shop. Its rules are in ./pack.

export async function issueRefund({ order, amount }: { order: string; amount: string }) {
  console.log(`refunded ${amount} of order ${order}`);
  return { id: crypto.randomUUID() };
}

export async function readOrder({ order }: { order: string }) {
  return { order, status: "delivered", card_number: "0000 0000 0000 0000" };
}
