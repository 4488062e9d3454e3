import type { Api, Model } from "@earendil-works/pi-ai";

/** Words that make a model a cheaper, a slower or a special kind of its family, unless they were asked for. */
const VARIANT =
  /^(batch|free|tee|lite|mini|micro|nano|pro|fast|exp|latest|customtools|vision|image|audio|tts|live|realtime|omni|robotics|research|search|code[rx]?|cyber|healthcare|legal|guard|safeguard)$/;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[a-z]+|\d+/g) ?? [];
/** Bedrock's `eu.` and the like, which decide where the data goes. */
const regionOf = (id: string): string => /^([a-z-]+)\.[a-z]+\./.exec(id)?.[1] ?? "";
const vendorOf = (id: string): string => id.split("/").slice(0, -1).join("/");
const versionOf = (id: string): string =>
  (id.replace(/-(\d{4,8}|\d\d-\d\d|v\d+:\d+)\b/g, "").match(/\d+(?![\d.]*b\b)/g) ?? [])
    .join(".")
    // Grok 4.20 came before 4.3.
    .replace(/\.20$/, ".2");

const sizeOf = (id: string): number => Number(/(\d+)b\b/.exec(id)?.[1] ?? 0);

/** The plain newest model that has these words in its id, at the parent's provider and in its region. */
export function newestOfFamily(
  available: readonly Model<Api>[],
  parent: Model<Api>,
  family: string,
): Model<Api> | undefined {
  const asked = wordsOf(family);
  const members = available.filter(({ provider, id }) => {
    const words = wordsOf(id);
    const isPlain = !/^~|:[a-z]/.test(id) && !words.some((word) => VARIANT.test(word) && !asked.includes(word));
    const isNear = provider === parent.provider && regionOf(id) === regionOf(parent.id);
    return isNear && isPlain && ` ${words.join(" ")} `.includes(` ${asked.join(" ")} `);
  });
  // A router has several makers' models under one word. Versions compare only within one maker.
  const byVendor = Map.groupBy(members, ({ id }) => vendorOf(id));
  const versionsOf = (models: readonly Model<Api>[]): number => new Set(models.map(({ id }) => versionOf(id))).size;
  const [largest] = [...byVendor.values()].sort((a, b) => versionsOf(b) - versionsOf(a));
  return (byVendor.get(vendorOf(parent.id)) ?? largest)?.toSorted(
    (a, b) =>
      versionOf(b.id).localeCompare(versionOf(a.id), "en", { numeric: true }) ||
      sizeOf(b.id) - sizeOf(a.id) ||
      a.id.length - b.id.length,
  )[0];
}
