import type { McpServer } from "@taskherd/contract/settings";

const CREDENTIAL_NAME = /key|token|secret|pass|auth|credential|cookie|webhook/i;
/** Masking a folder or a site's address would spoil every result that names something in it. */
const PLACE = /^(\/[\w ./-]*|https?:\/\/[^@?]*)$/;

/** The headers or variables of a server that may be secret: by their name, or else by their length. */
export function credentialsOf(config: McpServer): string[] {
  return Object.entries(("url" in config ? config.headers : config.env) ?? {})
    .map(([name, value]) => [name, value.replace(/^(Bearer|Basic) /i, "")] as const)
    .filter(([name, value]) =>
      CREDENTIAL_NAME.test(name) ? value.length >= 6 : value.length >= 12 && !PLACE.test(value),
    )
    .map(([, value]) => value);
}
