import type { ComponentType, ReactNode } from "react";
import { useData } from "../lib/data.ts";
import { Skeleton } from "./states.tsx";

let made = 0;

/** Like `lazy`, whose Suspense would keep the placeholder up for 300 ms however soon the code arrived. */
export function onDemand<Props extends object>(
  load: () => Promise<{ default: ComponentType<Props> }>,
): ComponentType<Props> {
  const id = made++;
  // biome-ignore lint/correctness/noComponentHookFactories: it is called only at the top of a module
  return function OnDemand(props: Props): ReactNode {
    const Component = useData(["still", "code", id], load, {
      staleTime: "static",
      gcTime: Infinity,
      throwOnError: true,
    }).data?.default;
    return Component ? <Component {...props} /> : <Skeleton />;
  };
}
