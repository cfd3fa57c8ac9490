import type { ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { End, Spend } from "../src/protocol";
import { tokens } from "../src/words";
import { Icon, Size } from "./controls";
import { Markdown } from "./markdown";
import type { Entry, Step } from "./transcript";

const effects: Record<string, string> = { read: "file", edit: "edit", web: "globe", external: "plug" };
const tools: Record<string, string> = { search_code: "search", list_files: "folder", submit_checks: "checklist", check: "beaker" };
const endings: Record<string, string> = {
  error: "Failed",
  cancelled: "Stopped",
  stopped: "Stopped",
  budget: "Out of budget",
  blocked: "Blocked",
  interrupted: "Interrupted",
};

export function spent({ usage, cost }: Spend): string {
  const money = cost === undefined ? "" : ` · $${cost.toFixed(cost < 0.1 ? 4 : 2)}`;
  return `${tokens(usage.input)} in${usage.cacheRead ? ` (${tokens(usage.cacheRead)} cached)` : ""} · ${tokens(usage.output)} out${money}`;
}

/** A row that opens. What it holds is built only while it is open. */
function Fold({ summary, children }: { summary: ComponentChildren; children: ComponentChildren }): VNode {
  const [open, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class="row">
        {summary}
        <Icon name="chevron-right" tone="twisty" />
      </summary>
      {open && children}
    </details>
  );
}

function StepRow({ step: { call, outcome, asking, exit, output, added, removed } }: { step: Step }): VNode {
  const fine = outcome === "ok" || outcome === "passed" || outcome === "compared";
  const ending = exit?.ended ?? (exit?.code ? `exit ${exit.code}` : fine ? "" : outcome === "unknown" ? "outcome unknown" : outcome?.replaceAll("_", " "));
  const failed = outcome === "failed" || (outcome === "ok" && Boolean(exit?.code));
  const icon = !outcome ? (asking ? "watch" : "loading") : (tools[call.tool ?? ""] ?? effects[call.effect ?? ""] ?? (call.command ? "terminal" : "tools"));
  const title = call.title || call.tool;
  const summary = (
    <>
      <Icon name={icon} tone={failed ? "bad" : outcome === "passed" ? "good" : ""} />
      <span class="name" title={title}>{title}</span>
      <Size added={added} removed={removed} />
      {ending && <span class={failed ? "aside bad" : "aside"}>{ending}</span>}
    </>
  );
  return (
    <>
      <Fold summary={summary}>
        {call.where && exit && <p class="aside">Ran {call.where}</p>}
        <pre class="output" tabIndex={0}>{(call.command ? `$ ${call.command}\n` : "") + output || "No output"}</pre>
      </Fold>
      {!outcome && output && <pre class="tail">{output.trimEnd().split("\n").slice(-3).join("\n")}</pre>}
    </>
  );
}

function Ending({ end, brief }: { end: End; brief: string }): VNode {
  const facts = [`${(end.millis / 1000).toFixed(1)} s`, end.files.length > 0 && `verification ${end.verdict?.status ?? "not run"}`, end.usage.input > 0 && spent(end)];
  const line = <span class="name">{facts.filter(Boolean).join(" · ")}</span>;
  return (
    <div class="end" data-status={end.status}>
      {end.status !== "done" && (
        <p class="note strong">
          <Icon name={end.status === "error" ? "error" : "circle-slash"} tone={end.status === "error" ? "bad" : "warn"} />
          <span>{[endings[end.status] ?? end.status, end.error].filter(Boolean).join(": ")}</span>
        </p>
      )}
      {brief ? <Fold summary={line}><pre class="output" tabIndex={0}>{brief}</pre></Fold> : <div class="row">{line}</div>}
    </div>
  );
}

function draw(entry: Entry): VNode | null {
  switch (entry.kind) {
    case "task":
    case "steer":
      return <p class={`said ${entry.kind}`}>{entry.text}</p>;
    case "message":
      if (!entry.withdrawn) return <Markdown text={entry.text} />;
      return <Fold summary={<><Icon name="circle-slash" tone="warn" /><span class="name">This answer was withdrawn</span></>}><del><Markdown text={entry.text} /></del></Fold>;
    case "thinking":
      return <Fold summary={<><Icon name="lightbulb" /><span class="name">Thinking</span></>}><Markdown text={entry.text} /></Fold>;
    case "phase":
      return <h2 class="phase">{entry.text}</h2>;
    case "note":
      return <p class="note"><Icon name={entry.icon} /><span>{entry.text}</span></p>;
    case "step":
      return entry.call.tool === "todo" && entry.outcome !== "failed" ? null : <StepRow step={entry} />;
    case "end":
      return <Ending end={entry.end} brief={entry.brief} />;
  }
}

export function EntryView({ entry }: { entry: Entry }): VNode | null {
  return useMemo(() => draw(entry), [entry]);
}
