// The only file that imports the toolkit. It is archived upstream, so a swap should stay this small.
import {
  provideVSCodeDesignSystem,
  vsCodeButton,
  vsCodeCheckbox,
  vsCodeDropdown,
  vsCodeOption,
  vsCodeTextField,
  type Checkbox,
  type Dropdown,
  type TextField,
} from "@vscode/webview-ui-toolkit";

provideVSCodeDesignSystem().register(
  vsCodeButton(),
  vsCodeCheckbox(),
  vsCodeDropdown(),
  vsCodeOption(),
  vsCodeTextField(),
);

/** Ids are how focus is found again after a redraw. */
function create<Control extends HTMLElement>(tag: string, id: string, label: string): Control {
  const element = document.createElement(tag) as Control;
  element.id = id;
  element.setAttribute("aria-label", label);
  return element;
}

export function button(id: string, text: string, label: string, onClick: () => void, enabled = true): HTMLElement {
  const element = create("vscode-button", id, label);
  element.textContent = text;
  element.title = label;
  element.setAttribute("appearance", "secondary");
  element.toggleAttribute("disabled", !enabled);
  element.addEventListener("click", () => element.hasAttribute("disabled") || onClick());
  return element;
}

export function dropdown(
  id: string,
  label: string,
  options: readonly { value: string; text: string }[],
  selected: string,
  onChange: (value: string) => void,
): HTMLElement {
  const element = create<Dropdown>("vscode-dropdown", id, label);
  // Its own value starts as "", and an option that has that value would win over the selected one.
  element.value = selected;
  for (const { value, text } of options) {
    const option = document.createElement("vscode-option");
    option.textContent = text;
    option.setAttribute("value", value);
    option.toggleAttribute("selected", value === selected);
    element.append(option);
  }
  element.addEventListener("change", () => element.value !== selected && onChange(element.value));
  return element;
}

export function checkbox(
  id: string,
  label: string,
  checked: boolean,
  onChange: (checked: boolean) => void,
): HTMLElement {
  const element = create<Checkbox>("vscode-checkbox", id, label);
  element.textContent = label;
  element.checked = checked;
  element.addEventListener("change", () => element.checked !== checked && onChange(element.checked));
  return element;
}

/** A field that speaks only when the user presses Enter or leaves it. */
export function entryField(id: string, label: string, value: string, onEnter: (value: string) => void): HTMLElement {
  const element = textField(id, label, value, () => element.toggleAttribute("data-typing", true)) as TextField;
  element.addEventListener("change", () => {
    element.toggleAttribute("data-typing", false);
    onEnter(element.value);
  });
  return element;
}

const RETRY_MS = 100;

/** Gives a `draw` that waits while a redraw of these parts would throw away what is being typed, or close an open list. */
export function whenNotInUse(parts: () => HTMLElement[], draw: () => void): () => void {
  const isInUse = (part: HTMLElement): boolean =>
    part.querySelector("[data-typing]:focus-within, vscode-dropdown:active") !== null ||
    [...part.querySelectorAll<Dropdown>("vscode-dropdown")].some(({ open }) => open);
  let retry: number | undefined;
  return function attempt() {
    clearTimeout(retry);
    if (parts().some(isInUse)) retry = setTimeout(attempt, RETRY_MS);
    else draw();
  };
}

export function textField(id: string, label: string, value: string, onInput: (value: string) => void): HTMLElement {
  const element = create<TextField>("vscode-text-field", id, label);
  element.placeholder = label;
  element.value = value;
  element.addEventListener("input", () => onInput(element.value));
  return element;
}
