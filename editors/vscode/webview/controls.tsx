import type { VNode } from "preact";

export function Icon({ name, tone = "" }: { name: string; tone?: string }): VNode {
  return <span class={`codicon codicon-${name} ${name === "loading" ? "codicon-modifier-spin" : ""} ${tone}`} aria-hidden="true" />;
}

export function IconButton({ icon, label, onClick }: { icon: string; label: string; onClick: () => void }): VNode {
  return (
    <button type="button" class="quiet" title={label} aria-label={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function Size({ added, removed }: { added?: number; removed?: number }): VNode {
  return (
    <span class="size">
      {Boolean(added) && <span class="added">+{added}</span>}
      {Boolean(removed) && <span class="removed">−{removed}</span>}
    </span>
  );
}
