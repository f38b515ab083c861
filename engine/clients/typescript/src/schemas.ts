/** The tools' schemas, for a model. */

import { TOOLS } from "./tools.js";
import { SubstrateError } from "./values.js";

type Schema = { type: "object" } & Record<string, unknown>;

export interface AnthropicTool {
  name: string;
  description: string;
  input_schema: Schema;
}

export interface OpenAiTool {
  type: "function";
  function: { name: string; description: string; parameters: Schema };
}

/** The seven tools, in the form that the provider's `tools` takes. */
export function toolSchemas(provider?: "anthropic"): AnthropicTool[];
export function toolSchemas(provider: "openai"): OpenAiTool[];
export function toolSchemas(provider: string = "anthropic"): AnthropicTool[] | OpenAiTool[] {
  const tools = structuredClone(TOOLS) as AnthropicTool[];
  if (provider === "anthropic") return tools;
  if (provider !== "openai") {
    const message = `There are no schemas for \`${provider}\`.`;
    throw new SubstrateError({ code: "bad_request", message, hint: "Choose anthropic or openai." });
  }
  return tools.map(({ name, description, input_schema }): OpenAiTool => ({
    type: "function",
    function: { name, description, parameters: input_schema },
  }));
}
