import { nothing, readingTime } from "../notify";

/** Longer than the gap between a held key's repeats. */
const repeatGap = 250;

let busy = false;
let left = false;
let notBefore = 0;

export function deciding(): boolean {
  return busy;
}

/** Says that the panel has taken the keyboard. */
export function leaveDecision(): void {
  left = busy;
}

/** Whether that happened during this decision. Taking the keyboard back would send what is typed into a file. */
export function decisionLeft(): boolean {
  return left;
}

/** Runs a decision, unless it comes so soon after the last that nobody can have seen the hunk which took its place. */
export async function paced(decide: () => Promise<void>): Promise<void> {
  if (busy || Date.now() < notBefore) {
    notBefore = Math.max(notBefore, Date.now() + repeatGap);
    nothing("a repeated key or click decides nothing");
  }
  busy = true;
  try {
    await decide();
  } finally {
    busy = left = false;
    notBefore = Date.now() + readingTime;
  }
}
