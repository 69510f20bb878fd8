/** Users' text stays text. Each place in the editor that would read markup gets its own escape. */

/** Every ASCII punctuation mark is escaped, which also stops bare URLs from becoming links. */
export function asMarkdownText(text: string): string {
  return text.replace(/[!-/:-@[-`{-~]/g, "\\$&");
}

/** For a line of Markdown that people also read unrendered: only what would start markup, a formula or a link is escaped. */
export function asMarkdownProse(line: string): string {
  return line.replace(/[\\`*_[\]<>|~$&#@]|:(?=\S)|(?<=\bwww)\.|^[-+=](?=\s)|(?<=^\d+)[.)](?=\s)/gi, "\\$&");
}

/** Notifications turn [label](command:…) into a link. */
export function asNotificationText(text: string): string {
  return text.replaceAll("](", "] (");
}

/** Quick picks and the status bar turn $(name) into an icon. */
export function asLabelText(text: string): string {
  return text.replaceAll("$(", "\\$(");
}

/** A control character could move the cursor or recolour the screen. In JSON, the escape means the same character. */
export function asTerminalText(text: string): string {
  return text.replace(
    /(?![\t\n]|\r\n)\p{Cc}/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** A regular expression that matches just this text, in JavaScript and in RE2. */
export const asPattern = (text: string): string => text.replace(/[\\^$.|?*+()[\]{}]/g, "\\$&");
