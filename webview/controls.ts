// The only file that imports the toolkit. It is archived upstream, so a swap should stay this small.
import {
  provideVSCodeDesignSystem,
  vsCodeButton,
  vsCodeDropdown,
  vsCodeOption,
  type Dropdown,
} from "@vscode/webview-ui-toolkit";

provideVSCodeDesignSystem().register(vsCodeButton(), vsCodeDropdown(), vsCodeOption());

export function button(text: string, label: string, onClick: () => void): HTMLElement {
  const element = document.createElement("vscode-button");
  element.textContent = text;
  element.title = label;
  element.setAttribute("appearance", "secondary");
  element.setAttribute("aria-label", label);
  element.addEventListener("click", () => element.hasAttribute("disabled") || onClick());
  return element;
}

export function dropdown(
  label: string,
  options: readonly { value: string; text: string }[],
  selected: string,
  onChange: (value: string) => void,
): HTMLElement {
  const element = document.createElement("vscode-dropdown") as Dropdown;
  element.setAttribute("aria-label", label);
  for (const { value, text } of options) {
    const option = document.createElement("vscode-option");
    option.textContent = text;
    option.setAttribute("value", value);
    option.toggleAttribute("selected", value === selected);
    element.append(option);
  }
  element.addEventListener("change", () => onChange(element.value));
  return element;
}
