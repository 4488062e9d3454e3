import { parseArgs } from "@earendil-works/pi-coding-agent";

/** Pi's own options and prompts, which it does not tell extensions. */
export const commandLine = (): ReturnType<typeof parseArgs> => parseArgs(process.argv.slice(2));
