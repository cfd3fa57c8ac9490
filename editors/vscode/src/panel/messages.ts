// What the extension and its panel send each other.
import type { Completion, Hunk, Mode, Question, Session, Status, Update, Verdict } from "../protocol";

export interface Problem {
  kind: "noFolder" | "restricted" | "missing" | "stopped";
  text: string;
}

export interface Chip {
  id: string;
  kind: "file" | "selection" | "image";
  label: string;
}

export interface ChangedFile {
  path: string;
  from?: string;
  kind: Hunk["kind"];
  added: number;
  removed: number;
  conflicts: number;
  untested: number;
  errors: number;
  /** What its hunks do to weaken a test. */
  warnings: string[];
  /** All of its hunks are accepted, into a buffer that is not saved. */
  unsaved: boolean;
}

/** Everything that the panel draws, but for the transcript. */
export interface View {
  problem?: Problem;
  folder?: string;
  session?: string;
  status?: Status;
  mode: Mode;
  running: boolean;
  sessions: Session[];
  questions: Question[];
  files: ChangedFile[];
  verdict?: Verdict;
  attached: Chip[];
  /** The active editor's file or selection, which one click attaches. */
  suggested?: Chip;
}

export type ToPanel =
  | { type: "update"; view: View; updates: Update[]; replace: boolean }
  | { type: "completions"; word: string; items: Completion[] }
  | { type: "foundFiles"; id: number; paths: string[] }
  | { type: "unsent"; text: string }
  | { type: "focus" };

/** The only commands that the panel can run. */
export const panelCommands = {
  acceptAll: "emend.acceptAll",
  rejectAll: "emend.rejectAll",
  testAll: "emend.testAll",
  diffAll: "emend.diffAll",
  attachImage: "emend.attachImage",
  pickModel: "emend.pickModel",
  toggleMode: "emend.toggleMode",
  stop: "emend.stop",
  verify: "emend.verify",
  setUp: "emend.setUp",
  setKey: "emend.setKey",
  openSettings: "emend.openSettings",
  showLog: "emend.showLog",
  restart: "emend.restart",
  manageTrust: "workbench.trust.manage",
  openFolder: "workbench.action.files.openFolder",
} as const;

export type PanelCommand = keyof typeof panelCommands;

export type FromPanel =
  | { type: "ready" | "focused" | "trust" | "attachSuggested" }
  | { type: "command"; name: PanelCommand }
  | { type: "say" | "copy"; text: string }
  | { type: "complete"; word: string }
  | { type: "open"; session: string }
  | { type: "rewind"; event: number; text?: string }
  | { type: "findFiles"; id: number; paths: string[] }
  | { type: "openFile"; path: string; line: number }
  | { type: "openText"; name: string; text: string; fromEnd: boolean }
  | { type: "drop"; uris: string[] }
  | { type: "detach"; id: string }
  | { type: "paste"; mediaType: string; base64: string }
  | { type: "answer"; session: string; id: string; answer: string; reason?: string }
  | { type: "file"; action: "reveal" | "diff" | "accept" | "reject"; session: string; path: string };
