import "@vscode/codicons/dist/codicon.css";
import "./controls.css";
import "./highlight.css";
import "./panel.css";
import { render } from "preact";
import { App } from "./app";
import { takeDrops } from "./drops";
import { holdMessagesUnderEnter, listen, send } from "./host";
import { dropHeldEnter } from "./slips";
import { Transcript } from "./transcript";

let transcript = new Transcript();

listen((message) => {
  if (message.type !== "update") return;
  if (message.replace) transcript = new Transcript();
  message.updates.forEach((update) => transcript.apply(update));
  render(<App view={message.view} transcript={transcript} />, document.body);
});
document.addEventListener("keydown", dropHeldEnter, { capture: true });
window.addEventListener("focus", () => send({ type: "focused" }));
holdMessagesUnderEnter();
takeDrops();
send({ type: "ready" });
