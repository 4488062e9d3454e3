// Plays 10,000 histories for each seed from the first argument to the second, and prints how many that were.
import * as fc from "fast-check";
import { histories } from "../simulation/histories.ts";

const [first, last] = process.argv.slice(2).map(Number);
for (let seed = first; seed <= last; seed++) await fc.assert(histories, { seed, numRuns: 10_000 });
console.log((last - first + 1) * 10_000);
