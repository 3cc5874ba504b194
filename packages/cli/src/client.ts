// `taskherd/client`: the client alone, which runs wherever there is `fetch`.
export * from "@taskherd/contract/client";
export type * from "@taskherd/contract/types";
