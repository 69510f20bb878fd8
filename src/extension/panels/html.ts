import { randomBytes } from "node:crypto";
import * as vscode from "vscode";
import type { PageName } from "../../features/registry";

/** The page holds no user text: that arrives in messages. The toolkit looks for its nonce in `csp-nonce`. */
export function loadWebview(webview: vscode.Webview, assets: vscode.Uri, view: "inspector" | PageName): void {
  const [nonce, styleNonce] = [1, 2].map(() => randomBytes(16).toString("base64"));
  const asset = (name: string): string => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${styleNonce}'; font-src data:; base-uri 'none'; form-action 'none'`;
  webview.options = { enableScripts: true, localResourceRoots: [assets] };
  webview.html = `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <meta property="csp-nonce" content="${styleNonce}">
    <link rel="stylesheet" nonce="${styleNonce}" href="${asset("webview.css")}">
    <title>Merci Lens</title>
  </head>
  <body data-view="${view}"><script nonce="${nonce}" src="${asset("webview.js")}"></script></body>
</html>`;
}
