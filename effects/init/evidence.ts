import { existsSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { git, nulSeparated } from "../files/git.ts";
import { inTemporaryFolder } from "../files/paths.ts";
import { realPath } from "../os/paths.ts";

const SECRET =
  /(^|\/)(\.env([.-][^/]*)?|[^/]*\.env|\.envrc|\.dev\.vars|\.(npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials)|id_(rsa|dsa|ecdsa|ed25519)[^/]*|auth\.json|kubeconfig|([^/]*[._-])?(secrets?|credentials?|service[-_]?account[^/.]*)(\.(json|ya?ml|toml|ini|txt|xml|properties|cfg|conf))?|[^/]*\.(pem|key|p12|pfx|jks|keystore|kdbx|tfstate|tfvars|ppk))$|(^|\/)\.?(secrets|ssh|aws|gnupg|kube)\//i;
const GUIDANCE = /(^|\/)(agents|claude)(\.[a-z]+)?\.md$/i;

/** What a folder without a `.gitignore` would surely ignore. */
const USUAL_CLUTTER = ["node_modules", ".venv", "venv", "__pycache__", ".DS_Store"].map((name) => `--exclude=${name}`);
const LIST = ["ls-files", "-z", "--exclude-standard"];

async function unignoredFiles(root: string): Promise<string[]> {
  if (existsSync(join(root, ".git"))) {
    const [all, ignored] = await Promise.all([
      git(root, [...LIST, "--cached", "--others", ...USUAL_CLUTTER]),
      git(root, [...LIST, "--cached", "--ignored"]),
    ]);
    const trackedButIgnored = new Set(nulSeparated(ignored));
    return nulSeparated(all).filter((file) => !trackedButIgnored.has(file));
  }
  // An empty repository elsewhere lets Git apply this folder's ignore files all the same.
  return inTemporaryFolder(async (empty) => {
    await git(empty, ["init", "--quiet", "--bare"]);
    return nulSeparated(
      await git(root, [`--git-dir=${empty}`, "--work-tree=.", ...LIST, "--others", ...USUAL_CLUTTER]),
    );
  });
}

/** The files that `/init` may show the model: not ignored, not secret, and not earlier guidance. */
export class Evidence {
  readonly root: string;
  /** Relative to the root, with forward slashes. */
  readonly files: readonly string[];
  #lookup: Set<string> | undefined;

  constructor(root: string, files: readonly string[]) {
    this.root = root;
    this.files = files;
  }

  static async gather(root: string): Promise<Evidence> {
    return new Evidence(
      root,
      (await unignoredFiles(root)).filter((file) => !SECRET.test(file) && !GUIDANCE.test(file)),
    );
  }

  /** Links are followed first, so one that leads outside or to a secret is not allowed. */
  allows(path: string): boolean {
    this.#lookup ??= new Set(this.files);
    return this.#lookup.has(this.#name(path));
  }

  /** What a folder holds directly, as far as it may be seen. */
  namesIn(folder: string): string[] {
    const prefix = this.#name(folder).replace(/.$/s, "$&/");
    const inside = this.files.filter((file) => file.startsWith(prefix));
    return [...new Set(inside.map((file) => file.slice(prefix.length).replace(/\/.*/s, "/")))];
  }

  #name(path: string): string {
    return relative(this.root, realPath(path)).replaceAll(sep, "/");
  }
}
