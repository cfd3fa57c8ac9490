import * as vscode from "vscode";
import { dropped, imageExtensions, pastedImage } from "../attachments";
import type { Conversation } from "../conversation";
import type { Folders } from "../folders";
import { attempt, onDidCloseDialog } from "../notify";
import type { Update } from "../protocol";
import { accept, reject, select } from "../review/decide";
import { showDiff } from "../review/diff";
import { leaveDecision } from "../review/pace";
import { asMessage } from "../words";
import { filesAmong, openFile, openText, provideTexts } from "./documents";
import { type FromPanel, panelCommands, type ToPanel } from "./messages";
import { onWillPick, runSlash } from "./slash";
import { currentView, suggestion } from "./view";

export const panelId = "emend.panel";
const frame = 16;

function page(webview: vscode.Webview, dist: vscode.Uri): string {
  const url = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  const nonce = crypto.randomUUID();
  const policy = `default-src 'none'; base-uri 'none'; form-action 'none'; script-src 'nonce-${nonce}'; style-src ${webview.cspSource}; font-src ${webview.cspSource}`;
  return `<!DOCTYPE html><html lang="en"><head><meta charset="UTF-8"><meta http-equiv="Content-Security-Policy" content="${policy}">
<title>Emend</title><link rel="stylesheet" href="${url("panel.css")}"></head><body><script nonce="${nonce}" src="${url("panel.js")}"></script></body></html>`;
}

