// Saves what an accept or an undo changes, byte for byte: a formatter's version is not the one that was tested.
import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { report } from "../notify";
import { origin } from "./diff";

/** The version of each document after an edit of ours that found it clean. */
const untouched = new WeakMap<vscode.TextDocument, number>();
/** The newest edit of ours to each document, which the save of an earlier one must not take back. */
const lastEdit = new WeakMap<vscode.TextDocument, lsp.ApplyWorkspaceEditParams>();
let saving: Promise<unknown> = Promise.resolve();

/** Waits for the saves that are under way. */
export function saved(): Promise<unknown> {
  return saving;
}

function inActiveTab({ uri }: vscode.TextDocument): boolean {
  const input = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const shown = input instanceof vscode.TabInputTextDiff ? origin(input.modified).file : input instanceof vscode.TabInputText ? input.uri : undefined;
  return shown?.toString() === uri.toString();
}

/** Saves a file out of sight. Only the active one can be saved past the formatters, so their work is taken back. */
async function saveBehind(document: vscode.TextDocument, text: string, overtaken: () => boolean): Promise<void> {
  let typedIn = vscode.window.activeTextEditor?.document === document;
  const formatted = (): boolean => !typedIn && !overtaken() && document.getText() !== text;
  const listeners = vscode.Disposable.from(
    vscode.window.onDidChangeActiveTextEditor((editor) => (typedIn ||= editor?.document === document)),
    vscode.workspace.onWillSaveTextDocument((event) => {
      if (event.document !== document || !formatted()) return;
      event.waitUntil(Promise.resolve([vscode.TextEdit.replace(new vscode.Range(0, 0, document.lineCount, 0), text)]));
    }),
  );
  try {
    if (!(await document.save())) return;
    // VS Code may run that listener before a formatter, and skips it after a slow one. The tab follows the disk.
    const bytes = await vscode.workspace.encode(text, { encoding: document.encoding });
    if (formatted()) await vscode.workspace.fs.writeFile(document.uri, bytes);
  } finally {
    listeners.dispose();
  }
}

async function saveAsItIs(document: vscode.TextDocument): Promise<void> {
  const [text, latest] = [document.getText(), lastEdit.get(document)];
  if (inActiveTab(document)) await vscode.commands.executeCommand("workbench.action.files.saveWithoutFormatting");
  if (document.isDirty && document.getText() === text) await saveBehind(document, text, () => lastEdit.get(document) !== latest);
}

/** Makes the server's edit, and saves each file that holds no unsaved work of the user's. */
export const applyAndSave: lsp.WorkspaceMiddleware["handleApplyEdit"] = async (params, next) => {
  const edits = (params.edit.documentChanges ?? []).filter((change) => lsp.TextDocumentEdit.is(change));
  const uris = edits.map((edit) => vscode.Uri.parse(edit.textDocument.uri).toString());
  const documents = vscode.workspace.textDocuments.filter((document) => uris.includes(document.uri.toString()));
  for (const document of documents) lastEdit.set(document, params);
  const clean = documents
    .filter((document) => !document.isDirty || untouched.get(document) === document.version)
    .map((document) => ({ document, edited: document.version + 1 }));
  const applying = Promise.resolve(next(params, new vscode.CancellationTokenSource().token));
  const save = async (): Promise<void> => {
    const result = await applying;
    for (const { document, edited } of clean) {
      if (result instanceof lsp.ResponseError || !result.applied || document.version !== edited) continue;
      untouched.set(document, edited);
      await saveAsItIs(document);
    }
  };
  saving = Promise.all([saving, save().catch(report)]).then(() => undefined);
  const result = await applying;
  if (result instanceof lsp.ResponseError) throw result;
  return result;
};
