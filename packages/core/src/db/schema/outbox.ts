export const OUTBOX = "";
