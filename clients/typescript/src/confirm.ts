// Puts a REVIEW to the customer, and relays their answer. Asking Precept again is left to guard.ts.

import { Declined, messageOf, PreceptError } from "./errors.ts";
import type { Confirmation, Decision } from "./messages.ts";

/** How often one call asks its customer, where a change of the facts voids each yes. */
export const maxConfirmations = 3;

/** The part of the client that has the confirmer's token. */
export interface Confirmer {
  getConfirmation(reviewId: string, signal?: AbortSignal): Promise<Confirmation>;
  confirmReview(shown: Confirmation, yes: boolean, signal?: AbortSignal): Promise<Confirmation>;
}

interface Question {
  action: string;
  review: Decision;
  ask: (confirmation: Confirmation) => unknown;
  signal?: AbortSignal;
}

/** Asks the customer, unless the case is answered or over, and returns how it then stands. It throws for all but a yes. */
export async function confirm(client: Confirmer, { action, review, ask, signal }: Question): Promise<Confirmation> {
  const shown = await client.getConfirmation(review.reviewId ?? "", signal).catch((cause: unknown) => {
    throw new Error(`the customer could not be asked: ${messageOf(cause)}`, { cause });
  });
  if (shown.answered || shown.status !== "OPEN") {
    return shown;
  }
  let yes: unknown;
  try {
    yes = await ask({ ...shown });
    signal?.throwIfAborted();
  } catch (cause) { // it may quote the text, so it stays out of what the model reads
    throw new Error("the customer gave no answer", { cause });
  }
  if (typeof yes !== "boolean") {
    throw new Error("the customer gave no answer (askCustomer must return a boolean)");
  } else if (!yes) { // Precept is not asked again, since the rules may by now allow the call by themselves
    await client.confirmReview(shown, false).catch((error: unknown) => {
      console.warn(`precept: relaying that the customer declined ${action}: ${messageOf(error)}`);
    });
    throw new Declined(action, review);
  }
  return client.confirmReview(shown, true, signal).catch((cause: unknown) => {
    if (cause instanceof PreceptError && cause.code === "FAILED_PRECONDITION") { // the case ended meanwhile, and the next verdict says how
      return shown;
    }
    throw new Error(`the customer's yes could not be relayed: ${messageOf(cause)}`, { cause });
  });
}

/** Tells whether the host has relayed an answer between two calls. That changes only the refusal's text. */
export function isConfirmed(client: Confirmer, review: Decision, signal?: AbortSignal): Promise<boolean> {
  return client.getConfirmation(review.reviewId ?? "", signal).then(({ answered }) => answered, () => false);
}

export function forReviewers(confirmed: Decision): Decision {
  return { ...confirmed, reasons: confirmed.reasons.filter((reason) => !reason.confirm) };
}
