// A review is VS Code's own diff editor, with the user's file on the left and a session's draft of it on the right.
import path from "node:path";
import * as vscode from "vscode";
import type { Folders } from "../folders";
import { dataOf } from "../notify";
import type { Pending } from "../server";
import { home, type Layout, layOut, lines, local, type Place } from "./layout";
import { decisionLeft } from "./pace";

export const draftScheme = "emend-draft";

type Side = "before" | "after";

interface Query {
  folder: string;
  session: string;
  side: Side;
}

function sideOf(pending: Pending, side: Side): vscode.Uri {
  const query: Query = { folder: pending.server.folder.uri.toString(), session: pending.session, side };
  return home(pending).with({ scheme: draftScheme, query: JSON.stringify(query) });
}

/** The file that a document stands for and, for a side of a review, whose it is. */
export function origin(uri: vscode.Uri): Partial<Query> & { file: vscode.Uri } {
  if (uri.scheme !== draftScheme) return { file: uri };
  return { ...(JSON.parse(uri.query) as Query), file: uri.with({ scheme: "file", query: "" }) };
}

/** The draft's side of a tab, if it is a review. */
export function reviewIn(tab = vscode.window.tabGroups.activeTabGroup.activeTab): vscode.Uri | undefined {
  return tab?.input instanceof vscode.TabInputTextDiff && tab.input.modified.scheme === draftScheme ? tab.input.modified : undefined;
}

/** Whether a review of this file is on the screen. */
export function underReview(file: vscode.Uri): boolean {
  return vscode.window.tabGroups.all.some(({ activeTab }) => {
    const review = activeTab && reviewIn(activeTab);
    return review && origin(review).file.toString() === file.toString();
  });
}

/** The hunks of a file, or of one session's review of it. */
export function hunksOf(folders: Folders, uri: vscode.Uri): Pending[] {
  const { file, session } = origin(uri);
  return folders.pending().filter((one) => home(one).toString() === file.toString() && (!session || one.session === session));
}

export function exists(uri: vscode.Uri): Thenable<boolean> {
  return vscode.workspace.fs.stat(uri).then(() => true, () => false);
}

/** By document, the layout that the editor last read. */
const served = new Map<string, Layout>();
const changed = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
const read = new vscode.EventEmitter<void>();
export const onDidLayOut = read.event;
let revision = Date.now();

function reload(uris: vscode.Uri[]): void {
  revision++;
  changed.fire(uris.map((uri) => ({ type: vscode.FileChangeType.Changed, uri })));
}

/** The hunks that the draft's side of a review shows. */
export function placesIn(uri: vscode.Uri): Place[] {
  return served.get(uri.toString())?.places ?? [];
}

/** Waits, though not for long, until an open document has this text. */
async function caughtUp(uri: vscode.Uri, text: string[]): Promise<void> {
  const document = vscode.workspace.textDocuments.find((open) => open.uri.toString() === uri.toString());
  const behind = (): boolean => document !== undefined && lines(document.getText()).join("\n") !== text.join("\n");
  if (behind()) reload([uri]);
  for (const deadline = Date.now() + 3000; behind() && Date.now() < deadline; ) await new Promise((resolve) => setTimeout(resolve, 20));
}

let pointed: { id: string; line: number } | undefined;

/** The hunk at a line. Where several meet, it is the one that the cursor was brought to. */
export function placeAt(places: Place[], line: number): Place | undefined {
  return (
    places.find(({ pending }) => pending.hunk.id === pointed?.id && line === pointed.line) ??
    places.findLast(({ start, end }) => start === line || (start < line && line < end)) ??
    places.find(({ pending }) => !local(pending.hunk))
  );
}

function title(file: vscode.Uri, places: Place[]): string {
  const whole = places.map((place) => place.pending.hunk).find(({ kind }) => kind !== "edit" && kind !== "mode");
  const what = !whole ? "draft" : whole.kind === "move" ? `moved to ${whole.path}` : whole.kind === "create" ? "new file" : "deleted";
  return `${path.posix.basename(file.path)} (${what})`;
}

/** Opens the review of a hunk's file, with the cursor on the hunk. */
export async function showDiff(pending: Pending, preserveFocus = false): Promise<void> {
  const [file, draft] = [home(pending), sideOf(pending, "after")];
  const { real, after, places } = await layOut(pending.server, pending.session, file);
  const { start = 0, end = 0 } = places.find((place) => place.pending.hunk.id === pending.hunk.id) ?? {};
  const line = Math.min(start, after.length - 1);
  await caughtUp(draft, after);
  const left = real && (await exists(file)) ? file : sideOf(pending, "before");
  await vscode.commands.executeCommand("vscode.diff", left, draft, title(file, places), { preserveFocus: preserveFocus || decisionLeft(), selection: new vscode.Range(line, 0, line, 0) });
  pointed = { id: pending.hunk.id, line };
  const editor = vscode.window.visibleTextEditors.find(({ document }) => document.uri.toString() === draft.toString());
  // The removed lines are drawn above the first new one, and the controls below the last.
  editor?.revealRange(new vscode.Range(Math.max(0, line - 1), 0, end + 1, 0), vscode.TextEditorRevealType.InCenterIfOutsideViewport);
}

export async function showAllDiffs(pending: Pending[]): Promise<void> {
  const files = new Map(pending.map((one) => [home(one).toString(), [one.uri, sideOf(one, "before"), sideOf(one, "after")]]));
  await vscode.commands.executeCommand("vscode.changes", "Emend draft", [...files.values()]);
}

/** Serves the drafts, and keeps them current. As a file system, since saving beside a mere text provider asks for a name. */
export function provideDiffs(folders: Folders): vscode.Disposable {
  const refuse = (): never => {
    throw vscode.FileSystemError.NoPermissions();
  };
  const provider: vscode.FileSystemProvider = {
    onDidChangeFile: changed.event,
    watch: () => vscode.Disposable.from(),
    stat: () => ({ type: vscode.FileType.File, ctime: 0, mtime: revision, size: 0 }),
    async readFile(uri) {
      const { folder = "", session = "", side, file } = origin(uri);
      const server = folders.of(vscode.Uri.parse(folder))?.server;
      const layout = await (server && layOut(server, session, file).catch((error: unknown) => (dataOf(error).kind === "noSession" ? undefined : Promise.reject(error as Error))));
      if (layout && side === "after") served.set(uri.toString(), layout);
      read.fire();
      // A byte order mark overrules another default encoding. Elsewhere it would only mislead, in the status bar.
      const files = vscode.workspace.getConfiguration("files", file);
      const mark = files.get("encoding") === "utf8" && !files.get("autoGuessEncoding") ? "" : "\uFEFF";
      return Buffer.from(mark + ((side === "after" ? layout?.after.join("\n") : layout?.before) ?? ""));
    },
    readDirectory: () => [],
    createDirectory: refuse,
    writeFile: refuse,
    delete: refuse,
    rename: refuse,
  };
  const isReadonly = new vscode.MarkdownString("This is Emend's draft. Press **Enter** to type in your file.");
  return vscode.Disposable.from(
    vscode.workspace.registerFileSystemProvider(draftScheme, provider, { isCaseSensitive: true, isReadonly }),
    folders.onDidChangeState(() => reload(vscode.workspace.textDocuments.map(({ uri }) => uri).filter(({ scheme }) => scheme === draftScheme))),
    vscode.workspace.onDidCloseTextDocument(({ uri, isClosed }) => isClosed && served.delete(uri.toString())),
  );
}
