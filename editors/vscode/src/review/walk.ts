// Going from hunk to hunk.
import * as vscode from "vscode";
import type { Folders } from "../folders";
import { hint, nothing } from "../notify";
import type { Pending } from "../server";
import { exists, hunksOf, origin, placeAt, placesIn, reviewIn, showDiff } from "./diff";
import { drafted, home, inFile, type Place, userLine } from "./layout";
import { decisionLeft } from "./pace";

/** Where the cursor is among the hunks. `shown` says that they are in sight with their new lines. */
async function cursor(folders: Folders): Promise<{ file?: vscode.Uri; line: number; places: Place[]; shown: boolean }> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return { line: 0, places: [], shown: false };
  const { uri } = editor.document;
  const { file, side } = origin(uri);
  const { line } = editor.selection.active;
  if (side === "after") return { file, line, places: placesIn(uri), shown: true };
  const review = reviewIn();
  const owners = new Map(hunksOf(folders, review ?? uri).map(({ session, server }) => [session, server]));
  const pending = await Promise.all([...owners].map(([session, server]) => drafted(server, session, file)));
  return { file, line, places: pending.flat().map(inFile).sort((a, b) => a.start - b.start), shown: Boolean(review ?? side) };
}

/** The hunk at the cursor. One that is to be decided must be in sight, and is only brought there if it is not. */
export async function hunkAtCursor(folders: Folders, toDecide: boolean): Promise<Pending> {
  const { line, places, shown } = await cursor(folders);
  const { pending } = placeAt(places, line) ?? nothing("there is no hunk at the cursor");
  if (shown || !toDecide) return pending;
  await showDiff(pending);
  return nothing("here is the hunk: decide on it now");
}

/** Orders hunks by file, then by session, then by line. */
function compare(a: Pending, b: Pending): number {
  return home(a).path.localeCompare(home(b).path) || a.session.localeCompare(b.session) || inFile(a).start - inFile(b).start || inFile(a).end - inFile(b).end;
}

export function inOrder(pending: Pending[]): Pending[] {
  return pending.toSorted(compare);
}

/** Goes to the next or the previous hunk, across files and round the end. With `here`, the one at the cursor comes first. */
export async function step(folders: Folders, forward: boolean, here = false): Promise<void> {
  const { file, line, places, shown } = await cursor(folders);
  const all = inOrder(folders.pending());
  if (!forward) all.reverse();
  const on = placeAt(places, line);
  const near = on ?? (forward ? places.find(({ start }) => start > line) : places.findLast(({ start }) => start < line));
  if (near && (!on || !shown || here)) return showDiff(near.pending);
  const last = (on ?? places.at(forward ? -1 : 0))?.pending;
  const next = last
    ? all[all.findIndex(({ session, hunk }) => session === last.session && hunk.id === last.hunk.id) + 1]
    : all.find((one) => home(one).path.localeCompare(file?.path ?? "") * (forward ? 1 : -1) > 0);
  const target = next ?? all[0];
  return target ? showDiff(target) : hint("there is nothing to review");
}

/** Leaves a review for the file itself, at the same line. */
export async function goToFile(): Promise<void> {
  const editor = vscode.window.activeTextEditor;
  if (!editor) return;
  const { file } = origin(editor.document.uri);
  if (!(await exists(file))) nothing("this file is only in the draft so far; Edit Hunk changes it there");
  const mapped = (at: vscode.Position): vscode.Position => at.with(userLine(placesIn(editor.document.uri), at.line));
  const selection = new vscode.Range(mapped(editor.selection.start), mapped(editor.selection.end));
  await vscode.window.showTextDocument(file, { selection, preserveFocus: decisionLeft() });
}

/** Goes on to what follows the decided hunks in their session's draft, which `before` lists as it was. */
export async function moveOn(before: Pending[]): Promise<void> {
  const [first] = before;
  if (!first) return;
  const { server, session } = first;
  const left = inOrder(server.pending([await server.request("emend/draft", { session })]));
  const still = (one: Pending): Pending | undefined => left.find(({ hunk }) => hunk.id === one.hunk.id);
  const decided = before.findIndex((one) => !still(one));
  if (decided < 0) return;
  const next = before.slice(decided).map(still).find(Boolean) ?? left[0];
  if (next) return showDiff(next);
  const review = reviewIn();
  if (!review) return;
  const { file } = origin(review);
  if (await exists(file)) return goToFile();
  if (decisionLeft()) return; // the finished review closes by itself
  const moved = before.find((one) => one.hunk.fromUri && home(one).toString() === file.toString() && one.hunk.old.length === 0);
  await (moved ? vscode.commands.executeCommand("vscode.open", moved.uri) : vscode.commands.executeCommand("workbench.action.closeActiveEditor"));
}