/** The sidebar: sends it what to draw, and does what it asks. */
export class Panel implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private ready = false;
  private wantsFocus = false;
  private rewinding = false;
  private timer?: NodeJS.Timeout;
  private sent: { updates?: Update[]; count: number; view?: string } = { count: 0 };

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly folders: Folders,
  ) {
    const update = (): unknown => (this.timer ??= setTimeout(() => this.update(), frame));
    context.subscriptions.push(
      vscode.window.registerWebviewViewProvider(panelId, this, { webviewOptions: { retainContextWhenHidden: true } }),
      provideTexts(),
      folders.onDidChange(update),
      vscode.window.onDidChangeActiveTextEditor(update),
      vscode.window.onDidChangeTextEditorSelection(update),
      // The terminal may have trusted the folder, or saved a key.
      vscode.window.onDidChangeWindowState(({ focused }) => focused && this.visible && folders.current?.refresh()),
    );
  }

  get visible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const dist = vscode.Uri.joinPath(this.context.extensionUri, "dist");
    this.view = view;
    view.webview.options = { enableScripts: true, enableForms: false, enableCommandUris: false, localResourceRoots: [dist] };
    view.webview.html = page(view.webview, dist);
    view.webview.onDidReceiveMessage((message: FromPanel) => attempt(() => this.receive(message)));
    view.onDidChangeVisibility(() => view.visible && this.folders.current?.refresh());
    view.onDidDispose(() => {
      this.view = undefined;
      this.ready = false;
    });
  }

  /** Opens the panel, and leaves the focus where it is. */
  async show(): Promise<void> {
    await vscode.commands.executeCommand(`${panelId}.focus`, { preserveFocus: true });
  }

  async focus(): Promise<void> {
    leaveDecision();
    await vscode.commands.executeCommand(`${panelId}.focus`);
    this.wantsFocus = !this.ready;
    this.post({ type: "focus" });
  }

  private post(message: ToPanel): void {
    if (this.ready) void this.view?.webview.postMessage(message);
  }

  private update(): void {
    this.timer = undefined;
    if (!this.view || !this.ready) return;
    const conversation = this.folders.current;
    const updates = conversation?.updates;
    const view = currentView(this.folders);
    const replace = updates !== this.sent.updates;
    const fresh = updates?.slice(replace ? 0 : this.sent.count) ?? [];
    const drawn = JSON.stringify(view);
    if (replace || fresh.length > 0 || drawn !== this.sent.view) this.post({ type: "update", view, updates: fresh, replace });
    this.sent = { updates, count: updates?.length ?? 0, view: drawn };
    if (conversation?.unsent) this.post({ type: "unsent", text: conversation.unsent });
    if (conversation) conversation.unsent = undefined;
    this.view.title = this.folders.all.length > 1 ? conversation?.server.folder.name : undefined;
    // Zero hides the badge, and undefined would leave the last one.
    this.view.badge = { value: view.questions.length, tooltip: "Emend is waiting for your answer" };
  }

  private async receive(message: FromPanel): Promise<unknown> {
    if (message.type === "ready") {
      this.ready = true;
      this.sent = { count: 0 };
      this.update();
      if (this.wantsFocus) this.post({ type: "focus" });
      this.wantsFocus = false;
      return;
    }
    if (message.type === "focused") return leaveDecision();
    if (message.type === "command") return vscode.commands.executeCommand(panelCommands[message.name]);
    const conversation = this.folders.require();
    const { server } = conversation;
    switch (message.type) {
      case "trust":
        return server.trust();
      case "say":
        return this.say(conversation, message.text);
      case "rewind":
        return this.rewind(conversation, message.event, message.text);
      case "findFiles":
        return this.post({ ...message, type: "foundFiles", paths: await filesAmong(server, message.paths) });
      case "openFile":
        return openFile(server, message.path, message.line);
      case "openText":
        return openText(message.name, message.text, message.fromEnd);
      case "drop":
        return message.uris.forEach((uri) => conversation.attach(dropped(uri)));
      case "open":
        return conversation.open(message.session);
      case "copy":
        return vscode.env.clipboard.writeText(message.text);
      case "complete": {
        const { word } = message;
        const items = await server.request("emend/complete", { prefix: word, line: word }).catch(() => []); // as in a folder not yet trusted
        return this.post({ type: "completions", word, items });
      }
      case "attachSuggested": {
        const suggested = suggestion(this.folders);
        return suggested && conversation.attach(suggested);
      }
      case "paste":
        if (!imageExtensions.some((known) => message.mediaType === `image/${known}`)) throw new Error("Only a PNG, JPEG, GIF or WebP image can be attached; mention another file with @");
        return conversation.attach(pastedImage(message.base64));
      case "detach":
        return conversation.detach(message.id);
      case "answer":
        return server.request("emend/answer", { session: message.session, id: message.id, answer: message.answer, reason: message.reason });
      case "file": {
        const selection = { session: message.session, paths: [message.path] };
        if (message.action === "accept") return accept(server, selection);
        if (message.action === "reject") return reject(server, selection);
        const [first] = select(server, selection);
        if (!first) return vscode.window.showTextDocument(vscode.Uri.joinPath(server.root, message.path));
        return showDiff(first);
      }
    }
  }

  /** Gives back the text of a message that could not be sent. */
  private async sending(text: string | undefined, deliver: () => Promise<unknown>): Promise<void> {
    // Neither a dialog nor a list gives the focus back to a webview. One list may follow another, so that waits for the end.
    let afterwards: (() => Promise<void>) | undefined;
    const refocus = vscode.Disposable.from(onDidCloseDialog(() => this.focus()), onWillPick(() => (afterwards = () => this.focus())));
    try {
      await deliver();
    } catch (error) {
      if (text) this.post({ type: "unsent", text });
      throw error;
    } finally {
      refocus.dispose();
      await afterwards?.();
    }
  }

  private say(conversation: Conversation, text: string): Promise<void> {
    return this.sending(text, async () => (await runSlash(conversation, text)) || conversation.say(text.trim()));
  }

  /** Goes back to before an event. Its task is sent again with the new text or, with none, returns to the prompt. */
  private async rewind(conversation: Conversation, event: number, text?: string): Promise<void> {
    if (this.rewinding) return; // a second Enter
    this.rewinding = true;
    await this.sending(undefined, async () => {
      const done = await conversation.server.ask("emend/rewind", { session: conversation.session, event, ask: true });
      if (!done) return;
      conversation.handBack(done.task && { ...done.task, prompt: text ? "" : done.task.prompt });
      this.post({ type: "focus" });
      if (text) await this.sending(asMessage(text), () => conversation.say(text));
    }).finally(() => (this.rewinding = false));
  }
}
