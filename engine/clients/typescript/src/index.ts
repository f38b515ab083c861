/** Sandboxed file and shell tools for agents, served by a Substrate host. */

export { Environment, type AttachOptions, type CreateOptions } from "./environment.js";
export { toolSchemas, type AnthropicTool, type OpenAiTool } from "./schemas.js";
export { Session } from "./session.js";
export * from "./values.js";
