import { defineTool, type ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { VERDICT } from "../roles/tool-names.ts";

/** How a goal's reviewer ends its work. */
export const verdictTool = (give: (approved: boolean, reasons: string) => void): ToolDefinition =>
  defineTool({
    name: VERDICT,
    label: VERDICT,
    description: "Give your verdict. It ends the review.",
    parameters: Type.Object({
      verdict: Type.Enum(["approve", "reject"], { type: "string" }),
      reasons: Type.String({
        description: "What you checked or, for a rejection, each objection with its file and fix",
      }),
    }),
    execute: async (_id, { verdict, reasons }) => {
      give(verdict === "approve", reasons);
      return { content: [{ type: "text", text: "Recorded." }], details: undefined, terminate: true };
    },
  });
