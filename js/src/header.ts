// The top of the dashboard: summary, warnings and tabs.
import type { Option } from "./controls";
import { h, put } from "./dom";
import type { Source } from "./source";
import { tabStrip } from "./tabs";
import "./styles/header.css";

export interface HeaderState {
  title: string;
  facts: string[];
  warnings: string[];
  tabs: Option[];
  tab: string;
}

const WARNINGS_IN_SIGHT = 2;

function warningList(warnings: string[]): HTMLElement | null {
  if (!warnings.length) return null;
  const lines = warnings.map((text) => h("p", {}, text));
  const rest = lines.splice(WARNINGS_IN_SIGHT);
  const more = rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length} more`), ...rest);
  return h("div", { class: "tfp-warnings", role: "note", "aria-label": "Warnings" }, ...lines, more);
}

export function header(source: Source<HeaderState>): HTMLElement {
  const summary = h("div", { class: "tfp-summary" });
  const warnings = h("div");
  const tabs = tabStrip("Views", (tab) => void source.request("set", { tab }));
  source.watch((state) => {
    put(summary, h("strong", {}, state.title), ...state.facts.map((fact) => h("span", {}, fact)));
    put(warnings, warningList(state.warnings));
    tabs.show(state.tab, state.tabs);
  });
  return h("div", {}, summary, warnings, tabs.element);
}
