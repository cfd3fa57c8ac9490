import { randomUUID } from "node:crypto";
import path from "node:path";
import * as vscode from "vscode";
import type { Chip } from "./panel/messages";
import type { Attachment, Task } from "./protocol";

const diagnosticLimit = 20;
export const imageExtensions = ["png", "jpg", "jpeg", "gif", "webp"];

/** Something that goes with the next task. */
export interface Attached extends Chip {
  uri: vscode.Uri;
  /** From 1, with the end included. */
  lines?: [number, number];
}

export function attachedFile(uri: vscode.Uri, selection?: vscode.Selection): Attached {
  const name = path.basename(uri.fsPath);
  if (!selection || selection.isEmpty) return { id: uri.toString(), kind: "file", label: name, uri };
  const { start, end } = selection;
  const lines: [number, number] = [start.line + 1, end.character === 0 ? end.line : end.line + 1];
  const span = [...new Set(lines)].join("-");
  return { id: `${uri.toString()}:${span}`, kind: "selection", label: `${name}:${span}`, uri, lines };
}

export function attachedImage(uri: vscode.Uri, label = path.basename(uri.fsPath)): Attached {
  return { id: uri.toString(), kind: "image", label, uri };
}

/** The server takes images by path, so one from the clipboard is kept in a folder of the extension's. */
export class PastedImages {
  private readonly emptied: Thenable<void>;

  constructor(private readonly folder: vscode.Uri) {
    this.emptied = vscode.workspace.fs.delete(folder, { recursive: true }).then(undefined, () => undefined);
  }

  /** Spares the user a question about reading what they pasted, where the path can be written as a rule. */
  rules(): string[] {
    const folder = this.folder.fsPath.replaceAll(path.sep, "/");
    return /[*?[\]{}()\\]/.test(folder) ? [] : [`read_file(${folder}/*)`];
  }

  async save(mediaType: string, base64: string): Promise<Attached> {
    const extension = imageExtensions.find((known) => mediaType === `image/${known}`);
    if (!extension) throw new Error("Only a PNG, JPEG, GIF or WebP image can be attached");
    const uri = vscode.Uri.joinPath(this.folder, `${randomUUID()}.${extension}`);
    await this.emptied;
    await vscode.workspace.fs.writeFile(uri, Buffer.from(base64, "base64"));
    return attachedImage(uri, "Pasted image");
  }
}

/** The context and the images of a task, with the editor's diagnostics for each attached piece. */
export function gather(attached: Attached[]): Pick<Task, "context" | "images"> {
  return {
    images: attached.filter((item) => item.kind === "image").map((item) => item.uri.fsPath),
    context: attached.flatMap(({ kind, uri, lines }): Attachment[] =>
      kind === "image" ? [] : [{ kind, uri: uri.toString(), startLine: lines?.[0], endLine: lines?.[1] }, ...diagnostics(uri, lines)],
    ),
  };
}

function diagnostics(uri: vscode.Uri, [first, last]: [number, number] = [1, Infinity]): Attachment[] {
  return vscode.languages
    .getDiagnostics(uri)
    .filter(({ range, severity }) => severity <= vscode.DiagnosticSeverity.Warning && range.start.line < last && range.end.line + 1 >= first)
    .sort((a, b) => a.severity - b.severity)
    .slice(0, diagnosticLimit)
    .map(({ range, message, source }) => ({
      kind: "diagnostic",
      uri: uri.toString(),
      startLine: range.start.line + 1,
      endLine: range.end.line + 1,
      text: source ? `${source}: ${message}` : message,
    }));
}
