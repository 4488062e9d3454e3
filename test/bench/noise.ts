import { ONCE_RULE, playTrials, WEFT_RULE } from "../support/noisy-trials.ts";
import { figure, target } from "./measure.ts";

export function benchNoise() {
  console.log("20,000 seeded goals of ten trials with 5% noise, of which every third is a true gain of 15%");
  const [weft, once] = [WEFT_RULE, ONCE_RULE].map((rule) => playTrials(rule, 20_000, (trial) => trial % 3 === 2, 7));
  target("trials that change nothing and are kept", weft.none.keptPercent, "%", { atMost: 2 });
  target("true gains that are kept", weft.gain.keptPercent, "%", { atLeast: 95 });
  target("runs for a trial that changes nothing", weft.none.runs, "", { atMost: 5 });
  target("runs for a true gain", weft.gain.runs, "", { atMost: 5 });
  figure("keeping whatever measures better once: no change, and kept", once.none.keptPercent, "%");
  figure("keeping whatever measures better once: true gains kept", once.gain.keptPercent, "%");
}
