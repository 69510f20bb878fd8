/** `owner/name`, or `owner/name@revision`. A revision is a branch, a tag or a commit. */
export interface HubName {
  model: string;
  revision: string | undefined;
}

/** Its parts become folders in the cache, so none may start with a dot. */
const HUB_NAME = /^(\w[\w.-]*(?:\/\w[\w.-]*)?)(?:@(\w[\w.+=-]*(?:\/\w[\w.+=-]*)*))?$/;

export function parseHubName(text: string): HubName | null {
  const [, model, revision] = HUB_NAME.exec(text) ?? [];
  return model ? { model, revision } : null;
}

export function nameOf({ model, revision }: HubName): string {
  return revision === undefined ? model : `${model}@${revision}`;
}

export function isCommit(revision: string): boolean {
  return /^[0-9a-f]{40}$/.test(revision);
}
