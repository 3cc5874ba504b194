import type { Provider } from "@taskherd/contract/providers";
import type { Core } from "../core.ts";

export async function loadProviders(core: Core): Promise<Provider[]> {
  return core.options.providers;
}
