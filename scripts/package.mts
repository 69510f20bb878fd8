import { makeVsix } from "./vsix.mts";

await makeVsix();
